-- Compares history with the schedules and with what the jobs wrote, once all runs are over. The
-- session has the temporary tables "told" and "logged_start". The result is the rules broken.

CREATE TEMPORARY TABLE job AS
SELECT * FROM plan JOIN cron.job_definition USING (job_name);

CREATE TEMPORARY TABLE attempt AS
SELECT r.*, coalesce(e.effects, 0) AS effects,
       attempt = max(attempt) OVER run AS is_last,
       count(*) OVER run AS attempts,
       count(*) FILTER (WHERE status = 'interrupted') OVER run AS interruptions,
       count(e.effects) OVER run AS attempts_with_effects,
       lag(status) OVER (run ORDER BY attempt) AS previous_status,
       lag(finished_at) OVER (run ORDER BY attempt) AS previous_end
FROM cron.job_run r
LEFT JOIN (SELECT run_id, attempt, count(*) AS effects FROM effect GROUP BY 1, 2) e
    USING (run_id, attempt)
WINDOW run AS (PARTITION BY run_id);
CREATE INDEX ON attempt (flow_id, job_name);
ANALYZE job, attempt, effect, request, told, logged_start;

CREATE TEMPORARY VIEW detail AS
SELECT a.*, kind, steps, is_atomic, max_retries, retry_delay, rerun_interrupted, on_overlap,
       concurrency_group, period, start_date, end_date,
       may_be_stopped OR on_overlap = 'replace' OR current_setting('chaos.halts')::boolean
           AS may_be_cancelled
FROM attempt a JOIN job USING (job_name);

CREATE TEMPORARY TABLE breach (rule text, cases bigint, example text);

