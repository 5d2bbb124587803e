-- A key and a line of text for each finished attempt whose key is not among the words of :shown.
SELECT key,
       format('%s  %-8s %-10s %-10s %s', to_char(finished_at, 'HH24:MI:SS.MS'), job_name, status,
              CASE WHEN attempt > 1 THEN 'attempt ' || attempt ELSE triggered_by::text END,
              coalesce(result::text, split_part(message, E'\n', 1)))
FROM cron.job_run, concat(run_id, '.', attempt) AS key
WHERE finished_at IS NOT NULL AND key <> ALL (string_to_array(:'shown', ' '))
ORDER BY finished_at;
