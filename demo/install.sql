-- The administrator adds the extension to any database, and lets an ordinary role use it.
CREATE ROLE alice LOGIN;
CREATE DATABASE shop OWNER alice;
\connect shop
CREATE EXTENSION pg_cron_cpp;
GRANT USAGE ON SCHEMA cron TO alice;
