-- Who may do what.
SET client_min_messages = warning;
DROP EXTENSION IF EXISTS pg_cron_cpp CASCADE;
RESET client_min_messages;
CREATE EXTENSION pg_cron_cpp;
CREATE ROLE regress_alice LOGIN;
CREATE ROLE regress_bob LOGIN;
CREATE ROLE regress_deputy NOINHERIT IN ROLE regress_alice;
CREATE ROLE regress_monitor IN ROLE pg_monitor;
CREATE ROLE regress_reader LOGIN IN ROLE pg_read_all_data, pg_write_all_data;
CREATE ROLE regress_root LOGIN SUPERUSER;

-- Nobody else has the extension until the one grant, not even a role that may read every schema.
SET SESSION AUTHORIZATION regress_alice;
\set VERBOSITY sqlstate
CALL cron.create_job('secret', 'SELECT 1');
SELECT count(*) FROM cron.job_run;
SET SESSION AUTHORIZATION regress_reader;
\set VERBOSITY default
CALL cron.create_job('secret', 'SELECT 1');
RESET SESSION AUTHORIZATION;
GRANT USAGE ON SCHEMA cron TO regress_alice, regress_bob, regress_deputy, regress_monitor;

SET SESSION AUTHORIZATION regress_alice;
CALL cron.create_job('secret', 'SELECT current_user, session_user', arguments => '{"key": 1}',
                     notify_channel => 'private');
CALL cron.create_job('leak', 'SELECT ''password''::int');
CALL cron.run_job('secret', wait => true);
SELECT cron.start_job('leak') AS run \gset
SELECT cron.wait_for_run(:run);
CALL cron.add_dependency('leak', 'secret');
SELECT job_name, user_name, status, sqlstate, result FROM cron.job_run ORDER BY run_id;

-- A stranger sees nothing of them, and may use the same names.
SET SESSION AUTHORIZATION regress_bob;
SELECT (SELECT count(*) FROM cron.list_jobs()) AS listed, (SELECT count(*) FROM cron.job_definition) AS jobs,
       (SELECT count(*) FROM cron.job_run) AS runs, (SELECT count(*) FROM cron.job_dependency) AS links,
       cron.get_job_state('secret');
CREATE FUNCTION pg_temp.peek(text) RETURNS boolean LANGUAGE plpgsql COST 0.0001
    AS $$ BEGIN RAISE NOTICE 'saw %', $1; RETURN true; END $$;
SELECT job_name FROM cron.job_definition WHERE pg_temp.peek(job_name)
UNION ALL SELECT job_name FROM cron.job_run WHERE pg_temp.peek(job_name)
UNION ALL SELECT job_name FROM cron.job_dependency WHERE pg_temp.peek(job_name);
DROP FUNCTION pg_temp.peek;
CALL cron.create_job('secret', 'SELECT 2');
CALL cron.add_dependency('secret', 'leak');

-- Nor can it do anything to them, or tell which of them exist.
CALL cron.create_job('mine', 'SELECT 1', user_name => 'regress_root');
\set VERBOSITY sqlstate
CALL cron.create_job('secret', 'SELECT 1', user_name => 'regress_alice', replace => true);
CALL cron.update_job('secret', 'SELECT 1', user_name => 'regress_alice');
CALL cron.enable_job('secret', 'regress_alice');
CALL cron.disable_job('secret', 'regress_alice');
CALL cron.run_job('secret', 'regress_alice');
CALL cron.run_job('missing', 'regress_alice');
SELECT cron.start_job('secret', 'regress_alice');
SELECT cron.wait_for_run(:run);
CALL cron.stop_job('secret', true, 'regress_alice');
CALL cron.drop_job('secret', true, 'regress_alice');
CALL cron.drop_job('missing', user_name => 'regress_alice', if_exists => true);
SELECT cron.get_job_state('secret', 'regress_alice');
CALL cron.add_dependency('secret', 'leak', user_name => 'regress_alice');
CALL cron.drop_dependency('leak', 'secret', 'regress_alice');
SELECT * FROM cron.store_job;
SELECT * FROM cron.store_run;
SELECT nextval('cron.runid_seq');
UPDATE cron.job_definition SET comments = 'mine';
DELETE FROM cron.job_definition;

-- The right to write every table does not reach these.
SET SESSION AUTHORIZATION regress_reader;
UPDATE cron.store_job SET job_action = 'SELECT 1';
UPDATE cron.job_definition SET comments = 'mine';
DELETE FROM cron.store_history;