CREATE FUNCTION pg_temp.rule(rule text, counterexamples text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('INSERT INTO breach SELECT $1, count(*), min(to_jsonb(c)::text) FROM (%s) c '
                   'HAVING count(*) > 0', counterexamples) USING rule;
END $$;

SELECT pg_temp.rule(rule, counterexamples) FROM (VALUES

-- Fires and requests
('every fire is accounted for', $$
    SELECT * FROM (
        SELECT job_name, max_runs, sum(fires) AS recorded,
               floor(extract(epoch FROM end_date - start_date) / extract(epoch FROM period)) + 1 AS due,
               count(*) FILTER (WHERE status NOT IN ('missed', 'skipped')) AS runs
        FROM job LEFT JOIN (SELECT * FROM attempt WHERE triggered_by = 'schedule' AND attempt = 1) a
            USING (job_name)
        WHERE period IS NOT NULL GROUP BY job_name, max_runs, end_date, start_date, period) tally
    WHERE runs > max_runs OR (recorded IS DISTINCT FROM due AND runs IS DISTINCT FROM max_runs) $$),
('no fire is recorded twice', $$
    SELECT job_name, scheduled_at, array_agg(run_id) FROM attempt
    WHERE triggered_by = 'schedule' AND attempt = 1 GROUP BY 1, 2 HAVING count(*) > 1 $$),
('scheduled runs are for fires of the schedule', $$
    SELECT * FROM detail WHERE triggered_by = 'schedule' AND period IS NOT NULL
    AND (scheduled_at NOT BETWEEN start_date AND end_date
         OR extract(epoch FROM scheduled_at - start_date) % extract(epoch FROM period) <> 0) $$),
('committed requests, and no others, get a run', $$
    SELECT * FROM request r
    FULL JOIN (SELECT run_id, status FROM attempt WHERE triggered_by = 'manual' AND is_last) a
        ON a.run_id = r.run_id
    WHERE r.run_id IS NULL OR a.run_id IS NULL OR status IN ('missed', 'skipped') $$),
('what a waiter was told stays true', $$
    SELECT * FROM told EXCEPT SELECT run_id, status FROM attempt WHERE is_last $$),

-- Effects
('no effect is doubled', $$
    SELECT run_id, step, count(*) FROM effect JOIN job USING (job_name)
    GROUP BY run_id, step, is_atomic, CASE WHEN NOT is_atomic THEN attempt END
    HAVING count(*) > 1 $$),
('a success has all its effects', $$
    SELECT * FROM detail WHERE status = 'succeeded' AND effects <> steps $$),
('any other end has not committed its last transaction', $$
    SELECT * FROM detail
    WHERE status <> 'succeeded' AND effects > CASE WHEN is_atomic THEN 0 ELSE steps - 1 END $$),
('every effect is in history, under its job and its role', $$
    SELECT run_id, attempt, job_name, role, scheduled_at FROM effect
    EXCEPT SELECT run_id, attempt, job_name, role, scheduled_at FROM attempt JOIN job USING (job_name)
           WHERE attempt.user_name = role $$),
('each attempt has its request''s arguments', $$
    SELECT * FROM effect e LEFT JOIN request r USING (run_id)
    WHERE e.arguments IS DISTINCT FROM r.arguments AND e.inputs IS NULL $$),
('a result is its own attempt''s', $$
    SELECT * FROM detail WHERE kind = 'reader' AND status = 'succeeded'
    AND result IS DISTINCT FROM jsonb_build_object('run_id', run_id, 'attempt', attempt) $$),

-- Attempts
('attempts are numbered from one, and follow failures only', $$
    SELECT * FROM attempt WHERE (is_last AND attempt <> attempts)
    OR previous_status NOT IN ('failed', 'timed_out', 'interrupted') $$),
('partly committed work is repeated only by retries', $$
    SELECT * FROM detail WHERE attempts_with_effects > 1 + max_retries $$),
('a run gets no more attempts than it is due', $$
    SELECT * FROM detail WHERE attempts > 1 + max_retries
        + CASE WHEN rerun_interrupted THEN least(interruptions, 2) ELSE 0 END $$),
('a run that ends in failure has had its retries and reruns', $$
    SELECT * FROM detail
    WHERE is_last AND status IN ('failed', 'timed_out', 'interrupted') AND NOT may_be_cancelled
    AND (attempts <= max_retries
         OR (status = 'interrupted' AND is_atomic AND rerun_interrupted AND interruptions < 2)) $$),
('without rerun_interrupted an attempt starts once, and is recorded', $$
    SELECT * FROM logged_start
    EXCEPT ALL SELECT run_id, attempt FROM attempt WHERE started_at IS NOT NULL $$),
('runs end only in ways that their jobs explain', $$
    SELECT * FROM detail WHERE NOT CASE status
        WHEN 'failed' THEN sqlstate = 'P0001'
        WHEN 'timed_out' THEN kind = 'hanging'
        WHEN 'cancelled' THEN may_be_cancelled
        ELSE status NOT IN ('queued', 'running') END $$),
('max_failures ends a job at its limit', $$
    SELECT count(*) FROM attempt
    WHERE job_name = 'doomed' AND is_last AND status IN ('failed', 'interrupted')
    HAVING count(*) > 3 $$),

-- Timing
('nothing starts early', $$
    SELECT * FROM detail WHERE started_at < scheduled_at
    OR (previous_status <> 'interrupted' AND started_at < previous_end + retry_delay) $$),
('a delay counts from the end of the last run', $$
    SELECT * FROM (SELECT *, lag(finished_at) OVER (ORDER BY run_id) AS rested FROM attempt
                   WHERE job_name = 'delayed' AND triggered_by = 'schedule' AND is_last
                   AND status NOT IN ('missed', 'skipped')) runs
    WHERE scheduled_at < rested + interval '200ms' $$),
('a pause holds the fires that come during it', $$
    SELECT * FROM attempt, pause
    WHERE triggered_by = 'schedule' AND scheduled_at > since AND started_at < until $$),
-- The end of an attempt that a crash cut short is not known.
('exclusive jobs and groups run one at a time', $$
    SELECT * FROM (
        SELECT turn, run_id, attempt, started_at,
               lag(finished_at) OVER (PARTITION BY turn ORDER BY started_at) AS free_at
        FROM detail, LATERAL (VALUES (CASE WHEN on_overlap <> 'allow' THEN job_name END),
                                     (user_name || '/' || concurrency_group)) turns (turn)
        WHERE turn IS NOT NULL AND pid IS NOT NULL) runs
    WHERE started_at < free_at $$),

-- Flows
('a dependent has one turn after each run of its parent', $$
    SELECT p.flow_id, l.job_name, l.parent, count(c.run_id)
    FROM link l JOIN attempt p ON p.job_name = l.parent AND p.is_last
    LEFT JOIN attempt c ON c.flow_id = p.flow_id AND c.job_name = l.job_name AND c.is_last
    WHERE p.triggered_by = 'dependency' OR p.status NOT IN ('missed', 'skipped')
    GROUP BY 1, 2, 3 HAVING count(c.run_id) <> 1 $$),
('a dependent runs after its parents, if and only if its conditions hold', $$
    SELECT * FROM (
        SELECT c.run_id, c.job_name, c.status, c.message, c.started_at,
               max(p.finished_at) AS parents_done,
               bool_and(p.run_id IS NOT NULL AND CASE on_outcome
                   WHEN 'any' THEN true
                   WHEN 'failed' THEN p.status NOT IN ('succeeded', 'skipped')
                   ELSE p.status = on_outcome END) AS holds
        FROM attempt c JOIN link l USING (job_name)
        LEFT JOIN attempt p ON p.flow_id = c.flow_id AND p.job_name = l.parent AND p.is_last
        WHERE c.triggered_by = 'dependency' AND c.attempt = 1 GROUP BY 1, 2, 3, 4, 5) turns
    WHERE started_at < parents_done OR CASE WHEN holds
        THEN status = 'skipped' AND NOT current_setting('chaos.halts')::boolean
        ELSE status <> 'skipped' END $$),
('a dependent sees how its parents ended', $$
    SELECT e.* FROM effect e JOIN attempt c USING (run_id, attempt)
    JOIN link l ON l.job_name = c.job_name
    JOIN attempt p ON p.flow_id = c.flow_id AND p.job_name = l.parent AND p.is_last
    WHERE e.inputs -> l.parent ->> 'status' IS DISTINCT FROM p.status $$),

-- Bookkeeping
('a job''s counters agree with its history', $$
    SELECT job_id, history_rows, count(*) AS all_rows,
           count(*) FILTER (WHERE is_last AND started_at IS NOT NULL) AS began, runs,
           count(*) FILTER (WHERE is_last AND status IN ('failed', 'timed_out', 'interrupted'))
               AS failed, failures
    FROM cron.store_state JOIN attempt USING (job_id) GROUP BY job_id, history_rows, runs, failures
    HAVING history_rows <> count(*)
    OR failures <> count(*) FILTER (WHERE is_last AND status IN ('failed', 'timed_out', 'interrupted'))
    OR runs <> count(*) FILTER (WHERE is_last AND (started_at IS NOT NULL OR status = 'failed')) $$),
('nothing is left behind', $$
    SELECT 'mark', run_id FROM cron.store_mark
    UNION ALL SELECT 'arrival', flow_id FROM cron.store_arrival $$)

) rules (rule, counterexamples);

SELECT format('%s: broken %s times in %s, as by %s', rule, cases, current_database(), example)
FROM breach;
