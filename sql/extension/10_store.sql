-- The library reads and writes these tables by column position (src/catalog/rows.hpp) and finds
-- their indexes by name. There are no foreign keys, and no row that the scheduler waits for.
-- Vacuum does not truncate those that churn, as its lock would hold up runs.

CREATE SEQUENCE cron.jobid_seq;
CREATE SEQUENCE cron.runid_seq;
COMMENT ON SEQUENCE cron.jobid_seq IS 'internal: job ids';
COMMENT ON SEQUENCE cron.runid_seq IS 'internal: run ids';

CREATE TABLE cron.store_job (
    job_id            bigint PRIMARY KEY,
    owner             cron.owner NOT NULL,
    job_name          text COLLATE "C",
    job_action        text NOT NULL,
    start_date        timestamptz,
    repeat_interval   text NOT NULL,
    end_date          timestamptz,
    enabled           boolean NOT NULL,
    auto_drop         boolean NOT NULL,
    comments          text NOT NULL,
    time_zone         text,
    on_missed         text NOT NULL,
    missed_tolerance  interval NOT NULL,
    last_run          timestamptz,
    on_overlap        text NOT NULL,
    timeout           interval,
    max_retries       integer NOT NULL,
    retry_delay       interval NOT NULL,
    rerun_interrupted boolean NOT NULL,
    max_failures      integer,
    max_runs          integer,
    jitter            interval NOT NULL,
    priority          integer NOT NULL,
    concurrency_group text,
    autocommit        boolean NOT NULL,
    fresh_session     boolean NOT NULL,
    arguments         jsonb,
    notify_channel    text,
    server            name,
    from_pg_cron      boolean NOT NULL,
    database          name,
    start_given       boolean NOT NULL,
    defined_at        timestamptz NOT NULL,
    planned_at        timestamptz NOT NULL,
    last_disabled     bigint NOT NULL,
    replicated        boolean NOT NULL,
    problem           text,
    CONSTRAINT store_job_name UNIQUE (job_name, owner)
) WITH (vacuum_truncate = off);
-- For cron.job, whose jobname has the database's collation, as in pg_cron.
CREATE INDEX store_job_jobname ON cron.store_job USING hash (job_name COLLATE "default");
COMMENT ON TABLE cron.store_job IS 'internal: job definitions; see cron.job_definition';

