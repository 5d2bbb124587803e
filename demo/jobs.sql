--
-- Alice schedules a roll-up, a nightly vacuum, and a job that fails and is retried.
CALL cron.create_job('rollup', 'CALL refresh_totals()',
                     repeat_interval => '@every 2s', enabled => true);
CALL cron.create_job('vacuum', 'VACUUM ANALYZE orders',
                     repeat_interval => '30 3 * * *', time_zone => 'Europe/Berlin', enabled => true);
CALL cron.create_job('export', 'INSERT INTO warehouse SELECT * FROM totals',
                     repeat_interval => '@every 5s', enabled => true,
                     max_retries => 1, retry_delay => '1 second');
--
-- A workflow: a load, two steps side by side, then one that gets both their results.
BEGIN;
CALL cron.create_job('load', 'CALL take_orders()', repeat_interval => '@every 4s', enabled => true);
CALL cron.create_job('revenue', 'SELECT sum(amount) AS revenue FROM orders');
CALL cron.create_job('volume', 'SELECT count(*) AS orders FROM orders');
CALL cron.create_job('publish', 'INSERT INTO report (figures) SELECT inputs FROM cron.current_run()');
CALL cron.add_dependency('revenue', after_job => 'load');
CALL cron.add_dependency('volume', after_job => 'load');
CALL cron.add_dependency('publish', after_job => 'revenue');
CALL cron.add_dependency('publish', after_job => 'volume');
COMMIT;
--
-- The vacuum need not wait for the night.
CALL cron.run_job('vacuum');
--
-- The runs of the next ten seconds:
