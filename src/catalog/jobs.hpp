// Reads and writes of job definitions that take more than one step.
#pragma once

#include "catalog/store.hpp"
#include "policy/flow.hpp"

namespace cron::catalog {

inline Owner owner_of(Oid role) {
  return Owner{role};
}
inline Oid role_of(Owner owner) {
  return owner > Owner{} ? static_cast<Oid>(owner) : InvalidOid;
}

std::optional<Stored<Job>> find_job(Store& store, Owner owner, std::string_view name,
                                    Detail detail = Detail::brief);

// Every job's id, and that of any state whose job is gone.
std::vector<JobId> all_job_ids(Store& store);

// Removes a job that the caller has locked, with its dependencies. Its history stays, and its state
// is the scheduler's to remove. Returns false, having changed nothing, if a row was skipped.
bool remove_job(Store& store, const Stored<Job>& job, pg::Wait wait);

// For the scheduler: works on a row that cannot be read. Returns false if a user has it locked.
bool try_disable_job(Store& store, JobId job, const std::optional<std::string>& problem);

policy::Neighbours parents_in(Store& store);
policy::Neighbours dependents_in(Store& store);

template <class Id>
std::string number_of(Id id) {
  return std::to_string(static_cast<std::int64_t>(id));
}

inline std::string run_label(RunId run) {
  return "run " + number_of(run);
}

// `job "name"`, or `job 7` if it has none; for messages.
std::string job_label(JobId id, const std::optional<std::string>& name);
inline std::string job_label(const Job& job) {
  return job_label(job.id, job.name);
}

// The database that the job runs in; InvalidOid if it is gone.
Oid database_of(const Job& job);

// Why a job of this owner cannot run in that database now, if it cannot.
std::optional<pg::Error> obstacle_to_running(Owner owner, Oid database);

}  // namespace cron::catalog
