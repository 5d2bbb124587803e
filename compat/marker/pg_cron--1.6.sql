-- Scripts look for this extension by name. Every object is pg_cron_cpp's.
\echo Use "CREATE EXTENSION pg_cron CASCADE" to load this file. \quit
