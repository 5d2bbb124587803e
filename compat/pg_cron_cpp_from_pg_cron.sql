-- Moves a database from pg_cron, and from pg_cron_helper if it is there, to pg_cron_cpp.
--
-- Put pg_cron_cpp in place of pg_cron in shared_preload_libraries, restart the server, and run this
-- with psql as a superuser in the database that has pg_cron. It is one transaction: if it fails,
-- nothing has changed. The old tables are left in schema cron_archive.

\set ON_ERROR_STOP on
\set ON_ERROR_ROLLBACK off
\set QUIET on

BEGIN ISOLATION LEVEL READ COMMITTED READ WRITE;
SET LOCAL search_path = pg_catalog, pg_temp;
SET LOCAL statement_timeout = 0;
-- Off would count as a restore, which holds jobs until the session ends.
SET LOCAL check_function_bodies = on;
-- What matters is reported once, at the end.
SET LOCAL client_min_messages = error;

DO $$
DECLARE
    preloaded text[];
    triggers text;
BEGIN
    IF NOT current_setting('is_superuser')::boolean THEN
        RAISE insufficient_privilege USING MESSAGE = 'only a superuser can move a database';
    END IF;
    preloaded := regexp_split_to_array(current_setting('shared_preload_libraries'), '[\s,"/.]+');
    IF 'pg_cron_cpp' <> ALL (preloaded) THEN
        RAISE object_not_in_prerequisite_state USING MESSAGE = 'pg_cron_cpp is not preloaded',
            HINT = 'Put it in place of pg_cron in shared_preload_libraries, and restart the server.';
    END IF;
    IF EXISTS (SELECT FROM pg_extension WHERE extname = 'pg_cron_cpp') THEN
        RAISE duplicate_object USING MESSAGE = 'this database already has pg_cron_cpp';
    END IF;
    IF NOT EXISTS (SELECT FROM pg_extension WHERE extname = 'pg_cron') THEN
        RAISE undefined_object USING MESSAGE = 'this database does not have pg_cron',
            HINT = format('Connect to database "%s".', current_setting('cron.database_name', true));
    END IF;
    IF to_regclass('cron.job_run_details') IS NULL THEN
        RAISE feature_not_supported USING MESSAGE = 'pg_cron is older than version 1.3 here',
            HINT = 'Run ALTER EXTENSION pg_cron UPDATE while pg_cron is still preloaded.';
    END IF;

    LOCK cron.job, cron.job_run_details;
    SELECT string_agg(pg_describe_object(tableoid, oid, 0), E'\n') INTO triggers FROM pg_trigger
    WHERE tgrelid IN ('cron.job'::regclass, 'cron.job_run_details'::regclass)
      AND NOT tgisinternal AND tgname <> 'cron_job_cache_invalidate';
    IF triggers IS NOT NULL THEN
        RAISE dependent_objects_still_exist USING
            MESSAGE = 'triggers on pg_cron''s tables would no longer fire', DETAIL = triggers,
            HINT = 'Drop them first. A job''s notify_channel or a dependent job can do their work.';
    END IF;
END $$;

CREATE TEMP TABLE note (jobid bigint, note text) ON COMMIT DROP;

CREATE TEMP TABLE member ON COMMIT DROP AS
SELECT d.classid, d.objid, e.extname
FROM pg_depend d JOIN pg_extension e ON e.oid = d.refobjid
WHERE d.refclassid = e.tableoid AND d.deptype = 'e' AND e.extname IN ('pg_cron', 'pg_cron_helper');

-- Users' views and routines that are bound to the old objects, as they read before the rename.
CREATE TEMP TABLE dependent ON COMMIT DROP AS
WITH bound AS (
    SELECT d.classid, d.objid FROM pg_depend d
    JOIN member m ON (m.classid, m.objid) = (d.refclassid, d.refobjid)
    WHERE m.classid IN ('pg_class'::regclass, 'pg_proc'::regclass)
    EXCEPT SELECT classid, objid FROM member)
SELECT pg_describe_object(v.tableoid, v.oid, 0) AS name,
       format('CREATE OR REPLACE VIEW %s %s AS %s', v.oid::regclass,
              'WITH (' || array_to_string(v.reloptions, ', ') || ')', pg_get_viewdef(v.oid)) AS sql
