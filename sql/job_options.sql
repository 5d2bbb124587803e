-- What create_job and update_job make of bad values, and of good ones as people type them.
SET client_min_messages = warning;
DROP EXTENSION IF EXISTS pg_cron_cpp CASCADE;
RESET client_min_messages;
CREATE EXTENSION pg_cron_cpp;
SET timezone = 'UTC';
SET datestyle = 'ISO';
SET intervalstyle = 'postgres';
\pset format unaligned
\pset tuples_only on
\pset fieldsep '  ->  '

-- Runs a statement and takes it back. Returns its error, or what job "new" then has in a column.
CREATE FUNCTION pg_temp.outcome(statement text, shown text DEFAULT 'job_name') RETURNS text
LANGUAGE plpgsql SET client_min_messages = warning AS $$
DECLARE
    value text;
BEGIN
    EXECUTE statement;
    EXECUTE format('SELECT %I::text FROM cron.job_definition WHERE job_name = ''new''', shown) INTO value;
    RAISE SQLSTATE 'UNDO0';
EXCEPTION
    WHEN SQLSTATE 'UNDO0' THEN RETURN 'ok: ' || coalesce(left(value, 60), 'NULL');
    WHEN OTHERS THEN RETURN SQLSTATE || ' ' || SQLERRM;
END $$;

-- Both procedures must agree.
CREATE FUNCTION pg_temp.given(options text) RETURNS text LANGUAGE sql AS $$
    SELECT CASE WHEN created = updated THEN created ELSE created || ', but update_job: ' || updated END
    FROM split_part(options, ' ', 1) shown,
         pg_temp.outcome(format('CALL cron.create_job(''new'', ''SELECT 1'', %s)', options), shown) created,
         pg_temp.outcome(format('CALL cron.create_job(''new'', ''SELECT 1'');
                                 CALL cron.update_job(''new'', %s)', options), shown) updated
$$;

SELECT options, pg_temp.given(options) FROM regexp_split_to_table(
$$start_date => 'infinity'
start_date => '-infinity'
start_date => '1900-01-01', repeat_interval => '@yearly', enabled => true
start_date => '10000-01-01', repeat_interval => '@yearly', enabled => true
start_date => '294276-01-01', repeat_interval => '@every 1h', enabled => true
start_date => '4713-01-01 BC', repeat_interval => 'FREQ=YEARLY', enabled => true
end_date => '2000-01-01'
end_date => '-infinity'
end_date => 'infinity', repeat_interval => '@yearly', enabled => true
end_date => '2100-01-01', start_date => '2100-01-01', repeat_interval => '@daily', enabled => true
end_date => '2100-01-01', start_date => '2100-01-02'
end_date => '2001-01-01', start_date => '2000-01-01', repeat_interval => '@daily', enabled => true
last_run => '2100-01-01'
last_run => '-infinity'
enabled => true
enabled => true, repeat_interval => '  '
enabled => true, repeat_interval => '0 0 30 2 *'
enabled => true, repeat_interval => '@at 2001-01-01 00:00'
enabled => true, repeat_interval => 'FREQ=DAILY;COUNT=3', start_date => '2001-01-01'
enabled => true, repeat_interval => '@daily EXCEPT * * * * *'
enabled => true, repeat_interval => '@reboot'
enabled => NULL
repeat_interval => NULL
repeat_interval => 'daily'
enabled => true, repeat_interval => E' 0  3\t* * mon-Fri\r\n'
repeat_interval => 'every 5 minutes'
repeat_interval => '5 minutes'
repeat_interval => '* * * *'
repeat_interval => '60 * * * *'
repeat_interval => '0 3 * * * VACUUM'
repeat_interval => '@every 10ms'
repeat_interval => 'FREQ=FORTNIGHTLY'
repeat_interval => '@daily EXCEPT no_such_calendar'
repeat_interval => repeat('@daily|', 10000) || '@daily'
time_zone => 'Mars/Olympus'
time_zone => ''
time_zone => 'UTC+3'
time_zone => '+03:00'
time_zone => 'utc'
time_zone => ' asia/kolkata '
on_missed => 'run once'
on_missed => ''
on_missed => ' RUN_ALL '
on_missed => NULL
on_overlap => 'wait'
on_overlap => E'Skip\r\n'
missed_tolerance => '0'
missed_tolerance => '-1 min'
missed_tolerance => '1 day'
timeout => '0'
timeout => '-5s'
timeout => '30'
timeout => '1 day -1 hour'
timeout => '1 month'
timeout => '102 years'
timeout => '178000000 years'
retry_delay => '-1s'
retry_delay => '0'
retry_delay => '2 hours'
jitter => '-1s'
jitter => '200 years'
jitter => '250ms'
max_retries => -1
max_retries => 2147483647
max_failures => 0
max_failures => -1
max_runs => 0
max_runs => -2147483648
priority => -2147483648
priority => 2147483647
concurrency_group => ''
concurrency_group => repeat('g', 129)
concurrency_group => 'Nightly "ETL"'
notify_channel => ''
notify_channel => repeat('é', 32)
notify_channel => 'Job Events'
arguments => 'null'
arguments => '[1, "two"]'
arguments => to_jsonb(repeat('x', 1100000))
comments => repeat('x', 1100000)
comments => NULL$$, '\n') options;

-- Names.
SELECT name, pg_temp.outcome(format('CALL cron.create_job(%s, ''SELECT 1'')', name))
FROM unnest(ARRAY['NULL', '''''', '''   ''', 'E''\t\n''', 'repeat(''n'', 129)']) name;

-- Actions are parsed, but what they name need not exist yet.
SELECT to_json(action), pg_temp.outcome(format('CALL cron.create_job(''new'', %L)', action))
FROM unnest(ARRAY[
    NULL, '', ' ; ; ', '-- nothing', 'refresh_totals()', 'SELECT 1; SELEC 2', 'SELECT ''open',
    'SELECT 1 /* open', '\copy t FROM f', 'BEGIN refresh_totals(); END;', 'COPY t TO STDOUT',
    'SELECT 1; COPY t FROM STDIN', 'BEGIN; PREPARE TRANSACTION ''x''',
    'CALL not_yet_defined()', 'select 1;;', E'select 1;\r\n-- and\r\nselect 2;\r\n',
    'SELECT '';'' -- ; VACUUM', 'COPY t TO ''/some/file''']) action;
SELECT pg_temp.outcome('CALL cron.create_job(''new'', repeat('' '', 17000000) || ''SELECT 1'')');

-- The whole of some messages.
CALL cron.create_job('new', E'SELECT 1;\nDELETE FORM t');
CALL cron.create_job('new', 'SELECT 1', on_overlap => 'wait');
CALL cron.create_job('new', 'SELECT 1', repeat_interval => '*/90 * * * *');
CALL cron.create_job('new', 'SELECT 1', time_zone => 'UTC+3');
CALL cron.create_job('new', 'SELECT 1', repeat_interval => '@at 2001-01-01 00:00', enabled => true);
CALL cron.create_job('new', '0 3 * * *', repeat_interval => 'VACUUM');

SELECT count(*) FROM cron.job_definition;
DROP EXTENSION pg_cron_cpp;
