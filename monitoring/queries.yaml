# Custom queries for prometheus-postgres-exporter: --extend.query-path=queries.yaml
# They give the same metrics as cron.metrics(). docs/monitoring.md has the set-up.

pg_cron_health:
  query: |
    SELECT current_database() AS datname, "check", ok::int AS ok FROM cron.health()
  metrics:
    - datname: {usage: LABEL}
    - check: {usage: LABEL}
    - ok: {usage: GAUGE, description: "1 if that check of cron.health() passes"}

# Ten series a job. With many thousands of jobs, add a WHERE clause.
pg_cron_job:
  query: |
    SELECT current_database() AS datname, job_id, job_name, user_name,
           enabled::int AS enabled,
           (state = 'running')::int AS running,
           (problem IS NOT NULL)::int AS problem,
           coalesce(extract(epoch FROM overdue), 0) AS overdue_seconds,
           failures_in_a_row,
           runs AS runs_total,
           failures AS failures_total,
           extract(epoch FROM total_duration) AS duration_seconds_total,
           extract(epoch FROM last_run) AS last_run_timestamp_seconds,
           extract(epoch FROM next_run) AS next_run_timestamp_seconds
    FROM cron.job_status
  metrics:
    - datname: {usage: LABEL}
    - job_id: {usage: LABEL}
    - job_name: {usage: LABEL}
    - user_name: {usage: LABEL}
    - enabled: {usage: GAUGE, description: "1 if the job runs on its schedule"}
    - running: {usage: GAUGE, description: "1 if a run is under way"}
    - problem: {usage: GAUGE, description: "1 if cron.job_status gives a problem"}
    - overdue_seconds: {usage: GAUGE, description: "How long ago a run should have started"}
    - failures_in_a_row: {usage: GAUGE, description: "Failed runs since the last success"}
    - runs_total: {usage: COUNTER, description: "Finished runs"}
    - failures_total: {usage: COUNTER, description: "Runs that failed, timed out or were interrupted"}
    - duration_seconds_total: {usage: COUNTER, description: "Time taken by finished runs"}
    - last_run_timestamp_seconds: {usage: GAUGE, description: "When the last finished run started"}
    - next_run_timestamp_seconds: {usage: GAUGE, description: "The next fire"}
