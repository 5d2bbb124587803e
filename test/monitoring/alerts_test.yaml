# For "promtool test rules": when each alert fires, and when it must not.
rule_files: [../../monitoring/alerts.yaml]
evaluation_interval: 1m

tests:
  - name: a job that keeps failing alerts on the primary only, and a single slip does not
    interval: 1m
    input_series:
      - {series: 'pg_cron_health_ok{instance="a", datname="d", check="standby"}', values: 1+0x20}
      - {series: 'pg_cron_health_ok{instance="b", datname="d", check="standby"}', values: 0+0x20}
      - {series: 'pg_cron_job_failures_in_a_row{instance="a", datname="d", job_name="bad"}', values: 1+0x9 0+0x9}
      - {series: 'pg_cron_job_failures_in_a_row{instance="b", datname="d", job_name="bad"}', values: 1+0x9 0+0x9}
      - {series: 'pg_cron_job_failures_in_a_row{instance="a", datname="d", job_name="slip"}', values: 0 1 0+0x18}
    promql_expr_test:
      - {expr: &firing 'count by (alertname, instance, job_name) (ALERTS{alertstate="firing"})', eval_time: 4m}
      - expr: *firing
        eval_time: 6m
        exp_samples: [{labels: '{alertname="PgCronJobFailing", instance="a", job_name="bad"}', value: 1}]
      - {expr: *firing, eval_time: 11m}

  - name: an overdue job alerts, and a pause alerts once for all its jobs
    interval: 1m
    input_series:
      - {series: 'pg_cron_health_ok{instance="a", datname="d", check="paused"}', values: 1+0x20}
      - {series: 'pg_cron_health_ok{instance="b", datname="d", check="paused"}', values: 0+0x20}
      - {series: 'pg_cron_job_overdue_seconds{instance="a", datname="d", job_name="late"}', values: 0+60x20}
      - {series: 'pg_cron_job_overdue_seconds{instance="b", datname="d", job_name="late"}', values: 0+60x20}
    promql_expr_test:
      - {expr: *firing, eval_time: 5m}
      - expr: *firing
        eval_time: 16m
        exp_samples:
          - {labels: '{alertname="PgCronJobOverdue", instance="a", job_name="late"}', value: 1}
          - {labels: '{alertname="PgCronUnhealthy", instance="b"}', value: 1}

  - name: a scheduler that is down alerts, except on a standby
    interval: 1m
    input_series:
      - {series: 'pg_cron_health_ok{instance="a", datname="d", check="standby"}', values: 1+0x20}
      - {series: 'pg_cron_health_ok{instance="b", datname="d", check="standby"}', values: 0+0x20}
      - {series: 'pg_cron_health_ok{instance="a", datname="d", check="scheduler alive"}', values: 0+0x20}
      - {series: 'pg_cron_health_ok{instance="b", datname="d", check="scheduler alive"}', values: 0+0x20}
    promql_expr_test:
      - {expr: *firing, eval_time: 1m}
      - expr: *firing
        eval_time: 20m
        exp_samples: [{labels: '{alertname="PgCronSchedulerDown", instance="a"}', value: 1}]

  - name: a primary that falls silent alerts
    interval: 1m
    input_series:
      - {series: 'pg_cron_health_ok{instance="a", datname="d", check="standby"}', values: 1+0x5 stale}
      - {series: 'pg_cron_health_ok{instance="b", datname="d", check="standby"}', values: 1+0x20}
    promql_expr_test:
      - {expr: *firing, eval_time: 8m}
      - expr: *firing
        eval_time: 12m
        exp_samples: [{labels: '{alertname="PgCronMetricsMissing", instance="a"}', value: 1}]
