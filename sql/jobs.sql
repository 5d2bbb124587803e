-- Defining, changing and dropping jobs. No schedule here fires before the year 2100.
SET client_min_messages = warning;
DROP EXTENSION IF EXISTS pg_cron_cpp CASCADE;
RESET client_min_messages;
CREATE EXTENSION pg_cron_cpp;
SET timezone = 'UTC';
SET datestyle = 'ISO';
SET intervalstyle = 'postgres';
CREATE ROLE regress_jobs LOGIN;
GRANT USAGE ON SCHEMA cron TO regress_jobs;
SET ROLE regress_jobs;

-- Defaults.
BEGIN;
CALL cron.create_job('plain', 'SELECT 1');
SELECT start_date = date_trunc('second', now()) AS starts_now FROM cron.job_definition;
COMMIT;
CREATE TEMP VIEW options AS
SELECT job_name, key, value #>> '{}' AS value
FROM cron.job_definition job, jsonb_each(to_jsonb(job))
WHERE key NOT IN ('job_id', 'job_name', 'database');
SELECT key, value FROM options WHERE key <> 'start_date' ORDER BY key COLLATE "C";

-- The first nine parameters go by position.
CALL cron.create_job('nine', 'SELECT 9', '2100-01-01 08:00:00.5', 'FREQ=DAILY', '2101-01-01', true, false,
                     'by position', 'regress_jobs');
SELECT * FROM cron.list_jobs() WHERE job_name = 'nine';
SELECT job_name, cron.get_job_state(job_name) FROM cron.list_jobs();
SELECT cron.get_job_state('missing') AS missing, cron.get_job_state(NULL) AS "null",
       cron.get_job_state('') AS empty, cron.get_job_state('NINE') AS other_case;

-- Every option is stored, and each can be reset.
CALL cron.create_job('full', 'SELECT 2', start_date => '2100-01-01', repeat_interval => '@daily',
    end_date => '2200-01-01', enabled => true, auto_drop => false, comments => 'all set',
    time_zone => 'Asia/Tokyo', on_missed => 'skip', missed_tolerance => '5 min', last_run => '2020-02-02',
    on_overlap => 'replace', timeout => '1 hour', max_retries => 3, retry_delay => '1.5 s',
    rerun_interrupted => false, max_failures => 4, max_runs => 5, jitter => '6 s', priority => -7,
    concurrency_group => 'group', autocommit => true, fresh_session => true, arguments => '{"a": [1]}',
    notify_channel => 'Channel');
SELECT key, value FROM options WHERE job_name = 'full' ORDER BY key COLLATE "C";
CREATE TEMP TABLE before AS SELECT * FROM options WHERE job_name = 'full';
CREATE TEMP VIEW changed AS
SELECT key, before.value AS was, options.value AS is_now
FROM before JOIN options USING (job_name, key)
WHERE before.value IS DISTINCT FROM options.value ORDER BY key COLLATE "C";
CALL cron.update_job('full');
CALL cron.update_job('full', timeout => NULL, reset => NULL);
TABLE changed;
CALL cron.update_job('full', 'SELECT 3', priority => 1, comments => '', reset => '{timeout,jitter}');
TABLE changed;
SELECT array_agg(key) AS every_option FROM before WHERE key NOT IN ('job_action', 'user_name') \gset
CALL cron.update_job('full', reset => :'every_option');
SELECT key, mine.value
FROM options mine JOIN options plain USING (key)
WHERE mine.job_name = 'full' AND plain.job_name = 'plain' AND key <> 'start_date'
  AND mine.value IS DISTINCT FROM plain.value;
SELECT start_date <= now() AS starts_now FROM cron.job_definition WHERE job_name = 'full';

CALL cron.update_job('full', reset => '{timeuot}');
CALL cron.update_job('full', reset => '{job_action}');
CALL cron.update_job('full', reset => '{NULL}');
CALL cron.update_job('full', timeout => '1s', reset => '{timeout}');
\echo :SQLSTATE
CALL cron.update_job('full', reset => '{TIMEOUT, " jitter ", timeout}');

-- The time zone is the session's when the job is made, and stays.
SET timezone = 'America/New_York';
CALL cron.create_job('zoned', 'SELECT 1');
SET timezone = 'UTC';
CALL cron.update_job('zoned', comments => 'changed elsewhere');
SELECT time_zone FROM cron.job_definition WHERE job_name = 'zoned';
CALL cron.update_job('zoned', time_zone => 'europe/berlin');
SELECT time_zone FROM cron.job_definition WHERE job_name = 'zoned';

-- A taken name, and replace, which keeps the id and nothing else.
CALL cron.create_job('nine', 'SELECT 10');
\echo :SQLSTATE
SELECT job_id AS nine FROM cron.job_definition WHERE job_name = 'nine' \gset
CALL cron.create_job('nine', 'SELECT 10', replace => true);
CALL cron.create_job('nine', 'SELEC 11', replace => true);
SELECT job_id = :nine AS same_id, job_action, repeat_interval, end_date, enabled, auto_drop, comments
FROM cron.job_definition WHERE job_name = 'nine';
CALL cron.create_job('new', 'SELECT 1', replace => true);
SELECT cron.get_job_state('new');

