-- What a bad schedule is told.
SET client_min_messages = warning;
CREATE EXTENSION IF NOT EXISTS pg_cron_cpp;

CREATE FUNCTION pg_temp.refusal(schedule text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    detail text;
    hint text;
BEGIN
    RETURN cron.next_run(schedule);
EXCEPTION WHEN invalid_parameter_value THEN
    GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL, hint = PG_EXCEPTION_HINT;
    RETURN concat_ws(E'\n  ', schedule, SQLERRM, nullif(detail, ''), 'HINT: ' || nullif(hint, ''));
END $$;

\pset format unaligned
\pset tuples_only on
SELECT pg_temp.refusal(schedule) FROM unnest(ARRAY[
    '*/90 * * * *',
    '0 0 1 */18 *',
    '*/0 * * * *',
    '60 * * * *',
    '0 24 * * *',
    '0 9:30 * * *',
    '9:30',
    '0 9am * * *',
    '0 0 MON * *',
    '0 0 * * MON#6',
    '0 0 L-31 * *',
    '0 0 1,,2 * *',
    '0 0 * *',
    '0 12 * * ? *',
    '0 18 ? * MON-FRI *',
    '0 10 * * ? 2030',
    '30 2 * * * /usr/bin/backup',
    '30 2 * * * root psql -c "VACUUM"',
    '@daily /usr/bin/backup',
    '@daily 09:00',
    '@fortnightly',
    '0 0 12 ? * 2',
    '0 0 12 ? * 0 *',
    '0 0 0 1 1 ? 2035-2030',
    'TZ=Mars/Olympus @daily',
    'TZ=+03:00 @daily',
    'TZ=UTC TZ=GMT @daily',
    'TZ=UTC',
    'DIALECT=COBOL @daily',
    '@every',
    '@every 5',
    '@every 99ms',
    '@every 1M',
    '@every 1 month',
    '@every -5m',
    '@every 999999w',
    '@at 2027-02-30 09:00',
    '@at 2027-03-01 09:00 CET',
    'FREQ=',
    'INTERVAL=2',
    'FREQ=DAILY;BYHOUR=24',
    'FREQ=DAILY BYHOUR=9',
    'FREQ=DAILY;BYSECOND=60',
    'FREQ=DAILY;BYHOUR=9;BYHOUR=10',
    'FREQ=DAILY;COUNT=2;UNTIL=20280101',
    'FREQ=DAILY;UNTIL=2028-01-01',
    'FREQ=WEEKLY;BYDAY=2FR',
    'FREQ=YEARLY;BYDATE=0230',
    'FREQ=DAILY;BYMOON=1',
    'FREQ=DAILY;INTERSECT=other',
    'FREQ=DAILY;EXCLUDE=nowhere',
    'DTSTART:20270101T090000',
    'DTSTART:20270101T090000 DTEND:20270101T100000 RRULE:FREQ=DAILY',
    'DTSTART;X=1:20270101 RRULE:FREQ=DAILY',
    'RRULE:FREQ=DAILY RRULE:FREQ=WEEKLY',
    '@daily |',
    '@daily EXCEPT nowhere',
    '@daily EXCEPT @weekly EXCEPT @monthly']) AS schedule;
