-- The graph that add_dependency and drop_dependency keep.
SET client_min_messages = warning;
DROP EXTENSION IF EXISTS pg_cron_cpp CASCADE;
RESET client_min_messages;
CREATE EXTENSION pg_cron_cpp;
DO $$
DECLARE
    name text;
BEGIN
    FOREACH name IN ARRAY ARRAY['load', 'left', 'right', 'publish', 'alert', 'other'] LOOP
        CALL cron.create_job(name, 'SELECT 1');
    END LOOP;
END $$;
CREATE TEMP VIEW graph AS
SELECT job_name, after_job, on_outcome FROM cron.job_dependency ORDER BY 1, 2;

CALL cron.add_dependency('left', 'load');
CALL cron.add_dependency('right', after_job => 'load');
CALL cron.add_dependency('publish', 'left');
CALL cron.add_dependency('publish', 'right', 'any');
CALL cron.add_dependency('alert', 'publish', on_outcome => 'failed');
TABLE graph;

-- Adding one again changes its condition.
CALL cron.add_dependency('alert', 'publish', ' Skipped');
CALL cron.add_dependency('publish', 'right');
TABLE graph;

-- Bad arguments.
CALL cron.add_dependency('alert', 'load', 'success');
\echo :SQLSTATE
CALL cron.add_dependency('alert', 'load', NULL);
CALL cron.add_dependency('missing', 'load');
\echo :SQLSTATE
CALL cron.add_dependency('alert', 'missing');
CALL cron.add_dependency('alert', NULL);
CALL cron.drop_dependency('load', 'left');
\echo :SQLSTATE
CALL cron.drop_dependency('left', 'missing');

-- Cycles.
CALL cron.add_dependency('load', 'load');
\echo :SQLSTATE
CALL cron.add_dependency('load', 'left');
CALL cron.add_dependency('load', 'alert', 'failed');

-- Parents need a root in common, which may be one of them.
CALL cron.add_dependency('publish', 'other');
\echo :SQLSTATE
CALL cron.add_dependency('publish', 'load');
CALL cron.add_dependency('load', 'other');
CALL cron.add_dependency('publish', 'other');
CALL cron.drop_dependency('publish', 'other');
CALL cron.drop_dependency('publish', 'load');
TABLE graph;

-- A rollback undoes both, and replace keeps a job's place.
BEGIN;
CALL cron.drop_dependency('alert', 'publish');
CALL cron.add_dependency('alert', 'other');
ROLLBACK;
CALL cron.create_job('left', 'SELECT 2', replace => true);
TABLE graph;

-- Leaving a job's parents without a common root is allowed, with a warning.
BEGIN;
CALL cron.drop_dependency('load', 'other');
CALL cron.drop_dependency('right', 'load');
ROLLBACK;
BEGIN;
CALL cron.drop_job('load');
ROLLBACK;

-- A dropped job takes its dependencies along, and a new job of its name has none.
CALL cron.drop_job('left');
CALL cron.create_job('left', 'SELECT 1');
TABLE graph;

-- A long chain is checked to its end.
DO $$
BEGIN
    CALL cron.create_job('step 0', 'SELECT 1');
    FOR i IN 1..300 LOOP
        CALL cron.create_job('step ' || i, 'SELECT 1');
        CALL cron.add_dependency('step ' || i, 'step ' || i - 1);
    END LOOP;
END $$;
CALL cron.add_dependency('step 0', 'step 300');
CALL cron.add_dependency('step 300', 'step 0');

DROP VIEW graph;
DROP EXTENSION pg_cron_cpp;
