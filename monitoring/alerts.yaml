# Prometheus alert rules for the metrics of queries.yaml or cron.metrics().
# A standby raises none: it runs no jobs, and shows the same failures as its primary.

groups:
  - name: pg_cron_cpp
    rules:
      - alert: PgCronSchedulerDown
        expr: |
          pg_cron_health_ok{check="scheduler alive"} == 0
          unless on (instance, server, datname) pg_cron_health_ok{check="standby"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No job is being started in {{ $labels.datname }}
          description: cron.health() gives the cause.

      - alert: PgCronJobFailing
        expr: |
          pg_cron_job_failures_in_a_row > 0
          unless on (instance, server, datname) pg_cron_health_ok{check="standby"} == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Job {{ $labels.job_name }} of {{ $labels.user_name }} is failing in {{ $labels.datname }}
          description: cron.job_status has the last error, and cron.job_run every attempt.

      # Where all jobs are held up, one alert for the database is enough.
      - alert: PgCronJobOverdue
        expr: |
          pg_cron_job_overdue_seconds > 300
          unless on (instance, server, datname) pg_cron_health_ok{check=~"scheduler alive|paused"} == 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: Job {{ $labels.job_name }} of {{ $labels.user_name }} is overdue in {{ $labels.datname }}
          description: The problem column of cron.job_status says what it is waiting for.

      - alert: PgCronUnhealthy
        expr: |
          pg_cron_health_ok{check=~"worker slots|paused|orphaned jobs|barred jobs|disabled jobs"} == 0
          unless on (instance, server, datname) pg_cron_health_ok{check="standby"} == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The check "{{ $labels.check }}" is failing in {{ $labels.datname }}
          description: cron.health() gives the cause and the remedy.

      - alert: PgCronMetricsMissing
        expr: last_over_time(pg_cron_health_ok{check="standby"}[1h]) == 1 unless pg_cron_health_ok
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The scheduler's metrics from {{ $labels.datname }} have stopped
          description: The server or the exporter is down, or the exporter's queries are failing.