FROM bound JOIN pg_rewrite r ON (r.tableoid, r.oid) = (classid, objid)
JOIN pg_class v ON v.oid = r.ev_class AND v.relkind = 'v' AND r.rulename = '_RETURN'
UNION ALL
SELECT pg_describe_object(classid, objid, 0), pg_get_functiondef(objid)
FROM bound WHERE classid = 'pg_proc'::regclass;

ALTER SCHEMA cron RENAME TO cron_archive;
CREATE EXTENSION pg_cron_cpp;


-- Jobs and history

SELECT setval('cron.jobid_seq', greatest(last_value, highest), is_called OR highest IS NOT NULL)
FROM cron_archive.jobid_seq, (SELECT max(jobid) AS highest FROM cron_archive.job) jobs \gset moved_
SELECT setval('cron.runid_seq', last_value, is_called) FROM cron_archive.runid_seq \gset moved_

CREATE TEMP TABLE old_job ON COMMIT DROP AS
SELECT jobid, schedule, command, nodename, nodeport, database, username, active, jobname::text
FROM cron_archive.job;

CREATE TEMP TABLE helper_run (runid bigint, jobid bigint) ON COMMIT DROP;

SELECT EXISTS (SELECT FROM member WHERE extname = 'pg_cron_helper') AS has_helper \gset moved_
\if :moved_has_helper
    -- The helper keeps its own definitions, and puts a wrapper for the next run in cron.job.
    CREATE TEMP TABLE helper_job ON COMMIT DROP AS
    SELECT d.*, coalesce(d.jobid, nextval('cron.jobid_seq')) AS id,
           CASE d.database_name WHEN current_database() THEN d.job_name
                ELSE d.database_name || ':' || d.job_name END AS name,
           d.cron_pattern <> '' AND j.active IS TRUE AS enabled
    FROM cron_archive.job_definition d LEFT JOIN old_job j USING (jobid) ORDER BY pk;

    DELETE FROM old_job
    WHERE jobid IN (SELECT id FROM helper_job) OR command LIKE 'call cron.\_cron\_job\_execution(%'
       OR command LIKE 'do $exec$%cron.unschedule(%cron\_ctrl\_server%';
    INSERT INTO old_job
    SELECT id, repeat_interval, job_action, 'localhost', current_setting('port')::integer,
           database_name, user_name, false, name
    FROM helper_job;
    INSERT INTO helper_run
    SELECT job_run_details_runid, id FROM cron_archive.job_run JOIN helper_job ON pk = job_definition_pk;
\endif

-- Some versions of pg_cron do fire @yearly, and a run at New Year shows that this one did.
INSERT INTO cron.job
SELECT jobid,
       CASE WHEN cron.pg_cron_reading(schedule) IN ('@yearly', '@annually') AND jobid IN (
                SELECT jobid FROM cron_archive.job_run_details
                WHERE to_char(timezone(current_setting('cron.timezone'), start_time), 'DDD HH24') = '001 00')
            THEN '0 0 1 1 *' ELSE coalesce(cron.pg_cron_reading(schedule), schedule) END,
       command, nodename, nodeport, database, username, active, jobname
FROM old_job ORDER BY jobid;

INSERT INTO cron.job_run_details
SELECT coalesce(h.jobid, r.jobid), runid, job_pid, database, username, command, status,
       return_message, start_time, end_time
FROM cron_archive.job_run_details r LEFT JOIN helper_run h USING (runid) ORDER BY runid;

\if :moved_has_helper
    -- Rules and empty schedules are the helper's own, so it does not matter what pg_cron makes of them.
    UPDATE cron.store_job SET problem = NULL
    WHERE job_id IN (SELECT id FROM helper_job) AND cron.pg_cron_reading(repeat_interval) IS NULL;

    DO $$
    DECLARE
        job record;
    BEGIN
        FOR job IN SELECT h.*, s.problem FROM helper_job h JOIN cron.store_job s ON s.job_id = h.id LOOP
            BEGIN
                CALL cron.update_job(
                    job.name, user_name => job.user_name,
                    -- The helper fired on whole minutes.
                    start_date => date_trunc('minute', job.start_date),
                    end_date => job.end_date, comments => job.comments,
                    enabled => job.enabled AND job.problem IS NULL,
                    time_zone => CASE WHEN job.repeat_interval ~* 'FREQ\s*='
                                      THEN current_setting('log_timezone') END);
            EXCEPTION WHEN OTHERS THEN
                INSERT INTO note VALUES (job.id, 'left inactive, without its dates: ' || SQLERRM);
            END;
        END LOOP;
    END $$;

    INSERT INTO note VALUES
        (NULL, 'pg_cron_helper ran actions with a superuser''s rights; they now have their owner''s');
    INSERT INTO note
    SELECT DISTINCT NULL::bigint,
           format('drop pg_cron_helper and schema cron in database "%s"; its jobs are now managed from here',
                  database_name)
    FROM helper_job WHERE database_name <> current_database();
