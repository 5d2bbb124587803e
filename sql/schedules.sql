-- The schedule functions: their arguments, edges and state.
SET client_min_messages = warning;
CREATE EXTENSION IF NOT EXISTS pg_cron_cpp;
SET timezone = 'UTC';
SET datestyle = 'ISO';

-- Each bound is open or closed as documented.
SELECT cron.next_run('@hourly', '2027-01-01 10:00'), cron.previous_run('@hourly', '2027-01-01 10:00');
SELECT * FROM cron.runs_between('@hourly', '2027-01-01 10:00', '2027-01-01 12:00');
SELECT at, cron.is_overdue('@hourly', '2027-01-01 10:00', at)
FROM unnest('{2027-01-01 10:59:59, 2027-01-01 11:00, -infinity, infinity}'::timestamptz[]) AS at;
SELECT count(*), min(fire) > now() FROM cron.next_runs('@daily') AS fire;

-- Five fields match for a minute, the rest for a second.
SELECT schedule, cron.matches(schedule, '2027-01-01 10:00:00.5') AS first_second,
       cron.matches(schedule, '2027-01-01 10:00:59') AS last_second
FROM unnest(ARRAY['0 10 * * *', '@hourly', '0 0 10 * * *', '@aligned 1h', '@at 2027-01-01 10:00',
                  '@hourly EXCEPT 0 0 * * * *', '@reboot']) AS schedule;
SELECT last_run, cron.matches('* * * * *', '2027-01-01 10:01', last_run)
FROM unnest('{2027-01-01 10:00, 2027-01-01 10:00:01, -infinity, NULL}'::timestamptz[]) AS last_run;

-- The anchor is start_date or else the first time, row by row.
SELECT after, cron.next_run('@every 1h', after) AS own_anchor,
       cron.next_run('FREQ=HOURLY;INTERVAL=5', after) AS rule,
       cron.next_run('@every 1h', after, start_date => '2027-01-01 10:20:00.9') AS start_date
FROM unnest('{2027-01-01 09:00, 2027-01-01 10:30:00.5, 2037-01-01}'::timestamptz[]) AS after;
SELECT * FROM cron.runs_between('40 minutes', '2027-01-01 10:10', '2027-01-01 11:00');
SELECT cron.previous_run('@every 1h', '2027-01-01 10:00');
SELECT cron.matches('FREQ=DAILY;BYHOUR=9');
SELECT cron.previous_run('@every 1h', '2027-01-01 10:00', start_date => '2017-01-01 00:20'),
       cron.previous_run('@daily', '2027-01-01 10:00', start_date => '2027-01-01 00:00:01');

-- Zones.
SELECT zone, cron.next_run('0 12 * * *', '2027-07-01', zone)
FROM unnest(ARRAY[NULL, ' europe/berlin ', 'Etc/GMT+3', '+3', '-3.5', 'GMT+0', '<+03>-03', 'EST5EDT']) AS zone;
SELECT cron.next_run('0 12 * * *', time_zone => 'UTC+3');
SELECT cron.next_run('0 12 * * *', time_zone => 'Tokio');
SELECT cron.next_run('0 12 * * *', time_zone => '');
SET timezone = 'UTC+3';
SELECT cron.next_run('0 12 * * *', '2027-07-01');
SET timezone = 'Asia/Kathmandu';
SELECT cron.next_run('@at ' || timestamptz '2027-03-01 09:00:00.25', '2027-01-01');
SET timezone = 'UTC';

-- NULL, nothing, and the ends of time.
SELECT cron.next_run(NULL), cron.next_run('@daily', NULL), cron.previous_run(NULL), cron.matches(NULL),
       cron.is_overdue('@daily', NULL), cron.describe(NULL), cron.next_run(' '), cron.next_run('0 0 30 2 *');
SELECT cron.next_runs(NULL) UNION ALL SELECT cron.next_runs('@daily', NULL)
UNION ALL SELECT cron.next_runs('@daily', 0) UNION ALL SELECT cron.runs_between('@daily', now(), NULL)
UNION ALL SELECT cron.runs_between('@daily', 'infinity', '-infinity');
SELECT cron.next_runs('@daily', -1);
SELECT time, cron.next_run('@yearly', time), cron.previous_run('@yearly', time),
       cron.next_run('FREQ=YEARLY', time) AS rule, cron.matches('* * * * *', time, time)
FROM unnest('{-infinity, 4714-11-24 BC, 0001-02-03, 9999-06-01, 294276-12-31, infinity}'::timestamptz[]) AS time;
SELECT cron.next_run('@daily' || repeat(' ', 65536));

-- A set comes a row at a time, and starts afresh after being abandoned.
SELECT cron.runs_between('* * * * * *', '2027-01-01', 'infinity') LIMIT 2;
SELECT day, (SELECT cron.next_runs('@hourly', 100, day) OFFSET 1 LIMIT 1)
FROM generate_series(timestamptz '2027-01-01', '2027-01-03', '1 day') AS day;
SELECT schedule, fire FROM unnest(ARRAY['@daily', '@monthly']) AS schedule,
     cron.next_runs(schedule, 2, '2027-01-01') AS fire;

-- One call in a loop sees each change of zone and of calendar.
DO $$
BEGIN
    FOR round IN 1..3 LOOP
        CALL cron.set_calendar('regress_days_off', ARRAY[date '2027-01-02' + round / 2]);
        PERFORM set_config('timezone', (ARRAY['UTC', 'UTC', 'Asia/Tokyo'])[round], true);
        RAISE WARNING '%', cron.next_run('@daily EXCEPT Regress_Days_Off', '2027-01-01 01:00Z');
    END LOOP;
END $$;

-- A constant schedule is parsed, and so its calendar read, once for all the rows.
BEGIN;
SELECT pg_stat_get_xact_numscans('cron.store_calendar_pkey'::regclass) AS scans_before \gset
SELECT count(cron.next_run('@every 1h EXCEPT regress_days_off', day))
FROM generate_series(timestamptz '2027-01-01', '2027-12-31', '1 day') AS day;
SELECT pg_stat_get_xact_numscans('cron.store_calendar_pkey'::regclass) - :scans_before AS reads;
COMMIT;
CALL cron.drop_calendar('regress_days_off');
