-- A role that may write a view may LOCK it, or a view of its own over it, and the lock passes down
-- to every table behind. It does not pass through a function. So each writable view reads a
-- function, which the planner inlines, and that reads a view which users may only select from.

CREATE VIEW cron.pg_cron_job WITH (security_barrier) AS
SELECT job_id AS jobid, repeat_interval AS schedule, job_action AS command,
       coalesce(server::text, 'localhost') COLLATE "default" AS nodename,
       current_setting('port')::integer AS nodeport,
       coalesce(database, current_database())::text COLLATE "default" AS database,
       cron.owner_name(owner)::text COLLATE "default" AS username, enabled AS active,
       job_name COLLATE "default" AS jobname
FROM cron.store_job
WHERE cron.may_manage(owner);

-- A message without a SQLSTATE came from pg_cron, or is not an error.
CREATE VIEW cron.pg_cron_run WITH (security_barrier) AS
SELECT job_id AS jobid, run_id AS runid, pid AS job_pid,
       coalesce(r.database, CASE WHEN finished_at IS NULL THEN j.database END,
                (SELECT current_database()))::text COLLATE "default" AS database,
       cron.owner_name(r.owner)::text COLLATE "default" AS username,
       coalesce(command, CASE WHEN j.owner = r.owner THEN job_action END) AS command,
       CASE WHEN status = 'queued' THEN 'starting'
            WHEN status IN ('running', 'succeeded') THEN status
            ELSE 'failed' END AS status,
       CASE WHEN status = 'cancelled' THEN 'job canceled'
            WHEN sqlstate = '57P02' THEN 'server restarted'
            WHEN sqlstate IS NOT NULL THEN 'ERROR:  ' || message
            WHEN result IS NULL AND message <> 'SELECT 0' THEN message
            WHEN message ~ ' 1$|[^0-9]$' THEN '1 row'
            ELSE substring(message FROM '[0-9]+$') || ' rows' END AS return_message,
       started_at AS start_time, finished_at AS end_time
FROM cron.store_run r LEFT JOIN cron.store_job j USING (job_id)
WHERE cron.may_manage(r.owner) AND status NOT IN ('missed', 'skipped');

CREATE FUNCTION cron.pg_cron_jobs() RETURNS SETOF cron.pg_cron_job
    LANGUAGE sql STABLE PARALLEL SAFE AS 'SELECT * FROM cron.pg_cron_job';
CREATE FUNCTION cron.pg_cron_runs() RETURNS SETOF cron.pg_cron_run
    LANGUAGE sql STABLE PARALLEL RESTRICTED AS 'SELECT * FROM cron.pg_cron_run';

CREATE VIEW cron.job AS SELECT * FROM cron.pg_cron_jobs();
ALTER VIEW cron.job ALTER nodename SET DEFAULT 'localhost';
ALTER VIEW cron.job ALTER nodeport SET DEFAULT current_setting('port')::integer;
ALTER VIEW cron.job ALTER database SET DEFAULT current_database();
ALTER VIEW cron.job ALTER username SET DEFAULT current_user;
ALTER VIEW cron.job ALTER active SET DEFAULT true;

CREATE VIEW cron.job_run_details AS SELECT * FROM cron.pg_cron_runs();

CREATE FUNCTION cron.write_job() RETURNS trigger
    LANGUAGE c AS 'MODULE_PATHNAME', 'cron_write_job';
CREATE TRIGGER write INSTEAD OF INSERT OR UPDATE OR DELETE ON cron.job
    FOR EACH ROW EXECUTE FUNCTION cron.write_job();

CREATE FUNCTION cron.write_job_run_details() RETURNS trigger
    LANGUAGE c AS 'MODULE_PATHNAME', 'cron_write_job_run_details';
CREATE TRIGGER write INSTEAD OF INSERT OR DELETE ON cron.job_run_details
    FOR EACH ROW EXECUTE FUNCTION cron.write_job_run_details();

-- Holds the jobs in a dump of pg_cron until its restore is over. Every dump turns this setting off.
CREATE TRIGGER restore BEFORE INSERT ON cron.job FOR EACH STATEMENT
    WHEN (current_setting('check_function_bodies') = 'off' AND current_setting('is_superuser') = 'on')
    EXECUTE FUNCTION cron.guard_store();

COMMENT ON VIEW cron.job IS 'as in pg_cron: the jobs that the caller may manage; writable';
COMMENT ON VIEW cron.job_run_details IS 'as in pg_cron: those jobs'' runs; rows can be deleted';
COMMENT ON VIEW cron.pg_cron_job IS 'internal: see cron.job';
COMMENT ON VIEW cron.pg_cron_run IS 'internal: see cron.job_run_details';
COMMENT ON FUNCTION cron.pg_cron_jobs IS 'internal: see cron.job';
COMMENT ON FUNCTION cron.pg_cron_runs IS 'internal: see cron.job_run_details';
COMMENT ON FUNCTION cron.write_job IS 'internal: carries out writes to cron.job';
COMMENT ON FUNCTION cron.write_job_run_details IS
    'internal: carries out writes to cron.job_run_details';

REVOKE ALL ON cron.pg_cron_job, cron.pg_cron_run, cron.job, cron.job_run_details FROM PUBLIC;
GRANT SELECT ON cron.pg_cron_job, cron.pg_cron_run TO PUBLIC;
GRANT SELECT, INSERT, UPDATE, DELETE ON cron.job TO PUBLIC;
GRANT SELECT, DELETE ON cron.job_run_details TO PUBLIC;

