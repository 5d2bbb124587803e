// The only ways in which a call creates, changes or drops a job. Each validates, keeps the job's
// bookkeeping, and tells the scheduler. The caller's right to the owner is checked beforehand,
// except for a job named by id: one that the caller may not manage is not found.
#pragma once

#include "api/caller.hpp"

namespace cron::api {

struct JobName {
  Owner owner;
  std::string name;
};
using JobKey = std::variant<JobName, JobId>;

using Edit = std::function<void(Job&)>;

// Calls `work` with the newest version of the job, locked. False if there is none.
bool with_locked_job(const Caller& caller, const JobKey& key,
                     const std::function<void(catalog::Store&, Stored<Job>&)>& work,
                     catalog::Detail detail = catalog::Detail::full);

// Stores `job`, with a new id. If its name is taken, `redefine` edits that job.
JobId put_job(const Caller& caller, Job job, const Edit& redefine);

// These return false if there is no such job. `stop` is for its current runs: cancel or terminate.
bool change_job(const Caller& caller, const JobKey& key, const Edit& edit);
bool drop_job(const Caller& caller, const JobKey& key, std::optional<catalog::RequestKind> stop);

// Warns if one of these jobs has become a root, and so left a later job with parents in two flows.
void warn_if_flow_is_split(catalog::Store& store, const std::vector<JobId>& lost_a_parent);

// For an Edit: also keeps the retries of runs so far from starting, even if it was not enabled.
void disable(const Caller& caller, Job& job);

// For an Edit: a start_date that was not given is now, or last_run, and is only an anchor.
void set_start_date(Job& job, std::optional<Instant> given);

}  // namespace cron::api
