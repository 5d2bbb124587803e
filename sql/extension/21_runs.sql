CREATE PROCEDURE cron.run_job(
    job_name varchar(128), user_name name DEFAULT current_user, arguments jsonb DEFAULT NULL,
    wait boolean DEFAULT false)
    LANGUAGE c AS 'MODULE_PATHNAME', 'cron_run_job';
COMMENT ON PROCEDURE cron.run_job IS
    'run a job now; with wait, commit, wait for the run and raise its error';

CREATE FUNCTION cron.start_job(
    job_name varchar(128), user_name name DEFAULT current_user, arguments jsonb DEFAULT NULL)
    RETURNS bigint LANGUAGE c AS 'MODULE_PATHNAME', 'cron_start_job';
COMMENT ON FUNCTION cron.start_job IS 'run a job now, and return the run''s id';

CREATE FUNCTION cron.wait_for_run(run_id bigint, timeout interval DEFAULT NULL)
    RETURNS text LANGUAGE c AS 'MODULE_PATHNAME', 'cron_wait_for_run';
COMMENT ON FUNCTION cron.wait_for_run IS 'wait for a run to end, and return its status';

CREATE PROCEDURE cron.stop_job(
    job_name varchar(128), force boolean DEFAULT false, user_name name DEFAULT current_user)
    LANGUAGE c AS 'MODULE_PATHNAME', 'cron_stop_job';
COMMENT ON PROCEDURE cron.stop_job IS
    'cancel a job''s running and waiting runs; force also ends their processes';

CREATE FUNCTION cron.current_run(
    OUT run_id bigint, OUT job_name text, OUT scheduled_at timestamptz, OUT attempt integer,
    OUT arguments jsonb, OUT inputs jsonb, OUT flow_id bigint)
    LANGUAGE c STABLE PARALLEL RESTRICTED AS 'MODULE_PATHNAME', 'cron_current_run';
COMMENT ON FUNCTION cron.current_run IS 'the run that is calling; NULL outside a job';

CREATE PROCEDURE cron.pause(stop_running boolean DEFAULT false)
    LANGUAGE c AS 'MODULE_PATHNAME', 'cron_pause';
COMMENT ON PROCEDURE cron.pause IS 'hold this database''s scheduled runs and retries';

CREATE PROCEDURE cron.resume() LANGUAGE c AS 'MODULE_PATHNAME', 'cron_resume';
COMMENT ON PROCEDURE cron.resume IS 'end a pause; each job''s on_missed applies';

CREATE FUNCTION cron.live_runs(
    OUT run_id bigint, OUT attempt integer, OUT pid integer, OUT started_at timestamptz)
    RETURNS SETOF record LANGUAGE c STABLE PARALLEL RESTRICTED ROWS 8
    AS 'MODULE_PATHNAME', 'cron_live_runs';
COMMENT ON FUNCTION cron.live_runs IS 'internal: the attempts that executors have begun';

-- An attempt stays in the queue for a moment after its history row has been committed.
CREATE VIEW cron.store_run AS
SELECT run_id, job_id, job_name, owner, status, triggered_by, attempt, scheduled_at, started_at,
       finished_at, pid, message, sqlstate, result, flow_id, fires, database, command
FROM cron.store_history
UNION ALL
SELECT q.run_id, job_id, job_name, owner,
       CASE WHEN live.pid IS NULL THEN 'queued' ELSE 'running' END, triggered_by, q.attempt,
       scheduled_at, live.started_at, NULL, live.pid, NULL, NULL, NULL, flow_id, 1, NULL, NULL
FROM cron.store_queue q LEFT JOIN cron.live_runs() live USING (run_id, attempt)
WHERE NOT EXISTS (SELECT FROM cron.store_history h
                  WHERE h.run_id = q.run_id AND h.attempt = q.attempt);
COMMENT ON VIEW cron.store_run IS 'internal: every attempt, finished or not; see cron.job_run';

CREATE VIEW cron.job_run WITH (security_barrier) AS
SELECT run_id, job_id, job_name, cron.owner_name(owner) AS user_name, status, triggered_by, attempt,
       scheduled_at, started_at, finished_at, pid,
       CASE WHEN cron.may_manage(owner) THEN message END AS message, sqlstate,
       CASE WHEN cron.may_manage(owner) THEN result END AS result, flow_id, fires
FROM cron.store_run
WHERE cron.may_watch(owner);
COMMENT ON VIEW cron.job_run IS 'each attempt of each run: waiting, running and past';
GRANT SELECT ON cron.job_run TO PUBLIC;

