CREATE PROCEDURE cron.add_dependency(
    job_name varchar(128), after_job varchar(128), on_outcome text DEFAULT 'succeeded',
    user_name name DEFAULT current_user)
    LANGUAGE c AS 'MODULE_PATHNAME', 'cron_add_dependency';
COMMENT ON PROCEDURE cron.add_dependency IS
    'run a job after another has succeeded, failed, been skipped, or any of these';

CREATE PROCEDURE cron.drop_dependency(
    job_name varchar(128), after_job varchar(128), user_name name DEFAULT current_user)
    LANGUAGE c AS 'MODULE_PATHNAME', 'cron_drop_dependency';
COMMENT ON PROCEDURE cron.drop_dependency IS 'undo add_dependency';

CREATE VIEW cron.job_dependency WITH (security_barrier) AS
SELECT job.job_name, parent.job_name AS after_job, link.on_outcome,
       cron.owner_name(job.owner) AS user_name
FROM cron.store_dependency link
JOIN cron.store_job job ON job.job_id = link.job_id
JOIN cron.store_job parent ON parent.job_id = link.parent_id
WHERE cron.may_watch(job.owner);
COMMENT ON VIEW cron.job_dependency IS 'which job runs after which';
GRANT SELECT ON cron.job_dependency TO PUBLIC;

