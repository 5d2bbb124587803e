-- A publication FOR ALL TABLES includes the scheduler's tables, and both servers would run its jobs.
CREATE FUNCTION cron.filter_replicated() RETURNS trigger
    LANGUAGE c AS 'MODULE_PATHNAME', 'cron_filter_replicated';
COMMENT ON FUNCTION cron.filter_replicated IS
    'internal: takes job definitions from a subscription, disabled, and nothing else';

DO $$
DECLARE
    store regclass;
BEGIN
    FOR store IN SELECT oid FROM pg_class WHERE relnamespace = 'cron'::regnamespace AND relkind = 'r'
    LOOP
        EXECUTE format('CREATE TRIGGER filter_replicated BEFORE INSERT OR UPDATE OR DELETE ON %s '
                       'FOR EACH ROW EXECUTE FUNCTION cron.filter_replicated()', store);
        EXECUTE format('ALTER TABLE %s ENABLE REPLICA TRIGGER filter_replicated', store);
    END LOOP;
END $$;

