-- pg_cron's two tables.
SET client_min_messages = warning;
DROP EXTENSION IF EXISTS pg_cron_cpp CASCADE;
CREATE EXTENSION pg_cron_cpp;
RESET client_min_messages;
CALL cron.pause();
CREATE ROLE regress_ann LOGIN;
CREATE ROLE regress_bob LOGIN;
CREATE ROLE regress_writer LOGIN IN ROLE pg_read_all_data, pg_write_all_data;
GRANT USAGE ON SCHEMA cron TO regress_ann, regress_bob;
\set VERBOSITY terse
SET timezone = 'UTC';
SET datestyle = 'ISO';
\pset format unaligned
\pset tuples_only on

CREATE FUNCTION pg_temp.try(statement text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    count bigint;
BEGIN
    EXECUTE statement;
    GET DIAGNOSTICS count = ROW_COUNT;
    RETURN count;
EXCEPTION WHEN OTHERS THEN
    RETURN SQLSTATE || ' ' || SQLERRM;
END $$;
CREATE TEMP VIEW jobs AS
SELECT jobid, jobname, schedule, command, nodename, nullif(database, current_database()) AS database,
       nullif(username, session_user) AS username, active
FROM cron.job ORDER BY jobid;

SELECT attrelid::regclass, string_agg(attname || ' ' || atttypid::regtype, ', ' ORDER BY attnum)
FROM pg_attribute WHERE attrelid IN ('cron.job'::regclass, 'cron.job_run_details'::regclass)
GROUP BY attrelid ORDER BY attrelid;

-- INSERT has pg_cron's defaults. A local node is this server, whatever its port.
INSERT INTO cron.job (schedule, command) VALUES ('@daily', 'SELECT 1')
RETURNING jobid, nodename, nodeport = current_setting('port')::int, database = current_database(),
          username = current_user, active, jobname IS NULL;
INSERT INTO cron.job (jobname, schedule, command, nodename, nodeport, username)
VALUES ('a', '@daily', 'SELECT 1', '', 1, 'regress_ann'),
       ('b', '@daily', 'SELECT 1', '/run/postgresql', 2, 'regress_bob');

-- Rows that would not do here what they did there are kept inactive.
INSERT INTO cron.job (jobname, schedule, command, nodename)
VALUES ('remote', '@daily', 'SELECT 1', 'db.invalid'), ('six', '0 3 * * * *', 'SELECT 1', '::1'),
       ('reversed', '0 9 * * SAT-SUN', 'SELECT 1', '127.0.0.1')
RETURNING jobid, active;
UPDATE cron.job SET active = true WHERE jobname = 'six';
UPDATE cron.job SET active = true, schedule = '0 3 * * *' WHERE jobname = 'six';
UPDATE cron.job SET active = true, nodename = 'localhost' WHERE jobname = 'remote';
SELECT job_name, problem FROM cron.store_job WHERE problem IS NOT NULL;

-- A dump's rows keep their ids, even if their role or database is gone.
COPY cron.job FROM stdin (DELIMITER '|');
20|@daily|SELECT 1|localhost|5432|template1|regress_ann|f|away
12|@daily|SELECT 1|localhost|5432|gone|regress_ann|t|no database
13|@daily|SELECT 1|localhost|5432|template1|regress_gone|t|no role
14|0 22 L * *|SELECT 1|localhost|5432|template1|regress_ann|t|never ran
15|nonsense|SELECT 1|localhost|5432|template1|regress_ann|t|\N
\.
SELECT cron.schedule('next', '@daily', 'SELECT 1');
TABLE jobs;

SELECT s, pg_temp.try('INSERT INTO cron.job ' || s) FROM unnest(ARRAY[
    $$(schedule) VALUES ('@daily')$$,
    $$(command) VALUES ('')$$,
    $$(schedule, command) VALUES ('', '')$$,
    $$(schedule, command) VALUES ('61 * * * *', '')$$,
    $$(schedule, command, nodename) VALUES ('61 * * * *', '', 'db.invalid')$$,
    $$(schedule, command, active) VALUES ('@daily', '', NULL)$$,
    $$(schedule, command, nodename) VALUES ('@daily', '', NULL)$$,
    $$(schedule, command, database) VALUES ('@daily', '', 'gone')$$,
    $$(schedule, command, username) VALUES ('@daily', '', 'regress_gone')$$,
    $$(schedule, command, jobname) VALUES ('@daily', '', 'next')$$,
    $$(schedule, command, jobid) VALUES ('@daily', '', 1)$$,
    $$(schedule, command, jobid) VALUES ('@daily', '', 0)$$,
    $$(schedule, command) VALUES ('@yearly', repeat(' ', 17000000))$$]) s;

CALL cron.create_job('native', 'SELECT 1');
SELECT s, pg_temp.try('UPDATE cron.job SET ' || s) FROM unnest(ARRAY[
    $$active = false$$,
    $$active = true WHERE jobid IN (1, 2, 3)$$,
    $$active = true WHERE jobname = 'no role'$$,
    $$active = true WHERE jobname = 'no database'$$,
    $$active = true WHERE jobname = 'native'$$,
    $$active = true WHERE jobid = 15$$,
    $$username = 'regress_bob', active = true WHERE jobname = 'no role'$$,
    $$jobname = 'first', command = 'SELECT 2', nodename = '', nodeport = 1 WHERE jobid = 1$$,
    $$jobname = 'next' WHERE jobid = 1$$,
    $$jobname = NULL WHERE jobname = 'native'$$,
    $$command = 'not SQL' WHERE jobname = 'native'$$,
    $$jobid = 99 WHERE jobid = 1$$,
    $$schedule = NULL WHERE jobid = 1$$,
    $$username = NULL WHERE jobid = 1$$,
    $$schedule = '0 3 * * * *' WHERE jobid = 1$$,
    $$database = 'gone' WHERE jobid = 1$$,
    $$nodename = 'db.invalid' WHERE jobid = 1$$]) s;
SELECT * FROM jobs WHERE active;

COPY cron.job_run_details FROM stdin (DELIMITER '|');
2|101|7|db|regress_ann|SELECT 1|succeeded|1 row|2999-01-01 00:00Z|2999-01-01 00:01Z
2|102|8|db|regress_ann|SELECT 1/0|failed|ERROR:  division by zero|2999-01-02 00:00Z|2999-01-02 00:01Z
3|103|9|db|regress_bob|SELECT 1|running|\N|2999-01-03 00:00Z|\N
77|104|\N|db|regress_gone|\N|failed|connection failed|\N|2999-01-04 00:00Z
\.
SELECT * FROM cron.job_run_details ORDER BY runid;
SELECT run_id, job_name, status FROM cron.job_run ORDER BY run_id;
SELECT nextval('cron.runid_seq');
SELECT pg_temp.try('INSERT INTO cron.job_run_details (runid) VALUES (101)');

-- A plain role has its own rows, and no more than the functions allow it.
SET ROLE regress_ann;
SELECT s, pg_temp.try(s) FROM unnest(ARRAY[
    $$SELECT FROM cron.job WHERE username <> current_user$$,
    $$SELECT FROM cron.job_run_details$$,
    $$UPDATE cron.job SET active = false WHERE jobid IN (1, 2, 3)$$,
    $$UPDATE cron.job SET username = 'regress_bob' WHERE jobid = 2$$,
    $$UPDATE cron.job SET database = 'template1' WHERE jobid = 2$$,
    $$INSERT INTO cron.job (schedule, command) VALUES ('@daily', '')$$,
    $$INSERT INTO cron.job (schedule, command, username) VALUES ('@daily', '', 'regress_bob')$$,
    $$INSERT INTO cron.job (schedule, command, database) VALUES ('@daily', '', 'template1')$$,
    $$INSERT INTO cron.job (schedule, command, jobid) VALUES ('@daily', '', 500)$$,
    $$INSERT INTO cron.job_run_details (status) VALUES ('succeeded')$$,
    $$DELETE FROM cron.job WHERE jobid IN (3, 20)$$,
    $$DELETE FROM cron.job_run_details WHERE runid <> 102$$,
    $$TRUNCATE cron.job$$,
    $$TRUNCATE cron.job_run_details$$,
    $$LOCK cron.job$$,
    $$LOCK cron.job_run_details IN SHARE MODE$$]) s;

-- No lock that it can take reaches the tables.
CREATE TEMP VIEW mine AS SELECT jobid FROM cron.job UNION SELECT jobid FROM cron.job_run_details;
BEGIN;
LOCK mine;
SELECT count(*) > 0 FROM (SELECT FROM cron.job FOR UPDATE) locked;
SELECT count(*) FROM pg_locks JOIN pg_class c ON c.oid = relation
WHERE pid = pg_backend_pid() AND relname LIKE 'store%' AND mode <> 'AccessShareLock';
ROLLBACK;
DROP VIEW mine;

-- The triggers' functions serve their own views only.
CREATE TEMP VIEW job AS SELECT 1 AS jobid;
CREATE TRIGGER write INSTEAD OF DELETE ON job FOR EACH ROW EXECUTE FUNCTION cron.write_job();
DELETE FROM job;
DROP VIEW job;
SELECT cron.write_job_run_details();

-- The right to write every table is no right to keep jobs.
SET ROLE regress_writer;
SELECT s, pg_temp.try(s) FROM unnest(ARRAY[
    $$SELECT FROM cron.job$$,
    $$INSERT INTO cron.job (schedule, command) VALUES ('@daily', '')$$,
    $$INSERT INTO cron.job_run_details (status) VALUES ('succeeded')$$,
    $$LOCK cron.store_job$$]) s;
RESET ROLE;

-- The rows of a run that is not over stay, as they keep it from being run again.
BEGIN;
SELECT cron.start_job('native') AS run \gset
INSERT INTO cron.job_run_details (runid) VALUES (:run);
ROLLBACK;
BEGIN;
SELECT cron.start_job('native') AS run \gset
SELECT status FROM cron.job_run_details WHERE runid = :run;
DELETE FROM cron.job_run_details RETURNING runid;
SELECT count(*) FROM cron.job_run_details;
ROLLBACK;

-- TRUNCATE, alone or with tables, and from a cached plan.
CREATE TEMP TABLE other AS SELECT 1 AS n;
CREATE FUNCTION pg_temp.clean() RETURNS void LANGUAGE plpgsql
    AS 'BEGIN TRUNCATE cron.job_run_details, other; END';
BEGIN;
SELECT pg_temp.clean();
ROLLBACK;
SELECT (SELECT count(*) FROM cron.job_run_details), (SELECT count(*) FROM other);
SELECT pg_temp.clean();
SELECT (SELECT count(*) FROM cron.job_run_details), (SELECT count(*) FROM other);
TRUNCATE cron.job, no_such_table;
SELECT count(*) FROM cron.job;
TRUNCATE cron.job;
SELECT count(*) FROM cron.job;

-- Default privileges give nobody the right to lock a view, or to truncate one.
DROP EXTENSION pg_cron_cpp CASCADE;
ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO regress_ann;
CREATE EXTENSION pg_cron_cpp;
SELECT relname, has_table_privilege('regress_ann', oid, 'TRUNCATE') FROM pg_class
WHERE relnamespace = 'cron'::regnamespace AND has_table_privilege('regress_ann', oid, 'UPDATE, DELETE')
ORDER BY 1;
ALTER DEFAULT PRIVILEGES REVOKE ALL ON TABLES FROM regress_ann;

DROP EXTENSION pg_cron_cpp CASCADE;
DROP ROLE regress_ann, regress_bob, regress_writer;
