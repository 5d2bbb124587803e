-- Two databases, with a job that fails, one that is overdue, and one with an awkward name.
CREATE ROLE prometheus LOGIN IN ROLE pg_monitor;
CREATE EXTENSION pg_cron_cpp;
GRANT USAGE ON SCHEMA cron TO prometheus;
CREATE DATABASE shop;

CALL cron.create_job(E'a "b" \\n\nc', 'SELECT 1', '2100-01-01', '@daily', enabled => true);
CALL cron.run_job(E'a "b" \\n\nc', wait => true);
SELECT cron.schedule('0 0 30 2 *', 'SELECT ''a job without a name''');

\connect shop
CREATE EXTENSION pg_cron_cpp;
GRANT USAGE ON SCHEMA cron TO prometheus;

CALL cron.create_job('failing', 'SELECT 1/0');
SELECT cron.start_job('failing') AS run \gset
SELECT cron.wait_for_run(:run);

-- Its fire of an hour ago waits behind another job of its group.
CALL cron.create_job('slow', 'SELECT pg_sleep(3600)', concurrency_group => 'one');
CALL cron.run_job('slow');
CALL cron.create_job('overdue', 'SELECT 1', now() - interval '1 hour', '@every 1d', enabled => true,
                     last_run => now() - interval '2 hours', concurrency_group => 'one');
