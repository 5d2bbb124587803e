--
-- How every job is doing, and when each ran.
SELECT job_name, state, description, next_run, runs, failures, recent
FROM cron.job_status ORDER BY job_name;
SELECT * FROM cron.timeline(now() - interval '12 seconds');
-- What the workflow published last.
SELECT jsonb_pretty(figures) AS figures FROM report ORDER BY made_at DESC LIMIT 1;
