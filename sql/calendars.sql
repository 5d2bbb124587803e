-- Calendars: their dates, their owners, and the schedules that name them.
SET client_min_messages = warning;
DROP EXTENSION IF EXISTS pg_cron_cpp CASCADE;
RESET client_min_messages;
CREATE EXTENSION pg_cron_cpp;
SET timezone = 'UTC';
SET datestyle = 'ISO';
CREATE ROLE regress_team LOGIN;
CREATE ROLE regress_member LOGIN IN ROLE regress_team;
CREATE ROLE regress_stranger LOGIN;
GRANT USAGE ON SCHEMA cron TO regress_team, regress_stranger;
SET ROLE regress_team;

-- Dates are sorted, and repeats are dropped.
CALL cron.set_calendar('holidays', '{2100-12-27, 2100-12-24, 2100-12-27}');
TABLE cron.calendar;
SELECT cron.next_runs('0 9 * * MON-FRI EXCEPT holidays', 2, '2100-12-23');
SELECT cron.next_run('FREQ=MONTHLY;BYDAY=MO;BYSETPOS=-1;EXCLUDE=Holidays', '2100-12-01');

-- A date is one in the schedule's zone.
SELECT cron.next_run('@hourly EXCEPT holidays', '2100-12-24 06:00', 'UTC') AS utc,
       cron.next_run('@hourly EXCEPT holidays', '2100-12-24 06:00', 'Asia/Tokyo') AS tokyo;

-- Setting it again replaces it, at once and under any spelling; a rollback brings it back.
BEGIN;
CALL cron.set_calendar(' HOLIDAYS ', ARRAY[date '2100-12-23']);
SELECT cron.next_run('0 9 * * * EXCEPT holidays', '2100-12-23');
ROLLBACK;
SELECT cron.next_run('0 9 * * * EXCEPT holidays', '2100-12-23');
CALL cron.set_calendar('none_yet', '{}');
SELECT cron.next_run('0 9 * * * EXCEPT none_yet', '2100-12-24');
CALL cron.drop_calendar('None_Yet');
SELECT cron.next_run('0 9 * * * EXCEPT none_yet', '2100-12-24');
\echo :SQLSTATE

-- Any name that a schedule can spell will do.
CALL cron.set_calendar('Bank holidays', '{2100-12-24}');
SELECT cron.next_run('0 9 * * * EXCEPT bank HOLIDAYS', '2100-12-24');
SELECT cron.next_run('FREQ=DAILY;EXCLUDE=Bank holidays', '2100-12-23');
CALL cron.drop_calendar(E'bank holidays\r\n');

-- Bad arguments.
CALL cron.set_calendar('a|b', '{}');
\echo :SQLSTATE
\set VERBOSITY terse
CALL cron.set_calendar('', '{}');
CALL cron.set_calendar(NULL, '{}');
CALL cron.set_calendar('@daily', '{}');
CALL cron.set_calendar('except', '{}');
CALL cron.set_calendar(repeat('n', 129), '{}');
CALL cron.set_calendar('bad', NULL);
CALL cron.set_calendar('bad', '{2100-01-01, NULL}');
CALL cron.set_calendar('bad', '{infinity}');
CALL cron.set_calendar('bad', array_fill(date '2100-01-01', '{100001}'));
\echo :SQLSTATE
CALL cron.drop_calendar('missing');
\echo :SQLSTATE
\set VERBOSITY default
SELECT name FROM cron.calendar;

-- A calendar stays while any job names it, enabled or not.
CALL cron.create_job('one', 'SELECT 1', '2100-01-01', '@daily EXCEPT holidays', enabled => true);
CALL cron.create_job('two', 'SELECT 1', '2100-01-01', 'FREQ=DAILY;EXCLUDE=holidays');
CALL cron.drop_calendar('holidays');
\echo :SQLSTATE
CALL cron.disable_job('one');
CALL cron.drop_calendar('holidays');
CALL cron.update_job('one', repeat_interval => '@daily');
CALL cron.drop_calendar('holidays');
CALL cron.drop_job('two');
BEGIN;
CALL cron.drop_calendar('holidays');
ROLLBACK;

-- A stranger can neither use, see nor change it, and may have one of the same name.
SET ROLE regress_stranger;
TABLE cron.calendar;
\set VERBOSITY sqlstate
SELECT cron.next_run('@daily EXCEPT holidays');
CALL cron.create_job('mine', 'SELECT 1', '2100-01-01', '@daily EXCEPT holidays');
CALL cron.drop_calendar('holidays');
\set VERBOSITY default
CALL cron.set_calendar('holidays', '{2100-01-01}');
SELECT cron.next_run('0 9 * * * EXCEPT holidays', '2100-12-24');

-- A member uses and changes the role's own.
SET ROLE regress_member;
CALL cron.set_calendar('holidays', '{2100-12-24, 2100-12-25}');
SELECT cron.next_run('0 9 * * * EXCEPT holidays', '2100-12-24');
CALL cron.create_job('member', 'SELECT 1', '2100-01-01', '@daily EXCEPT holidays', enabled => true);

-- A job reads its owner's calendars, not those of whoever defines it.
CALL cron.set_calendar('leave', '{2100-06-01}');
CALL cron.create_job('team', 'SELECT 1', '2100-01-01', '@daily EXCEPT leave', user_name => 'regress_team');
SET ROLE regress_team;
CALL cron.drop_calendar('holidays');
SET ROLE regress_stranger;
TABLE cron.calendar;
CALL cron.drop_calendar('holidays');

RESET ROLE;
SELECT * FROM cron.calendar ORDER BY name;
DROP EXTENSION pg_cron_cpp;
DROP ROLE regress_team, regress_member, regress_stranger;