-- Enabling and disabling, which may be repeated.
CALL cron.create_job('it''s later', 'SELECT 1', '2100-01-01', '@daily');
CALL cron.enable_job('it''s later');
CALL cron.enable_job('it''s later');
SELECT cron.get_job_state('it''s later');
CALL cron.update_job('it''s later', repeat_interval => '');
CALL cron.update_job('it''s later', repeat_interval => '0 0 30 2 *');
CALL cron.update_job('it''s later', end_date => '2099-01-01');
CALL cron.disable_job('it''s later');
CALL cron.disable_job('it''s later');
SELECT cron.get_job_state('it''s later');
CALL cron.enable_job('plain');
\echo :SQLSTATE
CALL cron.update_job('plain', start_date => '2100-01-01', repeat_interval => '@hourly');
CALL cron.update_job('plain', enabled => true);
SELECT cron.get_job_state('plain');
CALL cron.create_job('never', 'SELECT 1', repeat_interval => '0 0 31 4 *');
CALL cron.enable_job('never');
\echo :SQLSTATE

-- Notices about an action or a schedule that could be misread.
CALL cron.create_job('split', 'DELETE FROM t; INSERT INTO t SELECT 1; VACUUM t; ANALYZE t');
CALL cron.update_job('split', comments => 'no second notice');
CALL cron.update_job('split', autocommit => true);
CALL cron.create_job('lone', 'VACUUM;');
CALL cron.create_job('fifth day', 'SELECT 1', '2100-01-01',
                     'FREQ=DAILY;INTERVAL=5,BYDAY=MON,TUE,WED,THU,FRI;BYHOUR=18,19,20', enabled => true);

-- Unknown jobs.
CALL cron.update_job('missing', comments => 'x');
\echo :SQLSTATE
\set VERBOSITY sqlstate
CALL cron.enable_job('missing');
CALL cron.disable_job('missing');
CALL cron.run_job('missing');
CALL cron.run_job('missing', wait => true);
SELECT cron.start_job('missing');
CALL cron.stop_job('missing');
CALL cron.drop_job('missing');
CALL cron.drop_job('missing', force => true);
SELECT cron.wait_for_run(-1);
CALL cron.drop_job('plain', user_name => 'regress_no_such_role');
\set VERBOSITY default
CALL cron.drop_job('missing', if_exists => true);
CALL cron.drop_job(NULL);
CALL cron.run_job(NULL);
SELECT cron.wait_for_run(NULL);
SELECT cron.wait_for_run(1, '-1s');

-- Stopping a job that is not running does nothing, and there is no run outside a job.
CALL cron.stop_job('plain');
CALL cron.stop_job('plain', force => true);
SELECT cron.get_job_state('plain'), cron.current_run() IS NULL AS no_run;

-- Names are kept as they are.
CALL cron.drop_job('never');
DO $$
DECLARE
    name text;
BEGIN
    FOR name IN SELECT job_name FROM cron.list_jobs() LOOP
        CALL cron.drop_job(name);
    END LOOP;
    FOREACH name IN ARRAY ARRAY['a', 'A', ' a', 'a ', '1', '%s%n', E'"; DROP\n\\', repeat('é', 128)] LOOP
        CALL cron.create_job(name, 'SELECT 1');
    END LOOP;
END $$;
SELECT to_json(left(job_name, 12)) AS name, length(job_name) FROM cron.list_jobs();
SELECT format('CALL cron.drop_job(%L)', job_name) FROM cron.list_jobs() WHERE length(job_name) > 1 \gexec

-- A rollback leaves no trace, nor does one to a savepoint.
BEGIN;
CALL cron.create_job('undone', 'SELECT 1', repeat_interval => '@every 100ms', enabled => true);
CALL cron.run_job('undone');
CALL cron.run_job('a');
CALL cron.update_job('a', 'SELECT 2');
CALL cron.drop_job('A');
CALL cron.add_dependency('1', 'a');
SELECT job_name, job_action FROM cron.list_jobs();
SELECT job_name, status, triggered_by FROM cron.job_run ORDER BY run_id;
ROLLBACK;
SELECT job_name, job_action FROM cron.list_jobs();
SELECT (SELECT count(*) FROM cron.job_run) AS runs, (SELECT count(*) FROM cron.job_dependency) AS links;

BEGIN;
CALL cron.create_job('kept', 'SELECT 1');
SAVEPOINT one;
CALL cron.create_job('undone', 'SELECT 1');
CALL cron.run_job('kept');
CALL cron.drop_job('kept', force => true);
ROLLBACK TO one;
SAVEPOINT two;
CALL cron.create_job('kept', 'SELECT 1');
ROLLBACK TO two;
CALL cron.drop_job('a');
CALL cron.create_job('a', 'SELECT ''made again''');
SELECT cron.start_job('kept') AS run \gset
RELEASE two;
COMMIT;
SELECT cron.wait_for_run(:run);
SELECT job_name, job_action FROM cron.list_jobs();

-- History outlives its job, and a new job of that name starts afresh.
CALL cron.drop_job('kept');
CALL cron.create_job('kept', 'SELECT 1');
SELECT job_name, status, triggered_by, attempt, message, result, fires, flow_id = run_id AS is_root
FROM cron.job_run;
SELECT cron.get_job_state('kept'), cron.wait_for_run(:run);

-- Transactions that cannot take a change.
BEGIN READ ONLY;
SELECT cron.get_job_state('kept');
CALL cron.create_job('read only', 'SELECT 1');
ROLLBACK;
BEGIN;
CALL cron.run_job('kept', wait => true);
ROLLBACK;

RESET ROLE;
DISCARD TEMP;
DROP EXTENSION pg_cron_cpp;
DROP ROLE regress_jobs;
