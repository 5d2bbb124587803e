-- A role. Like regrole it follows renames and is dumped by name, but a role that does not exist is
-- read as an orphan that belongs to nobody, instead of failing or becoming whoever has that OID.
CREATE TYPE cron.owner;

CREATE FUNCTION cron.owner_in(cstring) RETURNS cron.owner
    LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'cron_owner_in';
CREATE FUNCTION cron.owner_out(cron.owner) RETURNS cstring
    LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'cron_owner_out';
CREATE FUNCTION cron.owner_recv(internal) RETURNS cron.owner
    LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'cron_owner_recv';
CREATE FUNCTION cron.owner_send(cron.owner) RETURNS bytea
    LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'cron_owner_send';

CREATE TYPE cron.owner (
    INPUT = cron.owner_in, OUTPUT = cron.owner_out,
    RECEIVE = cron.owner_recv, SEND = cron.owner_send,
    LIKE = bigint);
CREATE CAST (cron.owner AS bigint) WITHOUT FUNCTION AS IMPLICIT;

CREATE FUNCTION cron.owner_name(cron.owner) RETURNS name
    LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'cron_owner_name';
CREATE FUNCTION cron.may_manage(cron.owner) RETURNS boolean
    LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'cron_may_manage';
CREATE FUNCTION cron.may_watch(cron.owner) RETURNS boolean
    LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'cron_may_watch';

COMMENT ON TYPE cron.owner IS 'internal: the role that owns a job';
COMMENT ON CAST (cron.owner AS bigint) IS 'internal: lets owners be compared and indexed';
COMMENT ON FUNCTION cron.owner_in IS 'internal: I/O';
COMMENT ON FUNCTION cron.owner_out IS 'internal: I/O';
COMMENT ON FUNCTION cron.owner_recv IS 'internal: I/O';
COMMENT ON FUNCTION cron.owner_send IS 'internal: I/O';
COMMENT ON FUNCTION cron.owner_name IS 'internal: the role''s name, or NULL if it is gone';
COMMENT ON FUNCTION cron.may_manage IS 'internal: whether the caller may act for that role';
COMMENT ON FUNCTION cron.may_watch IS 'internal: whether the caller may see that role''s job states';