-- Not even a superuser gets past the procedures' checks through a view.
RESET SESSION AUTHORIZATION;
INSERT INTO cron.calendar (name) VALUES ('holidays');
DELETE FROM cron.job_definition;
\set VERBOSITY default
UPDATE cron.job_definition SET on_missed = 'never';

-- A role that may SET ROLE to the owner manages the jobs, and they still run as the owner.
SET SESSION AUTHORIZATION regress_deputy;
CALL cron.create_job('for alice', 'SELECT current_user', '2100-01-01', '@daily', user_name => 'regress_alice');
CALL cron.run_job('for alice', 'regress_alice', wait => true);
SELECT job_name, user_name, result FROM cron.job_run WHERE job_name = 'for alice';
SELECT job_name, user_name, job_action FROM cron.list_jobs();
CALL cron.drop_job('for alice');
CALL cron.drop_job('for alice', user_name => 'regress_alice');

-- It is current_user that counts, not who logged in.
RESET SESSION AUTHORIZATION;
SET ROLE regress_bob;
SELECT job_name, user_name FROM cron.list_jobs();
CALL cron.run_job('secret', 'regress_alice');
RESET ROLE;

-- A function can lend its owner's right to one job.
CREATE FUNCTION public.regress_state() RETURNS text LANGUAGE sql SECURITY DEFINER
    AS $$ SELECT cron.get_job_state('leak') $$;
ALTER FUNCTION public.regress_state OWNER TO regress_alice;
SET SESSION AUTHORIZATION regress_bob;
SELECT public.regress_state();
RESET SESSION AUTHORIZATION;
DROP FUNCTION public.regress_state;

-- Code that maintenance runs as a table's owner cannot make jobs for that role.
CREATE FUNCTION public.regress_plant() RETURNS int LANGUAGE plpgsql
    AS $$ BEGIN CALL cron.create_job('planted', 'SELECT 1'); RETURN 1; END $$;
CREATE MATERIALIZED VIEW public.regress_view AS SELECT public.regress_plant() WITH NO DATA;
\set VERBOSITY terse
REFRESH MATERIALIZED VIEW public.regress_view;
\set VERBOSITY default
DROP MATERIALIZED VIEW public.regress_view;
DROP FUNCTION public.regress_plant;

-- pg_monitor sees states, but no action, argument, channel, result or error text, and changes nothing.
SET SESSION AUTHORIZATION regress_monitor;
SELECT job_name, user_name, job_action, arguments, notify_channel, cron.get_job_state(job_name, user_name)
FROM cron.job_definition ORDER BY job_id;
SELECT job_name, status, sqlstate, message, result FROM cron.job_run ORDER BY run_id;
SELECT count(*) FROM cron.job_run WHERE message LIKE '%password%';
SELECT cron.wait_for_run(:run);
\set VERBOSITY sqlstate
CALL cron.run_job('secret', 'regress_alice');
CALL cron.stop_job('secret', user_name => 'regress_alice');
CALL cron.disable_job('secret', 'regress_alice');
\set VERBOSITY default

-- A job's role must be able to log in and to connect.
CALL cron.create_job('mine', 'SELECT 1');
\echo :SQLSTATE
RESET SESSION AUTHORIZATION;
CALL cron.create_job('mine', 'SELECT 1', user_name => 'regress_no_such_role');
BEGIN;
REVOKE CONNECT ON DATABASE :"DBNAME" FROM PUBLIC;
\set VERBOSITY sqlstate
CALL cron.create_job('mine', 'SELECT 1', user_name => 'regress_bob');
ROLLBACK;

-- pause and resume are the database owner's, and may be repeated.
SET SESSION AUTHORIZATION regress_alice;
CALL cron.pause();
CALL cron.pause(stop_running => true);
CALL cron.resume();
RESET SESSION AUTHORIZATION;
BEGIN;
ALTER DATABASE :"DBNAME" OWNER TO regress_alice;
SET LOCAL SESSION AUTHORIZATION regress_alice;
CALL cron.pause();
CALL cron.pause();
CALL cron.resume();
CALL cron.resume();
-- Owning the database gives no right to other roles' jobs.
CALL cron.drop_job('secret', user_name => 'regress_bob');
ROLLBACK;
\set VERBOSITY default

DROP EXTENSION pg_cron_cpp;
DROP ROLE regress_alice, regress_bob, regress_deputy, regress_monitor, regress_reader, regress_root;