\endif


-- Grants. A role that could not schedule or unschedule a job gets no other way to do so.

CREATE TEMP TABLE old_grant ON COMMIT DROP AS
WITH old_routine AS (
    SELECT proname, proargnames, coalesce(proacl, acldefault('f', proowner)) AS acl
    FROM pg_proc p JOIN member ON (classid, objid) = (p.tableoid, p.oid)),
old_table AS (
    SELECT oid, 'cron.' || relname AS object, coalesce(relacl, acldefault('r', relowner)) AS acl
    FROM pg_class
    WHERE oid IN ('cron_archive.job'::regclass, 'cron_archive.job_run_details'::regclass)),
source (object, privilege, acl, old_privilege) AS (
    SELECT 'SCHEMA cron', p, coalesce(nspacl, acldefault('n', nspowner)), p
    FROM pg_namespace, unnest('{USAGE, CREATE}'::text[]) p WHERE nspname = 'cron_archive'
    UNION ALL
    SELECT object, p, acl, p
    FROM old_table, unnest('{SELECT, INSERT, UPDATE, DELETE, TRUNCATE}'::text[]) p
    UNION ALL
    SELECT object, format('%s (%I)', p, new.attname), old.attacl, p
    FROM old_table t JOIN pg_attribute old ON old.attrelid = t.oid AND old.attacl IS NOT NULL
    JOIN pg_attribute new ON new.attrelid = object::regclass AND new.attname = old.attname,
    unnest('{SELECT, INSERT, UPDATE}'::text[]) p
    UNION ALL
    SELECT 'ROUTINE ' || new.oid::regprocedure, 'EXECUTE', acl, 'EXECUTE'
    FROM pg_proc new JOIN old_routine old USING (proname)
    WHERE new.pronamespace = 'cron'::regnamespace
      AND new.proargnames[1] IS NOT DISTINCT FROM old.proargnames[1]
    UNION ALL
    SELECT object, privilege, acl, 'EXECUTE'
    FROM old_routine JOIN (VALUES
        ('schedule', 'ROUTINE cron.create_job', 'EXECUTE'),
        ('schedule', 'ROUTINE cron.update_job', 'EXECUTE'),
        ('schedule', 'ROUTINE cron.enable_job', 'EXECUTE'),
        ('schedule', 'ROUTINE cron.run_job', 'EXECUTE'),
        ('schedule', 'ROUTINE cron.start_job', 'EXECUTE'),
        ('schedule', 'cron.job', 'INSERT'),
        ('schedule', 'cron.job', 'UPDATE'),
        ('unschedule', 'ROUTINE cron.disable_job', 'EXECUTE'),
        ('unschedule', 'ROUTINE cron.drop_job', 'EXECUTE'),
        ('unschedule', 'cron.job', 'DELETE')) alike (proname, object, privilege) USING (proname))
SELECT object, privilege, grantee, is_grantable
FROM source LEFT JOIN aclexplode(acl) ON privilege_type = old_privilege;

SELECT DISTINCT format('REVOKE %s ON %s FROM PUBLIC', privilege, object) FROM old_grant \gexec
SELECT DISTINCT format('GRANT %s ON %s TO %s %s', privilege, object,
                       CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END,
                       CASE WHEN is_grantable THEN 'WITH GRANT OPTION' END)
FROM old_grant WHERE grantee IS NOT NULL \gexec


-- Users' own objects

SELECT format('ALTER %s %s SET SCHEMA cron', o.type, o.identity)
FROM pg_depend d, pg_identify_object(d.classid, d.objid, 0) o
WHERE (d.refclassid, d.refobjid) = ('pg_namespace'::regclass, 'cron_archive'::regnamespace)
  AND d.classid IN ('pg_class'::regclass, 'pg_proc'::regclass, 'pg_type'::regclass)
  -- Neither an extension's member nor a table's sequence moves by itself.
  AND NOT EXISTS (SELECT FROM pg_depend part WHERE (part.classid, part.objid) = (d.classid, d.objid)
                  AND (part.deptype = 'e' OR o.type = 'sequence' AND part.deptype IN ('a', 'i')))
\gexec

