-- PostgreSQL would let a superuser write through these views, past every check of the procedures.

CREATE FUNCTION cron.refuse_change() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE 'cannot change view "%"', TG_TABLE_NAME
        USING ERRCODE = 'insufficient_privilege', HINT = TG_ARGV[0];
END $$;
COMMENT ON FUNCTION cron.refuse_change IS 'internal: keeps a view read-only';

-- A view's statement trigger fires only if it has an INSTEAD OF trigger too.
DO $$
DECLARE
    target text;
    hint text;
BEGIN
    FOR target, hint IN VALUES
        ('job_definition', 'Use cron.create_job, cron.update_job or cron.drop_job.'),
        ('calendar', 'Use cron.set_calendar or cron.drop_calendar.')
    LOOP
        EXECUTE format('CREATE TRIGGER read_only BEFORE INSERT OR UPDATE OR DELETE ON cron.%1$I '
                       'EXECUTE FUNCTION cron.refuse_change(%2$L);'
                       'CREATE TRIGGER read_only_row INSTEAD OF INSERT OR UPDATE OR DELETE ON cron.%1$I '
                       'FOR EACH ROW EXECUTE FUNCTION cron.refuse_change(%2$L)', target, hint);
    END LOOP;
END $$;