CREATE TABLE cron.store_state (
    job_id            bigint PRIMARY KEY,
    due_at            timestamptz,
    handled_until     timestamptz NOT NULL,
    next_fire         timestamptz,
    extra_fire        timestamptz,
    last_fire         timestamptz,
    caught_up_from    timestamptz,
    scheduled_runs    bigint NOT NULL,
    defined_at        timestamptz NOT NULL,
    planned_at        timestamptz NOT NULL,
    anchor            timestamptz,
    last_boot         bigint,
    history_rows      bigint NOT NULL,
    runs              bigint NOT NULL,
    failures          bigint NOT NULL,
    total_duration    interval NOT NULL,
    last_started      timestamptz,
    failures_in_a_row integer NOT NULL,
    last_status       text,
    recent            text NOT NULL
) WITH (fillfactor = 50, vacuum_truncate = off);
CREATE INDEX store_state_due ON cron.store_state (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX store_state_startup ON cron.store_state (job_id) WHERE last_boot IS NOT NULL;
COMMENT ON TABLE cron.store_state IS 'internal: each job''s next fire and counters; see cron.job_status';

CREATE TABLE cron.store_queue (
    run_id        bigint PRIMARY KEY,
    job_id        bigint NOT NULL,
    flow_id       bigint NOT NULL,
    scheduled_at  timestamptz NOT NULL,
    not_before    timestamptz,
    boot          bigint NOT NULL,
    place         bigint NOT NULL,
    owner         cron.owner NOT NULL,
    attempt       integer NOT NULL,
    retries       integer NOT NULL,
    interruptions integer NOT NULL,
    triggered_by  text NOT NULL,
    job_name      text COLLATE "C",
    arguments     jsonb
) WITH (vacuum_truncate = off);
CREATE INDEX store_queue_job ON cron.store_queue (job_id, place);
COMMENT ON TABLE cron.store_queue IS 'internal: unfinished runs; see cron.job_run';

CREATE TABLE cron.store_mark (
    run_id     bigint,
    started_at timestamptz NOT NULL,
    attempt    integer,
    partial    boolean,
    PRIMARY KEY (run_id, attempt, partial)
) WITH (vacuum_truncate = off);
COMMENT ON TABLE cron.store_mark IS
    'internal: unfinished attempts that have started, or have committed part of their work';

-- The primary key is the fence: a second commit of one attempt fails, and takes its effects along.
CREATE TABLE cron.store_history (
    run_id       bigint,
    job_id       bigint NOT NULL,
    flow_id      bigint NOT NULL,
    owner        cron.owner NOT NULL,
    fires        bigint NOT NULL,
    scheduled_at timestamptz NOT NULL,
    started_at   timestamptz,
    finished_at  timestamptz NOT NULL,
    attempt      integer,
    pid          integer,
    status       text NOT NULL,
    triggered_by text NOT NULL,
    job_name     text COLLATE "C",
    sqlstate     text,
    message      text,
    result       jsonb,
    database     name,
    command      text,
    PRIMARY KEY (run_id, attempt)
) WITH (vacuum_truncate = off);
CREATE INDEX store_history_job ON cron.store_history (job_id, run_id, attempt);
CREATE INDEX store_history_name ON cron.store_history (job_name);
COMMENT ON TABLE cron.store_history IS 'internal: finished attempts; see cron.job_run';

CREATE TABLE cron.store_request (
    transaction bigint,
    made_at     timestamptz NOT NULL,
    boot        bigint NOT NULL,
    up_to       bigint NOT NULL,
    spared      bigint NOT NULL,
    part        integer,
    kind        integer NOT NULL,
    ids         bigint[] NOT NULL,
    PRIMARY KEY (transaction, part)
) WITH (vacuum_truncate = off);
COMMENT ON TABLE cron.store_request IS 'internal: what committed calls ask of the scheduler';

CREATE TABLE cron.store_dependency (
    job_id     bigint,
    parent_id  bigint,
    on_outcome text NOT NULL,
    PRIMARY KEY (job_id, parent_id)
) WITH (vacuum_truncate = off);
CREATE INDEX store_dependency_parent ON cron.store_dependency (parent_id);
COMMENT ON TABLE cron.store_dependency IS 'internal: dependencies; see cron.job_dependency';

CREATE TABLE cron.store_arrival (
    flow_id     bigint,
    job_id      bigint,
    parent_id   bigint,
    holds       boolean NOT NULL,
    status      text NOT NULL,
    parent_name text NOT NULL,
    result      jsonb,
    PRIMARY KEY (flow_id, job_id, parent_id)
) WITH (vacuum_truncate = off);
COMMENT ON TABLE cron.store_arrival IS 'internal: parents'' outcomes that a dependent has yet to use';

CREATE TABLE cron.store_calendar (
    name       text COLLATE "C",
    owner      cron.owner,
    created_at timestamptz NOT NULL,
    dates      date[] NOT NULL,
    PRIMARY KEY (name, owner)
);
COMMENT ON TABLE cron.store_calendar IS 'internal: calendars; see cron.calendar';

CREATE TABLE cron.store_calendar_use (
    job_id bigint,
    name   text COLLATE "C",
    PRIMARY KEY (job_id, name)
);
CREATE INDEX store_calendar_use_name ON cron.store_calendar_use (name);
COMMENT ON TABLE cron.store_calendar_use IS 'internal: the calendars that each job''s schedule names';

CREATE TABLE cron.store_pause (
    paused boolean PRIMARY KEY,
    since  timestamptz NOT NULL
);
COMMENT ON TABLE cron.store_pause IS 'internal: has a row while this database is paused';

CREATE TABLE cron.store_upkeep (
    only_row          boolean PRIMARY KEY,
    clock             timestamptz NOT NULL,
    sweep_at          timestamptz,
    sweep_from        bigint NOT NULL,
    schedule_settings text NOT NULL,
    history_settings  text NOT NULL
) WITH (vacuum_truncate = off);
COMMENT ON TABLE cron.store_upkeep IS 'internal: what one scheduler leaves for the next';

SELECT pg_extension_config_dump('cron.jobid_seq', '');
SELECT pg_extension_config_dump('cron.runid_seq', '');
SELECT pg_extension_config_dump('cron.store_job', '');
SELECT pg_extension_config_dump('cron.store_state', '');
SELECT pg_extension_config_dump('cron.store_history', '');
SELECT pg_extension_config_dump('cron.store_dependency', '');
SELECT pg_extension_config_dump('cron.store_calendar', '');
SELECT pg_extension_config_dump('cron.store_calendar_use', '');
SELECT pg_extension_config_dump('cron.store_pause', '');

-- pg_write_all_data may write any table, so privileges alone do not protect these.
CREATE FUNCTION cron.guard_store() RETURNS trigger
    LANGUAGE c AS 'MODULE_PATHNAME', 'cron_guard_store';
COMMENT ON FUNCTION cron.guard_store IS
    'internal: lets only superusers write the scheduler''s tables, and holds jobs during a restore';

DO $$
DECLARE
    store regclass;
BEGIN
    FOR store IN SELECT oid FROM pg_class WHERE relnamespace = 'cron'::regnamespace AND relkind = 'r'
    LOOP
        EXECUTE format('CREATE TRIGGER guard BEFORE INSERT OR UPDATE OR DELETE OR TRUNCATE ON %s '
                       'EXECUTE FUNCTION cron.guard_store()', store);
        EXECUTE format('ALTER TABLE %s ENABLE ALWAYS TRIGGER guard', store);
    END LOOP;
END $$;

