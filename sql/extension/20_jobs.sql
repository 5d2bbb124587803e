CREATE PROCEDURE cron.create_job(
    job_name          varchar(128),
    job_action        text,
    start_date        timestamptz DEFAULT NULL,
    repeat_interval   varchar     DEFAULT '',
    end_date          timestamptz DEFAULT NULL,
    enabled           boolean     DEFAULT false,
    auto_drop         boolean     DEFAULT true,
    comments          text        DEFAULT '',
    user_name         name        DEFAULT current_user,
    time_zone         text        DEFAULT NULL,
    on_missed         text        DEFAULT 'run_once',
    missed_tolerance  interval    DEFAULT '1 minute',
    last_run          timestamptz DEFAULT NULL,
    on_overlap        text        DEFAULT 'queue',
    timeout           interval    DEFAULT NULL,
    max_retries       integer     DEFAULT 0,
    retry_delay       interval    DEFAULT '10 seconds',
    rerun_interrupted boolean     DEFAULT true,
    max_failures      integer     DEFAULT NULL,
    max_runs          integer     DEFAULT NULL,
    jitter            interval    DEFAULT '0',
    priority          integer     DEFAULT 0,
    concurrency_group text        DEFAULT NULL,
    autocommit        boolean     DEFAULT false,
    fresh_session     boolean     DEFAULT false,
    arguments         jsonb       DEFAULT NULL,
    notify_channel    text        DEFAULT NULL,
    server            name        DEFAULT NULL,
    replace           boolean     DEFAULT false)
    LANGUAGE c AS 'MODULE_PATHNAME', 'cron_create_job';
COMMENT ON PROCEDURE cron.create_job IS 'define a job: SQL to run on a schedule or on request';

CREATE PROCEDURE cron.update_job(
    job_name          varchar(128),
    job_action        text        DEFAULT NULL,
    start_date        timestamptz DEFAULT NULL,
    repeat_interval   varchar     DEFAULT NULL,
    end_date          timestamptz DEFAULT NULL,
    enabled           boolean     DEFAULT NULL,
    auto_drop         boolean     DEFAULT NULL,
    comments          text        DEFAULT NULL,
    user_name         name        DEFAULT current_user,
    time_zone         text        DEFAULT NULL,
    on_missed         text        DEFAULT NULL,
    missed_tolerance  interval    DEFAULT NULL,
    last_run          timestamptz DEFAULT NULL,
    on_overlap        text        DEFAULT NULL,
    timeout           interval    DEFAULT NULL,
    max_retries       integer     DEFAULT NULL,
    retry_delay       interval    DEFAULT NULL,
    rerun_interrupted boolean     DEFAULT NULL,
    max_failures      integer     DEFAULT NULL,
    max_runs          integer     DEFAULT NULL,
    jitter            interval    DEFAULT NULL,
    priority          integer     DEFAULT NULL,
    concurrency_group text        DEFAULT NULL,
    autocommit        boolean     DEFAULT NULL,
    fresh_session     boolean     DEFAULT NULL,
    arguments         jsonb       DEFAULT NULL,
    notify_channel    text        DEFAULT NULL,
    server            name        DEFAULT NULL,
    reset             text[]      DEFAULT '{}')
    LANGUAGE c AS 'MODULE_PATHNAME', 'cron_update_job';
COMMENT ON PROCEDURE cron.update_job IS
    'change the options that are given, and put those named in reset back to their defaults';

CREATE PROCEDURE cron.enable_job(job_name varchar(128), user_name name DEFAULT current_user)
    LANGUAGE c AS 'MODULE_PATHNAME', 'cron_enable_job';
COMMENT ON PROCEDURE cron.enable_job IS 'let a job run on its schedule, from now on';

CREATE PROCEDURE cron.disable_job(job_name varchar(128), user_name name DEFAULT current_user)
    LANGUAGE c AS 'MODULE_PATHNAME', 'cron_disable_job';
COMMENT ON PROCEDURE cron.disable_job IS 'stop a job''s scheduled runs and retries from starting';

CREATE PROCEDURE cron.drop_job(
    job_name varchar(128), force boolean DEFAULT false, user_name name DEFAULT current_user,
    if_exists boolean DEFAULT false)
    LANGUAGE c AS 'MODULE_PATHNAME', 'cron_drop_job';
COMMENT ON PROCEDURE cron.drop_job IS 'remove a job and keep its history; force also ends its runs';

CREATE FUNCTION cron.get_job_state(job_name varchar(128), user_name name DEFAULT current_user)
    RETURNS text LANGUAGE c AS 'MODULE_PATHNAME', 'cron_get_job_state';
COMMENT ON FUNCTION cron.get_job_state IS
    'running, succeeded, failed, scheduled, defined or unknown';

CREATE VIEW cron.job_definition WITH (security_barrier) AS
SELECT job_id, job_name, cron.owner_name(owner) AS user_name,
       CASE WHEN cron.may_manage(owner) THEN job_action END AS job_action,
       start_date, repeat_interval, end_date, enabled, auto_drop, comments,
       coalesce(time_zone, current_setting('cron.timezone')) AS time_zone,
       on_missed, missed_tolerance, last_run, on_overlap, timeout, max_retries, retry_delay,
       rerun_interrupted, max_failures, max_runs, jitter, priority, concurrency_group, autocommit,
       fresh_session,
       CASE WHEN cron.may_manage(owner) THEN arguments END AS arguments,
       -- Anyone who knows the channel can listen to results and errors.
       CASE WHEN cron.may_manage(owner) THEN notify_channel END AS notify_channel,
       server, coalesce(database, current_database()) AS database
FROM cron.store_job
WHERE cron.may_watch(owner);
COMMENT ON VIEW cron.job_definition IS 'each job, with all its options';
GRANT SELECT ON cron.job_definition TO PUBLIC;

CREATE TYPE cron.job_record AS (
    job_name varchar, job_action text, start_date timestamptz, repeat_interval varchar,
    end_date timestamptz, enabled boolean, auto_drop boolean, user_name name, comments text);
COMMENT ON TYPE cron.job_record IS 'a row of cron.list_jobs()';

CREATE FUNCTION cron.list_jobs() RETURNS SETOF cron.job_record LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT job_name::varchar COLLATE "default", job_action, start_date, repeat_interval::varchar,
           end_date, enabled, auto_drop, user_name, comments
    FROM cron.job_definition
    ORDER BY job_id;
END;
COMMENT ON FUNCTION cron.list_jobs IS 'the jobs that the caller may see, oldest first';

