-- Default privileges must not open the scheduler's own tables to anyone, nor let anyone lock them
-- through a view.
DO $$
DECLARE
    store regclass;
    holder text;
BEGIN
    FOR store, holder IN
        SELECT DISTINCT c.oid, CASE a.grantee WHEN 0 THEN 'PUBLIC' ELSE a.grantee::regrole::text END
        FROM pg_class c, aclexplode(c.relacl) a
        WHERE c.relnamespace = 'cron'::regnamespace AND a.grantee <> c.relowner
          AND (c.relname LIKE 'store\_%' OR c.relkind = 'S' OR a.grantee <> 0)
    LOOP
        EXECUTE format('REVOKE ALL ON %s FROM %s', store, holder);
    END LOOP;
END $$;
