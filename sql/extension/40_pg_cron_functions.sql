CREATE FUNCTION cron.schedule(schedule text, command text)
    RETURNS bigint LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'cron_schedule';
COMMENT ON FUNCTION cron.schedule(text, text) IS 'as in pg_cron: schedule a job that has no name';

CREATE FUNCTION cron.schedule(job_name text, schedule text, command text)
    RETURNS bigint LANGUAGE c AS 'MODULE_PATHNAME', 'cron_schedule_named';
COMMENT ON FUNCTION cron.schedule(text, text, text) IS
    'as in pg_cron: schedule a job, or redefine the one of that name';

CREATE FUNCTION cron.schedule_in_database(
    job_name text, schedule text, command text, database text, username text DEFAULT NULL,
    active boolean DEFAULT true)
    RETURNS bigint LANGUAGE c AS 'MODULE_PATHNAME', 'cron_schedule_named';
COMMENT ON FUNCTION cron.schedule_in_database IS
    'as in pg_cron: schedule a job that runs in another database';
REVOKE ALL ON FUNCTION cron.schedule_in_database FROM PUBLIC;

CREATE FUNCTION cron.alter_job(
    job_id bigint, schedule text DEFAULT NULL, command text DEFAULT NULL,
    database text DEFAULT NULL, username text DEFAULT NULL, active boolean DEFAULT NULL)
    RETURNS void LANGUAGE c AS 'MODULE_PATHNAME', 'cron_alter_job';
COMMENT ON FUNCTION cron.alter_job IS 'as in pg_cron: change a job; NULL leaves a column as it is';
REVOKE ALL ON FUNCTION cron.alter_job FROM PUBLIC;

CREATE FUNCTION cron.unschedule(job_id bigint)
    RETURNS boolean LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'cron_unschedule';
COMMENT ON FUNCTION cron.unschedule(bigint) IS 'as in pg_cron: drop a job and cancel its runs';

CREATE FUNCTION cron.unschedule(job_name text)
    RETURNS boolean LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'cron_unschedule_named';
COMMENT ON FUNCTION cron.unschedule(text) IS
    'as in pg_cron: drop the caller''s job of that name and cancel its runs';

CREATE FUNCTION cron.pg_cron_reading(schedule text)
    RETURNS text LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE
    AS 'MODULE_PATHNAME', 'cron_pg_cron_reading';
COMMENT ON FUNCTION cron.pg_cron_reading IS
    'a schedule without the text that pg_cron ignores; NULL if pg_cron refuses it';

