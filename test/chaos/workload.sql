-- One database's jobs, and the evidence that they leave for audit.sql. The session has set
-- chaos.seed, and chaos.halts where pause may cancel runs.

CREATE EXTENSION pg_cron_cpp;
GRANT USAGE ON SCHEMA cron TO PUBLIC;
SELECT setseed(current_setting('chaos.seed')::bigint % 1000003 / 1000003.0);

CREATE TABLE effect (
    run_id bigint, attempt integer, step integer, job_name text, role name,
    scheduled_at timestamptz, inputs jsonb, arguments jsonb);
CREATE TABLE request (run_id bigint PRIMARY KEY, arguments jsonb);
CREATE TABLE pause (since timestamptz, until timestamptz);
CREATE TABLE scrap ();
GRANT INSERT ON effect TO PUBLIC;

CREATE TABLE plan (
    job_name text PRIMARY KEY,
    kind text,
    role name,
    steps integer,     -- effects of a successful attempt
    is_atomic boolean, -- they commit together
    period interval,   -- of a job all of whose fires can be counted
    may_be_stopped boolean);
CREATE TABLE link (job_name text, parent text, on_outcome text);

CREATE FUNCTION work(step integer) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO effect
    SELECT run_id, attempt, step, job_name, current_user, scheduled_at, nullif(inputs, '{}'), arguments
    FROM cron.current_run();
END $$;

-- The same for the same attempt.
CREATE FUNCTION is_one_in(n integer) RETURNS boolean LANGUAGE sql
RETURN (SELECT hashint8(run_id * 16 + attempt) % n = 0 FROM cron.current_run());

CREATE FUNCTION fail_one_in(n integer) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF is_one_in(n) THEN RAISE 'bad luck'; END IF;
END $$;

-- An effect that no rollback or crash takes back.
CREATE FUNCTION log_start() RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    run record := cron.current_run();
BEGIN
    RAISE LOG 'started in %: {%,%}', current_database(), run.run_id, run.attempt;
END $$;

CREATE PROCEDURE commit_twice() LANGUAGE plpgsql AS $$
BEGIN
    PERFORM work(1);
    COMMIT;
    PERFORM pg_sleep(0.02), fail_one_in(6), work(2);
END $$;

CREATE TABLE kind (kind text, steps integer, is_atomic boolean, action text);
INSERT INTO kind VALUES
    ('bulk',       1, true,  'SELECT work(1)'),
    ('plain',      2, true,  'SELECT work(1); SELECT work(2)'),
    ('reader',     0, true,  'SELECT run_id, attempt FROM cron.current_run()'),
    ('flaky',      2, true,  'SELECT work(1); SELECT fail_one_in(3); SELECT work(2)'),
    ('doomed',     1, true,  'SELECT work(1); SELECT fail_one_in(1)'),
    ('slow',       2, true,  'SELECT work(1); SELECT pg_sleep(0.03); SELECT work(2)'),
    ('hanging',    1, true,  'SELECT work(1); SELECT pg_sleep(600) WHERE is_one_in(4)'),
    ('once',       1, true,  'SELECT log_start(); SELECT pg_sleep(0.02); SELECT work(1)'),
    ('procedure',  2, false, 'CALL commit_twice()'),
    ('autocommit', 2, false, 'SELECT work(1); SELECT pg_sleep(0.01), fail_one_in(6); SELECT work(2)'),
    ('blocks',     2, false, 'BEGIN; SELECT work(1); COMMIT; BEGIN; SELECT work(2); COMMIT'),
    ('vacuum',     2, false, 'SELECT work(1); VACUUM scrap; SELECT work(2)');

CREATE FUNCTION pick(VARIADIC choices anyarray) RETURNS anyelement LANGUAGE sql
AS 'SELECT choices[1 + floor(random() * cardinality(choices))::integer]';

-- Options that are not given are drawn at random. last_run makes start_date the first fire.
CREATE PROCEDURE add_job(
    name text, kind text, period interval DEFAULT NULL, schedule text DEFAULT '',
    role name DEFAULT pick('ann'::name, 'bob', 'cyd'),
    on_overlap text DEFAULT pick('queue'::text, 'skip', 'allow', 'replace'),
    concurrency_group text DEFAULT pick(NULL::text, NULL, 'shared'),
    max_runs integer DEFAULT NULL, max_failures integer DEFAULT NULL,
    may_be_stopped boolean DEFAULT random() < 0.3)
LANGUAGE plpgsql AS $$
DECLARE
    how kind := (SELECT k FROM kind k WHERE k.kind = add_job.kind);
    start timestamptz := date_trunc('second', now());
BEGIN
    schedule := coalesce('@every ' || (extract(epoch FROM period) * 1000)::integer || 'ms', schedule);
    INSERT INTO plan VALUES (name, kind, role, how.steps, how.is_atomic, period, may_be_stopped);
    CALL cron.create_job(
        name, how.action, start, schedule, enabled => schedule <> '', auto_drop => false,
        user_name => role, last_run => CASE WHEN period IS NOT NULL THEN start - interval '1s' END,
        on_missed => pick('run_once'::text, 'run_all', 'skip'), missed_tolerance => '100ms',
        on_overlap => on_overlap, timeout => CASE kind WHEN 'hanging' THEN interval '40ms' END,
        max_retries => pick(0, 0, 1, 2), retry_delay => '20ms', rerun_interrupted => kind <> 'once',
        max_failures => max_failures, max_runs => max_runs,
        jitter => pick(interval '0', '0', '80ms'),
        priority => CASE kind WHEN 'bulk' THEN -1 ELSE pick(0, 0, 1) END,
        concurrency_group => concurrency_group, autocommit => kind = 'autocommit',
        fresh_session => kind = 'plain' AND random() < 0.25,
        notify_channel => CASE WHEN kind <> 'bulk' THEN pick(NULL::text, NULL, 'events') END);
