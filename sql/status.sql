-- job_status, health(), forecast(), timeline() and metrics(), and who sees what in them.
\pset null '-'
SET timezone = 'UTC';
SET datestyle = 'ISO';
SET client_min_messages = warning;
DROP EXTENSION IF EXISTS pg_cron_cpp CASCADE;
CREATE EXTENSION pg_cron_cpp;
CREATE ROLE regress_cron_keeper LOGIN;
CREATE ROLE regress_cron_stranger LOGIN;
CREATE ROLE regress_cron_monitor IN ROLE pg_monitor;
GRANT USAGE ON SCHEMA cron TO regress_cron_keeper, regress_cron_stranger, regress_cron_monitor;

-- Without jobs.
SELECT (SELECT count(*) FROM cron.job_status) AS jobs, (SELECT count(*) FROM cron.forecast()) AS fires,
       (SELECT count(*) FROM cron.timeline() WHERE job_name IS NOT NULL) AS lines;

SET ROLE regress_cron_keeper;
CALL cron.create_job('daily', 'SELECT 1', '2100-01-01', '30 3 * * *', enabled => true, time_zone => 'Europe/Berlin');
CALL cron.create_job('twice', 'SELECT 1', '2100-01-01', '0 */6 * * *', enabled => true, max_runs => 2);
CALL cron.create_job('ends', 'SELECT 1', '2100-01-01', '@every 10h', '2100-01-01 20:00', enabled => true);
CALL cron.create_job('off', 'SELECT 1', '2100-01-01', '@hourly');
CALL cron.create_job('divide', 'SELECT 1 / (arguments->>0)::int FROM cron.current_run()', arguments => '[1]');
CALL cron.create_job('mend', 'SELECT 1');
CALL cron.add_dependency('mend', 'off', 'failed');
CALL cron.create_job(E'a "b" \\n\nc', 'SELECT 1', '2100-01-01', '@at 2100-01-01 12:00', enabled => true);

-- job_status
SELECT job_name, state, enabled, schedule, description, next_run, runs, recent, problem
FROM cron.job_status ORDER BY job_id;
CALL cron.run_job('divide', wait => true);
SELECT state, last_status, last_error, runs, failures, failures_in_a_row, recent
FROM cron.job_status WHERE job_name = 'divide';
SELECT cron.start_job('divide', arguments => '[0]') AS run \gset
SELECT cron.wait_for_run(:run);
SELECT state, last_status, last_error, runs, failures, failures_in_a_row, recent
FROM cron.job_status WHERE job_name = 'divide';
SELECT last_run = max(started_at) AS last_run, total_duration = sum(finished_at - started_at) AS total,
       avg_duration BETWEEN min(finished_at - started_at) AND max(finished_at - started_at) AS average
FROM cron.job_status JOIN cron.job_run USING (job_id) GROUP BY last_run, total_duration, avg_duration;

-- A change shows at once, and a rollback takes it back.
BEGIN;
CALL cron.enable_job('off');
SELECT state, next_run FROM cron.job_status WHERE job_name = 'off';
ROLLBACK;
SELECT state, next_run FROM cron.job_status WHERE job_name = 'off';

-- health
SELECT "check", ok, hint FROM cron.health();

-- forecast
SELECT * FROM cron.forecast('2100-01-01', '2100-01-03');
SELECT job_name, fire_at FROM cron.forecast('2100-01-01 06:00', '2100-01-01 12:00');
SELECT job_name, fire_at FROM cron.forecast('2100-07-01');
SELECT job_name, fire_at FROM cron.forecast('-infinity', '2100-01-01 01:00');
SELECT job_name, fire_at FROM cron.forecast('9999-12-30', 'infinity');
SELECT count(*) FROM cron.forecast('2100-01-02', '2100-01-01');
SELECT count(*) FROM cron.forecast('infinity');
SELECT * FROM cron.forecast(NULL);

-- timeline
SELECT * FROM cron.timeline('2000-01-01', '2000-01-01 00:01');
SELECT * FROM cron.timeline('2000-01-01', '2000-01-01 04:00');
SELECT * FROM cron.timeline('2000-01-01', '2000-01-05');
SELECT * FROM cron.timeline('2000-01-01', '2001-01-01', width => 30);
SELECT * FROM cron.timeline(now() - interval '9.5 days', now() + interval '0.5 days', 10) OFFSET 1;
SELECT * FROM cron.timeline(now() + interval '1 day');
SELECT * FROM cron.timeline('-infinity');
SELECT * FROM cron.timeline(until => 'infinity');
SELECT * FROM cron.timeline(NULL);
SELECT * FROM cron.timeline(width => 9);
SELECT * FROM cron.timeline(width => 1001);

-- metrics
CREATE TEMP VIEW samples AS
SELECT replace(line, format('datname="%s",', current_database()), '') AS line
FROM string_to_table(cron.metrics(), E'\n') line;
\pset format unaligned
SELECT line FROM samples WHERE line LIKE '# TYPE%';
SELECT line FROM samples WHERE line LIKE '%"divide"%' AND line !~ 'duration|last_run';
SELECT line FROM samples WHERE line LIKE 'pg_cron_job_next_run%';
SELECT count(*) FILTER (WHERE line LIKE 'pg_cron_health_ok{%} 1') = (SELECT count(*) FROM cron.health()) AS health,
       count(*) FILTER (WHERE line LIKE '%pg_cron_job%') AS jobs
FROM string_to_table(cron.metrics(per_job => false), E'\n') line;
\pset format aligned
DROP VIEW samples;

-- Another role sees none of it, not even through the view's function.
SET ROLE regress_cron_stranger;
SELECT (SELECT count(*) FROM cron.job_status) AS jobs,
       (SELECT count(*) FROM cron.forecast('2100-01-01')) AS fires,
       (SELECT count(*) FROM cron.timeline() WHERE job_name IS NOT NULL) AS lines,
       cron.metrics() LIKE '%divide%' AS metrics, (cron.status_of(5)).state;

-- A monitor sees all but the error.
SET ROLE regress_cron_monitor;
SELECT (SELECT count(*) FROM cron.job_status) AS jobs,
       (SELECT count(*) FROM cron.forecast('2100-01-01')) AS fires,
       (SELECT count(*) FROM cron.timeline() WHERE job_name IS NOT NULL) AS lines,
       cron.metrics() LIKE '%divide%' AS metrics;
SELECT state, last_status, last_error, failures FROM cron.job_status WHERE job_name = 'divide';
SELECT status, sqlstate, message, result FROM cron.job_run ORDER BY run_id;

-- Reading all data is not a grant on the schema.
RESET ROLE;
REVOKE USAGE ON SCHEMA cron FROM regress_cron_monitor;
GRANT pg_read_all_data TO regress_cron_monitor;
SET ROLE regress_cron_monitor;
SELECT count(*) FROM cron.job_status;
SELECT * FROM cron.health();
SELECT * FROM cron.forecast();
SELECT * FROM cron.timeline();
SELECT cron.metrics();

RESET ROLE;
DROP EXTENSION pg_cron_cpp;
DROP ROLE regress_cron_keeper, regress_cron_stranger, regress_cron_monitor;
