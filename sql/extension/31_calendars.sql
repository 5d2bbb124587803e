CREATE PROCEDURE cron.set_calendar(name text, dates date[])
    LANGUAGE c AS 'MODULE_PATHNAME', 'cron_set_calendar';
COMMENT ON PROCEDURE cron.set_calendar IS
    'create or replace a set of dates, for a schedule''s EXCEPT or EXCLUDE';

CREATE PROCEDURE cron.drop_calendar(name text) LANGUAGE c AS 'MODULE_PATHNAME', 'cron_drop_calendar';
COMMENT ON PROCEDURE cron.drop_calendar IS 'remove a calendar that no job uses';

CREATE VIEW cron.calendar WITH (security_barrier) AS
SELECT name, cron.owner_name(owner) AS user_name, dates
FROM cron.store_calendar
WHERE cron.may_manage(owner);
COMMENT ON VIEW cron.calendar IS 'the calendars that the caller may use';
GRANT SELECT ON cron.calendar TO PUBLIC;