DO $$
DECLARE
    object record;
BEGIN
    FOR object IN TABLE dependent LOOP
        EXECUTE object.sql;
        INSERT INTO note VALUES (NULL, object.name || ' now sees only the jobs that its caller may manage');
    END LOOP;
EXCEPTION WHEN OTHERS THEN
    RAISE dependent_objects_still_exist USING MESSAGE = 'could not move ' || object.name,
        DETAIL = SQLERRM, HINT = 'Drop it first, and create it again afterwards.';
END $$;

INSERT INTO note
SELECT NULL, format('policy "%s" no longer applies; members of pg_monitor see every job''s state', polname)
FROM pg_policy
WHERE polrelid IN (SELECT objid FROM member WHERE classid = 'pg_class'::regclass)
  AND polname NOT IN ('cron_job_policy', 'cron_job_run_details_policy');


-- The old extensions go, and their tables stay.

SELECT format('DROP USER MAPPING FOR %s SERVER %I',
              CASE umuser WHEN 0 THEN 'PUBLIC' ELSE umuser::regrole::text END, srvname)
FROM pg_user_mappings JOIN member ON (classid, objid) = ('pg_foreign_server'::regclass, srvid) \gexec

-- A rehearsal with the tables included finds whatever would be left reading the archive.
DO $$
DECLARE
    detail text;
BEGIN
    DROP EXTENSION IF EXISTS pg_cron_helper, pg_cron;
    RAISE no_data_found;
EXCEPTION
    WHEN no_data_found THEN NULL;
    WHEN dependent_objects_still_exist THEN
        GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL;
        RAISE dependent_objects_still_exist USING MESSAGE = 'other objects depend on pg_cron',
            DETAIL = replace(detail, 'cron_archive', 'cron'),
            HINT = 'Drop them first, and create them again afterwards.';
END $$;

DROP TRIGGER IF EXISTS cron_job_cache_invalidate ON cron_archive.job;
SELECT format('ALTER EXTENSION %I DROP %s %s', extname, o.type, o.identity)
FROM member, pg_identify_object(classid, objid, 0) o
WHERE o.type IN ('schema', 'table', 'sequence') \gexec
DROP EXTENSION IF EXISTS pg_cron_helper, pg_cron;
COMMENT ON SCHEMA cron_archive IS 'pg_cron''s tables as they were; nothing uses them';

SELECT EXISTS (SELECT FROM pg_available_extension_versions
               WHERE name = 'pg_cron' AND 'pg_cron_cpp' = ANY (requires)) AS has_marker \gset moved_
\if :moved_has_marker
    CREATE EXTENSION pg_cron SCHEMA pg_catalog;
\else
    INSERT INTO note VALUES
        (NULL, 'scripts that create or look for extension "pg_cron" need "make install-marker"');
\endif


-- The report

INSERT INTO note
SELECT jobid, unnest(ARRAY[
    CASE WHEN old.schedule <> new.repeat_interval
         THEN format('schedule "%s" is now "%s", as pg_cron read it', old.schedule, new.repeat_interval) END,
    new.problem,
    CASE WHEN new.server IS NULL AND old.nodeport <> current_setting('port')::integer
         THEN format('it named port %s, and now runs on this server', old.nodeport) END,
    CASE WHEN NOT EXISTS (SELECT FROM pg_roles WHERE rolname = old.username AND rolcanlogin)
         THEN format('role "%s" does not exist or cannot log in', old.username) END,
    CASE WHEN new.server IS NULL AND NOT EXISTS (SELECT FROM pg_database WHERE datname = old.database)
         THEN format('database "%s" does not exist', old.database) END])
FROM old_job old JOIN cron.store_job new ON job_id = jobid;

INSERT INTO note
SELECT NULL, 'runs older than cron.history_retention will be pruned; cron_archive keeps them'
FROM pg_settings
WHERE name = 'cron.history_retention' AND setting <> '0' AND EXISTS (
    SELECT FROM cron_archive.job_run_details WHERE end_time < now() - setting::integer * interval '1s');

SELECT jobid, jobname, active, note FROM note LEFT JOIN cron.job USING (jobid)
WHERE note IS NOT NULL ORDER BY jobid, note;

SELECT (SELECT count(*) FROM cron.job) AS jobs, (SELECT count(*) FROM cron.job_run_details) AS runs
\gset moved_
COMMIT;
\echo Moved :moved_jobs jobs and :moved_runs runs to pg_cron_cpp.
