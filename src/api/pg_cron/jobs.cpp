#include "api/pg_cron/jobs.hpp"

#include "api/changes.hpp"
#include "catalog/job_schedule.hpp"
#include "catalog/jobs.hpp"
#include "pg/roles.hpp"
#include "pg/text.hpp"

extern "C" {
#include <commands/dbcommands.h>
}

namespace cron::api::pg_cron {
namespace {

policy::Identifier identifier(const std::string& name) {
  return {pg::clipped(name, NAMEDATALEN - 1)};
}

// A parent's result would otherwise reach a role that may not see it.
void check_owner_can_change(const Caller& caller, const Job& job) {
  catalog::Store store(caller.installation, pg::Access::read);
  if (catalog::parents_in(store)(job.id).empty() && catalog::dependents_in(store)(job.id).empty()) {
    return;
  }
  throw pg::Error(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST,
                  "cannot change the owner of " + catalog::job_label(job),
                  "It is part of a workflow, whose jobs must have one owner.",
                  "Remove its dependencies with cron.drop_dependency first.");
}

}  // namespace

Job new_job(const Caller& caller, std::optional<std::string> name) {
  Job job;
  job.owner = catalog::owner_of(caller.role);
  job.name = std::move(name);
  job.from_pg_cron = true;
  job.options.enabled = true;
  job.options.auto_drop = false;
  job.options.on_missed = policy::OnMissed::skip;
  job.options.rerun_interrupted = false;
  return job;
}

void assign(const Caller& caller, const Change& change, Job& job) {
  if (change.username) job.owner = caller.owner_to_manage(identifier(*change.username));
  if (change.command) job.options.job_action = *change.command;
  if (change.active) job.options.enabled = *change.active;
  if (change.database) {
    job.database = identifier(*change.database);
    if (catalog::database_of(job) == MyDatabaseId) job.database.reset();
  }
  if (change.schedule && *change.schedule != job.options.repeat_interval) {
    job.options.repeat_interval = *change.schedule;
    job.problem.reset();
    if (!job.start_given) set_start_date(job, std::nullopt);
  }
}

void check_schedule(const Job& job) {
  if (!catalog::has_schedule(job)) {
    throw pg::Error(ERRCODE_INVALID_PARAMETER_VALUE, "invalid schedule: it is empty", {},
                    "cron.create_job makes a job that runs only on request.");
  }
  catalog::JobSchedule(job, {}, catalog::JobSchedule::Fields::five);
}

void check_database(const Job& job) {
  if (job.database) pg::call(get_database_oid, job.database->text.c_str(), false);
}

bool alter(const Caller& caller, JobId id, const Change& change, const Edit& prepare) {
  bool deactivates = false;
  const bool exists = change_job(caller, id, [&](Job& job) {
    const Owner old_owner = job.owner;
    deactivates = job.options.enabled && change.active == false;
    if (prepare) prepare(job);
    assign(caller, change, job);
    if (job.owner != old_owner) check_owner_can_change(caller, job);
    if (change.database) check_database(job);
    // A loaded row may have been kept inactive because of its schedule.
    if (change.schedule || (job.options.enabled && job.from_pg_cron && job.problem)) {
      check_schedule(job);
    }
  });
  if (deactivates) {
    catalog::Store store(caller.installation, pg::Access::write);
    changes::stop_at_commit(store, catalog::RequestKind::cancel, id);
  }
  return exists;
}

bool unschedule(const Caller& caller, const JobKey& key) {
  return drop_job(caller, key, catalog::RequestKind::cancel);
}

}  // namespace cron::api::pg_cron
