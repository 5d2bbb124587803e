\echo Use "CREATE EXTENSION pg_cron_cpp" to load this file. \quit

CREATE SCHEMA cron;
COMMENT ON SCHEMA cron IS 'job scheduler; GRANT USAGE on it lets a role keep jobs';

-- Default privileges must not open the scheduler to anyone.
DO $$
DECLARE
    holder text;
BEGIN
    FOR holder IN
        SELECT DISTINCT CASE a.grantee WHEN 0 THEN 'PUBLIC' ELSE a.grantee::regrole::text END
        FROM pg_namespace n, aclexplode(n.nspacl) a
        WHERE n.nspname = 'cron' AND a.grantee <> n.nspowner
    LOOP
        EXECUTE format('REVOKE ALL ON SCHEMA cron FROM %s', holder);
    END LOOP;
END $$;

