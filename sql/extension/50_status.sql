CREATE FUNCTION cron.status_of(
    job_id bigint, OUT state text, OUT description text, OUT next_run timestamptz,
    OUT last_run timestamptz, OUT last_status text, OUT last_error text, OUT runs bigint,
    OUT failures bigint, OUT avg_duration interval, OUT recent text, OUT problem text,
    OUT overdue interval, OUT failures_in_a_row integer, OUT total_duration interval)
    LANGUAGE c STABLE STRICT AS 'MODULE_PATHNAME', 'cron_status_of';
COMMENT ON FUNCTION cron.status_of IS 'internal: one row of cron.job_status';

-- status_of reads ahead, so it is much faster when asked in order of id.
CREATE VIEW cron.job_status WITH (security_barrier) AS
SELECT job_name, cron.owner_name(owner) AS user_name, s.state, repeat_interval AS schedule,
       s.description, s.next_run, s.last_run, s.last_status, s.last_error, s.runs, s.failures,
       s.avg_duration, s.recent, s.problem, s.overdue, enabled, s.failures_in_a_row,
       s.total_duration, job_id
FROM (SELECT job_id, job_name, owner, repeat_interval, enabled FROM cron.store_job
      WHERE cron.may_watch(owner) ORDER BY job_id) job,
     LATERAL cron.status_of(job_id) s
WHERE s.state IS NOT NULL;
COMMENT ON VIEW cron.job_status IS 'how each job is doing, and why if it is not running';
COMMENT ON COLUMN cron.job_status.recent IS
    'the last 16 outcomes, oldest first: + succeeded, x failed, t timed out, c cancelled, i interrupted, m missed, s skipped';
COMMENT ON COLUMN cron.job_status.problem IS 'why the job is overdue or cannot run';
COMMENT ON COLUMN cron.job_status.overdue IS 'how long ago a run should have started';
GRANT SELECT ON cron.job_status TO PUBLIC;

CREATE FUNCTION cron.health(OUT "check" text, OUT ok boolean, OUT detail text, OUT hint text)
    RETURNS SETOF record LANGUAGE c ROWS 11 AS 'MODULE_PATHNAME', 'cron_health';
COMMENT ON FUNCTION cron.health IS 'whether this database''s jobs can run, and what to do if not';

CREATE FUNCTION cron.forecast(since timestamptz DEFAULT now(), until timestamptz DEFAULT NULL)
    RETURNS TABLE (job_name text, user_name name, fire_at timestamptz)
    LANGUAGE c AS 'MODULE_PATHNAME', 'cron_forecast';
COMMENT ON FUNCTION cron.forecast IS
    'the coming fires of all enabled jobs, in order; until is a day after since by default';

CREATE FUNCTION cron.timeline(
    since timestamptz DEFAULT now() - interval '1 hour', until timestamptz DEFAULT NULL,
    width integer DEFAULT 60)
    RETURNS TABLE (job_name text, user_name name, timeline text)
    LANGUAGE c AS 'MODULE_PATHNAME', 'cron_timeline';
COMMENT ON FUNCTION cron.timeline IS 'each job''s runs drawn over time, under a row of times';

CREATE FUNCTION cron.metrics(per_job boolean DEFAULT true) RETURNS text
    LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'cron_metrics';
COMMENT ON FUNCTION cron.metrics IS 'health and job status in Prometheus''s text format';
