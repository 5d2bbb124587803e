// Jobs as pg_cron's functions and the view cron.job both see them.
#pragma once

#include "api/job_edits.hpp"

namespace cron::api::pg_cron {

// The columns of cron.job that can be set. An empty one stays as it is.
struct Change {
  std::optional<std::string> schedule{};
  std::optional<std::string> command{};
  std::optional<std::string> database{};
  std::optional<std::string> username{};
  std::optional<bool> active{};
};

// An active job of the caller's in this database, with pg_cron's behaviour and no schedule yet.
Job new_job(const Caller& caller, std::optional<std::string> name);

// Sets the columns of a job, with no check of its schedule or its database.
void assign(const Caller& caller, const Change& change, Job& job);

// Throws unless these functions accept the job's schedule.
void check_schedule(const Job& job);

// Throws unless the job can have the database that it has been given.
void check_database(const Job& job);

// Changes a stored job, after `prepare` has seen it. Deactivating it cancels its runs.
// These two return false if there is no such job.
bool alter(const Caller& caller, JobId id, const Change& change, const Edit& prepare = {});
bool unschedule(const Caller& caller, const JobKey& key);

}  // namespace cron::api::pg_cron
