-- Quick jobs that take a run through each of its paths. One role owns them all, so that the same
-- executors serve from start to finish.

CREATE ROLE ann LOGIN;
GRANT USAGE ON SCHEMA cron TO ann;
CREATE TABLE counter AS SELECT slot, 0 AS hits FROM generate_series(0, 999) slot;
ALTER TABLE counter ADD PRIMARY KEY (slot), OWNER TO ann;
SET ROLE ann;

DO $$
DECLARE
    write text := 'UPDATE counter SET hits = hits + 1
                   WHERE slot = (SELECT run_id % 1000 FROM cron.current_run())';
BEGIN
    CALL cron.create_job('writer', write, on_overlap => 'allow');
    CALL cron.create_job('reader', 'SELECT * FROM cron.current_run()', on_overlap => 'allow',
                         timeout => '1 hour', notify_channel => 'events');
    CALL cron.create_job('script', write || '; SET work_mem = 999; PREPARE p AS SELECT 1',
                         on_overlap => 'allow', autocommit => true, rerun_interrupted => false);
    CALL cron.create_job('failing', 'SELECT 1 / 0', on_overlap => 'allow',
                         max_retries => 1, retry_delay => '1ms');
    CALL cron.create_job('load', write || ' RETURNING hits', on_overlap => 'allow');
    CALL cron.create_job('publish', 'SELECT inputs FROM cron.current_run()', on_overlap => 'allow');
    CALL cron.create_job('alert', 'SELECT 1');
    CALL cron.add_dependency('publish', 'load');
    CALL cron.add_dependency('alert', 'load', 'failed');
    FOR copy IN 1..4 LOOP
        CALL cron.create_job('tick' || copy, 'SELECT 1', repeat_interval => '@every 100ms',
                             enabled => true, time_zone => 'Europe/Berlin', jitter => '10ms',
                             concurrency_group => 'group' || copy % 2);
    END LOOP;
END $$;
RESET ROLE;

-- Requests about 2,000 runs.
CREATE FUNCTION request_runs() RETURNS bigint LANGUAGE sql
RETURN (SELECT count(cron.start_job(job_name, 'ann', jsonb_build_object('copy', copy)))
        FROM (VALUES ('writer', 800), ('reader', 600), ('script', 100), ('failing', 100),
                     ('load', 200)) mix (job_name, copies),
             generate_series(1, copies) copy);
