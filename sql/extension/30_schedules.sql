-- Functions that say when a schedule fires. They need no scheduler, and work on a standby.

CREATE FUNCTION cron.next_run(
    schedule text, after timestamptz DEFAULT now(),
    time_zone text DEFAULT NULL, start_date timestamptz DEFAULT NULL)
RETURNS timestamptz
LANGUAGE c STABLE PARALLEL SAFE COST 50 AS 'MODULE_PATHNAME', 'cron_next_run';
COMMENT ON FUNCTION cron.next_run IS
    'the first fire of a schedule strictly after a time, or NULL if there is none';

CREATE FUNCTION cron.next_runs(
    schedule text, n integer DEFAULT 10, after timestamptz DEFAULT now(),
    time_zone text DEFAULT NULL, start_date timestamptz DEFAULT NULL)
RETURNS SETOF timestamptz
LANGUAGE c STABLE PARALLEL SAFE COST 50 ROWS 10 AS 'MODULE_PATHNAME', 'cron_next_runs';
COMMENT ON FUNCTION cron.next_runs IS
    'the next n fires of a schedule';

CREATE FUNCTION cron.previous_run(
    schedule text, before timestamptz DEFAULT now(),
    time_zone text DEFAULT NULL, start_date timestamptz DEFAULT NULL)
RETURNS timestamptz
LANGUAGE c STABLE PARALLEL SAFE COST 50 AS 'MODULE_PATHNAME', 'cron_previous_run';
COMMENT ON FUNCTION cron.previous_run IS
    'the last fire of a schedule strictly before a time, or NULL if there is none';

CREATE FUNCTION cron.runs_between(
    schedule text, since timestamptz, until timestamptz,
    time_zone text DEFAULT NULL, start_date timestamptz DEFAULT NULL)
RETURNS SETOF timestamptz
LANGUAGE c STABLE PARALLEL SAFE COST 50 ROWS 100 AS 'MODULE_PATHNAME', 'cron_runs_between';
COMMENT ON FUNCTION cron.runs_between IS
    'the fires of a schedule from since up to, but not including, until';

CREATE FUNCTION cron.matches(
    schedule text, at timestamptz DEFAULT now(), last_run timestamptz DEFAULT NULL,
    time_zone text DEFAULT NULL, start_date timestamptz DEFAULT NULL)
RETURNS boolean
LANGUAGE c STABLE PARALLEL SAFE COST 50 AS 'MODULE_PATHNAME', 'cron_matches';
COMMENT ON FUNCTION cron.matches IS
    'whether a schedule fires in a minute (five-field cron) or second, unless last_run is under a minute old';

CREATE FUNCTION cron.is_overdue(
    schedule text, last_run timestamptz, at timestamptz DEFAULT now(),
    time_zone text DEFAULT NULL, start_date timestamptz DEFAULT NULL)
RETURNS boolean
LANGUAGE c STABLE PARALLEL SAFE COST 50 AS 'MODULE_PATHNAME', 'cron_is_overdue';
COMMENT ON FUNCTION cron.is_overdue IS
    'whether a schedule has fired since last_run';

CREATE FUNCTION cron.describe(schedule text)
RETURNS text
LANGUAGE c STABLE STRICT PARALLEL SAFE COST 500 AS 'MODULE_PATHNAME', 'cron_describe';
COMMENT ON FUNCTION cron.describe IS 'a schedule as one English sentence';
