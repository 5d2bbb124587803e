-- Times cron.next_run over a million rows, each with another time within ten years. The cost of a
-- call is the query's best time of three, less that of the same query without the call.
CREATE EXTENSION IF NOT EXISTS pg_cron_cpp;
SET jit = off;
SET temp_buffers = '128MB';

CREATE TEMP TABLE times AS
SELECT timestamptz '2027-01-01 00:00Z' + random() * interval '3650 days' AS t
FROM generate_series(1, 1000000);

CREATE FUNCTION pg_temp.nanoseconds_per_row(expression text) RETURNS numeric
LANGUAGE plpgsql AS $$
DECLARE
    started timestamptz;
    best interval;
BEGIN
    FOR round IN 1..3 LOOP
        started := clock_timestamp();
        EXECUTE format('SELECT max(%s) FROM times', expression);
        best := least(best, clock_timestamp() - started);
    END LOOP;
    RETURN round(extract(epoch FROM best) * 1000);
END $$;

SELECT pg_temp.nanoseconds_per_row('t') AS scan_ns \gset

SELECT schedule, time_zone, start_date, row_ns, row_ns - :scan_ns AS call_ns
FROM (VALUES ('*/5 * * * *', 'UTC', NULL),
             ('30 9 * * MON-FRI', 'UTC', NULL),
             ('30 9 * * MON-FRI', 'Europe/Berlin', NULL),
             ('0 12 LW * *', 'Europe/Berlin', NULL),
             ('@every 90s', 'UTC', '2017-01-02'),
             ('FREQ=WEEKLY;INTERVAL=2;BYDAY=MO,FR', 'Europe/Berlin', '2017-01-02'),
             ('FREQ=WEEKLY;INTERVAL=2;BYDAY=MO,FR', 'Europe/Berlin', NULL),
             ('FREQ=MONTHLY;BYDAY=MO,TU,WE,TH,FR;BYSETPOS=-1', 'Europe/Berlin', '1970-01-05'))
         AS cases (schedule, time_zone, start_date),
     pg_temp.nanoseconds_per_row(
         format('cron.next_run(%L, t, %L, %L)', schedule, time_zone, start_date)) AS row_ns;
