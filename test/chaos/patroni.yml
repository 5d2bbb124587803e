# What the nodes of patroni_test.cpp share. Names, ports, paths and passwords come from the
# environment.
scope: cron
watchdog:
  mode: 'off'
bootstrap:
  dcs:
    ttl: 20
    loop_wait: 2
    retry_timeout: 9
    synchronous_mode: true
    synchronous_mode_strict: true
    postgresql:
      use_pg_rewind: true
      parameters:
        wal_keep_size: 1GB
  initdb: [no-locale, no-sync, encoding: UTF8]
postgresql:
  basebackup:
    checkpoint: fast
  pg_hba:
    - host all all 127.0.0.1/32 scram-sha-256
    - host replication all 127.0.0.1/32 scram-sha-256
  parameters:
    shared_preload_libraries: pg_cron_cpp
    cron.history_max_runs: 0
    unix_socket_directories: ''
    fsync: 'off'
    log_line_prefix: '%m [%p] %b: '
    log_min_error_statement: panic
    log_error_verbosity: terse