END $$;

DO $$
DECLARE
    each record;
BEGIN
    FOR each IN SELECT kind, copy FROM kind, generate_series(1, 2) copy
                WHERE kind NOT IN ('bulk', 'doomed') LOOP
        CALL add_job(each.kind || each.copy, each.kind, pick(interval '300ms', '500ms', '700ms'));
    END LOOP;
    FOR each IN SELECT unnest('{ann,bob,cyd}'::name[]) AS role LOOP
        CALL add_job('bulk_' || each.role, 'bulk', role => each.role, on_overlap => 'allow',
                     concurrency_group => NULL, may_be_stopped => false);
    END LOOP;
    CALL add_job('limited', 'plain', '200ms', max_runs => 12);
    CALL add_job('doomed', 'doomed', schedule => '@every 200ms', on_overlap => 'skip',
                 max_failures => 3, may_be_stopped => false);
    CALL add_job('delayed', 'slow', schedule => '@delay 200ms');
    CALL add_job('toggled', 'flaky', schedule => '@every 200ms', may_be_stopped => true);

    CALL add_job('load', 'flaky', '500ms', role => 'ann', on_overlap => 'queue');
    INSERT INTO link VALUES ('left', 'load', 'succeeded'), ('right', 'load', 'succeeded'),
                            ('alert', 'load', 'failed'), ('publish', 'left', 'succeeded'),
                            ('publish', 'right', 'succeeded'), ('excuse', 'publish', 'skipped'),
                            ('sweep', 'publish', 'any');
    FOR each IN SELECT DISTINCT job_name FROM link ORDER BY 1 LOOP
        CALL add_job(each.job_name, pick('plain'::text, 'flaky', 'procedure'), role => 'ann',
                     concurrency_group => NULL);
    END LOOP;
    FOR each IN SELECT * FROM link LOOP
        CALL cron.add_dependency(each.job_name, each.parent, each.on_outcome, 'ann');
    END LOOP;
END $$;

CREATE FUNCTION request_run(job plan) RETURNS bigint LANGUAGE sql
BEGIN ATOMIC
    INSERT INTO request
    SELECT cron.start_job(job.job_name, job.role, arguments), arguments
    FROM jsonb_build_object('asked_at', clock_timestamp()) arguments
    RETURNING run_id;
END;

-- Keeps about that many bulk runs waiting.
CREATE FUNCTION top_up(wanted integer) RETURNS bigint LANGUAGE sql
RETURN (SELECT count(request_run(plan))
        FROM plan, generate_series(1, (wanted - (SELECT count(*) FROM cron.store_queue
                                                 WHERE job_name LIKE 'bulk%')) / 3)
        WHERE kind = 'bulk');

CREATE PROCEDURE begin_pause(may_halt boolean) LANGUAGE plpgsql AS $$
BEGIN
    CALL cron.pause(stop_running => may_halt AND current_setting('chaos.halts')::boolean);
    COMMIT;
    INSERT INTO pause VALUES (clock_timestamp(), NULL);
END $$;

CREATE PROCEDURE end_pause() LANGUAGE plpgsql AS $$
BEGIN
    UPDATE pause SET until = clock_timestamp() WHERE until IS NULL;
    CALL cron.resume();
END $$;

-- What users do meanwhile.
CREATE PROCEDURE meddle(seed double precision) LANGUAGE plpgsql AS $$
DECLARE
    job plan;
    deed text;
BEGIN
    PERFORM setseed(seed);
    deed := pick('stop'::text, 'stop', 'request', 'request', 'retract', 'toggle', 'update', 'pause');
    SELECT * INTO job FROM plan
    WHERE CASE deed WHEN 'stop' THEN may_be_stopped WHEN 'toggle' THEN job_name = 'toggled'
                    ELSE kind <> 'doomed' END
    ORDER BY random() LIMIT 1;
    IF EXISTS (SELECT FROM pause WHERE until IS NULL) AND random() < 0.6 THEN
        CALL end_pause();
    ELSIF deed = 'pause' THEN
        CALL begin_pause(random() < 0.3);
    ELSIF deed = 'stop' THEN
        CALL cron.stop_job(job.job_name, random() < 0.3, job.role);
    ELSIF deed = 'toggle' THEN
        CALL cron.update_job(job.job_name, user_name => job.role, enabled => random() < 0.6);
    ELSIF deed = 'update' THEN
        CALL cron.update_job(job.job_name, user_name => job.role, comments => seed::text);
    ELSE
        PERFORM request_run(job) FROM generate_series(1, 3);
        IF deed = 'retract' THEN ROLLBACK; END IF;
    END IF;
END $$;

-- Gives every schedule an end. The pause keeps later fires from being claimed before that commits.
CREATE PROCEDURE wind_down() LANGUAGE plpgsql AS $$
DECLARE
    job record;
BEGIN
    CALL begin_pause(false);
    FOR job IN SELECT * FROM cron.job_definition WHERE repeat_interval <> '' LOOP
        CALL cron.update_job(job.job_name, user_name => job.user_name, end_date => clock_timestamp());
    END LOOP;
    CALL end_pause();
END $$;
