-- pg_cron's functions.
SET client_min_messages = warning;
DROP EXTENSION IF EXISTS pg_cron_cpp CASCADE;
CREATE EXTENSION pg_cron_cpp;
RESET client_min_messages;
CALL cron.pause();
CREATE ROLE regress_ann LOGIN;
CREATE ROLE "regress_Ann" LOGIN;
CREATE ROLE regress_team LOGIN ROLE regress_ann;
CREATE ROLE regress_nologin;
GRANT USAGE ON SCHEMA cron TO regress_ann, "regress_Ann";
\set VERBOSITY terse

CREATE FUNCTION pg_temp.try(call text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE 'SELECT cron.' || call;
    RETURN 'ok';
EXCEPTION WHEN OTHERS THEN
    RETURN SQLSTATE || ' ' || left(SQLERRM, 100);
END $$;
CREATE TEMP VIEW jobs AS
SELECT jobid, jobname, schedule, command, nullif(database, current_database()) AS database,
       nullif(username, session_user) AS username, active
FROM cron.job ORDER BY jobid;
GRANT SELECT ON jobs TO PUBLIC;

-- Jobs with and without a name. The command is not parsed.
SELECT cron.schedule('0 3 * * *', 'VACUUM');
SELECT cron.schedule(schedule => '0 3 * * *', command => 'VACUUM');
SELECT cron.schedule(job_name => 'nightly', schedule => '0 3 $ * *', command => 'not SQL');
SELECT cron.schedule('', ' 30 sEcOnDs ', '');
SELECT cron.schedule('it''s "odd"; --', '0 0 30 2 *', 'SELECT 1');
TABLE jobs;
SELECT DISTINCT enabled, auto_drop, time_zone, on_missed, on_overlap, rerun_interrupted
FROM cron.job_definition;

-- A name that is scheduled again keeps its id, its other options and whether it is active.
SELECT cron.alter_job(3, active => false);
CALL cron.update_job('nightly', timeout => '1 hour');
SELECT cron.schedule('nightly', '@daily', 'SELECT 2');
SELECT job_id, repeat_interval, job_action, enabled, timeout FROM cron.job_definition
WHERE job_name = 'nightly';

-- A rollback leaves nothing.
BEGIN;
SELECT cron.schedule('gone', '@daily', 'SELECT 1'), cron.unschedule('nightly');
ROLLBACK;
SELECT count(*), count(*) FILTER (WHERE jobname = 'nightly') AS nightly FROM jobs;

\pset format unaligned
\pset tuples_only on
-- Schedules that pg_cron lacks are accepted, and those that it would misread are not.
SELECT quote_literal(s), pg_temp.try(format('schedule(%L, %L, %L)', 'probe', s, 'SELECT 1'))
FROM unnest(ARRAY['0 22 L * *', '90 seconds', '@every 5m', 'FREQ=DAILY', '@at 2001-01-01 00:00',
                  'DIALECT=UNIX 0 3 * * * *', '0 3 * * * *', '0 0 3 ? * MON 2099',
                  '0 3 * * * /bin/true', '', ' ', '* * * *', '60 * * * *', '*/0 * * * *',
                  '0 9:30 * * *', '0 seconds', '-1 seconds', '5 secondc', '@restar',
                  '0 11 $foo * *', 'TZ=Nowhere @daily', '@daily EXCEPT unknown']) s;
\set VERBOSITY default
SELECT cron.schedule('0 3 * * * *', 'SELECT 1');
\set VERBOSITY terse

-- NULLs, sizes, and things that do not exist.
SELECT cron.schedule(NULL, 'SELECT 1') IS NULL, cron.schedule('@daily', NULL) IS NULL,
       cron.unschedule(NULL::bigint) IS NULL, cron.unschedule(NULL::text) IS NULL;
SELECT call, pg_temp.try(call) FROM unnest(ARRAY[
    $$schedule(NULL, '@daily', 'SELECT 1')$$,
    $$schedule('a', NULL, 'SELECT 1')$$,
    $$schedule('a', '@daily', NULL)$$,
    $$schedule(repeat('n', 1000), '@daily', 'SELECT 1')$$,
    $$unschedule(repeat('n', 999) || 'n')$$,
    $$schedule(repeat('1', 70000), 'SELECT 1')$$,
    $$schedule('@daily', repeat(' ', 17000000))$$,
    $$schedule_in_database('a', '@daily', 'SELECT 1', 'no such database')$$,
    $$schedule_in_database('a', '@daily', 'SELECT 1', '')$$,
    $$schedule_in_database('a', '@daily', 'SELECT 1', 'template0')$$,
    $$schedule_in_database('a', '@daily', 'SELECT 1', NULL, 'regress_nobody')$$,
    $$schedule_in_database('a', '@daily', 'SELECT 1', NULL, 'regress_nologin')$$,
    $$alter_job(NULL, active => true)$$,
    $$alter_job(1)$$,
    $$alter_job(99, active => true)$$,
    $$alter_job(1, schedule => '')$$,
    $$alter_job(1, schedule => '0 3 * * * *')$$,
    $$alter_job(1, database => 'no such database')$$,
    $$alter_job(1, username => 'regress_nobody')$$,
    $$alter_job(1, username => 'regress_nologin')$$,
    $$unschedule(99)$$,
    $$unschedule(-1)$$,
    $$unschedule('NIGHTLY')$$,
    $$unschedule('probe')$$]) call;
TABLE jobs;

-- Other databases and owners.
SELECT cron.schedule_in_database('away', '@daily', 'SELECT 1', 'template1', 'regress_ann', false);
SELECT cron.schedule_in_database('ours', '@daily', 'SELECT 1', NULL, 'regress_team');
SELECT cron.alter_job(2, '@hourly', 'ANALYZE', 'template1', 'regress_Ann', false);
SELECT * FROM jobs WHERE username IS NOT NULL;
-- By name, even a superuser reaches only their own jobs.
SELECT cron.unschedule('away');

SET ROLE regress_ann;
SELECT jobname FROM jobs;
SELECT call, pg_temp.try(call) FROM unnest(ARRAY[
    $$unschedule(1)$$,
    $$unschedule(2)$$,
    $$unschedule('nightly')$$,
    $$alter_job(1, active => false)$$,
    $$schedule_in_database('a', '@daily', 'SELECT 1', 'template1')$$,
    $$schedule('nightly', '@daily', 'SELECT 3')$$,
    $$schedule('away', '@weekly', 'SELECT 4')$$]) call;
RESET ROLE;
GRANT EXECUTE ON FUNCTION cron.alter_job, cron.schedule_in_database TO regress_ann;
SET ROLE regress_ann;
SELECT call, pg_temp.try(call) FROM unnest(ARRAY[
    $$alter_job(1, active => false)$$,
    $$alter_job(jobid, username => 'regress_Ann') FROM cron.job WHERE jobname = 'away'$$,
    $$alter_job(jobid, username => 'regress_team') FROM cron.job WHERE jobname = 'away'$$,
    $$schedule_in_database('a', '@daily', 'SELECT 1', NULL, 'regress_Ann')$$]) call;
RESET ROLE;
SELECT * FROM jobs WHERE username IS NOT NULL OR jobname = 'nightly';

-- An owner has one job of a name, and a workflow has one owner.
SELECT pg_temp.try($$alter_job(3, username => 'regress_ann')$$);
CALL cron.create_job('after', 'SELECT 1');
CALL cron.add_dependency('after', 'nightly');
SELECT pg_temp.try($$alter_job(3, username => 'regress_team')$$);

BEGIN READ ONLY;
SELECT cron.schedule('@daily', 'SELECT 1');
ROLLBACK;

-- What pg_cron makes of a text.
SELECT quote_literal(s), quote_nullable(cron.pg_cron_reading(s))
FROM unnest(ARRAY['0  3 * * * ', '0 3 * * * *', '0 9:30 * * 6#2', E'# note\n@daily at night',
                  '*/90 * * * *', '0 0 $ JAN-mar,5 sun', '+5 seconds', '60 seconds', '0 22 L * *',
                  '1/5 * * * *', '@DAILY', '* * * *', '']) s;

DROP EXTENSION pg_cron_cpp CASCADE;
DROP ROLE regress_ann, "regress_Ann", regress_team, regress_nologin;
