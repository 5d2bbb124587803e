// Dependencies between jobs.
#pragma once

#include <functional>
#include <vector>

#include "policy/types.hpp"

namespace cron::policy {

// A job's parents, or its dependents.
using Neighbours = std::function<std::vector<JobId>(JobId)>;

// Whether a parent's outcome lets a dependent run. `failed` is any end but success or a skip.
bool holds(Condition condition, Status outcome);

// Whether making `job` depend on `parent` would close a cycle.
bool closes_cycle(JobId job, JobId parent, const Neighbours& dependents_of);

// Whether a run of one job, perhaps one of them, leads to all of `jobs`.
bool share_a_root(const std::vector<JobId>& jobs, const Neighbours& parents_of);

// A job that comes after both `root` and some job outside root's flows, if there is one.
std::optional<JobId> with_two_roots(JobId root, const Neighbours& parents_of,
                                    const Neighbours& dependents_of);

// A flow has run out while `waiting` still wait for parents. Returns those to skip first: the
// others are downstream, and may yet hear from them.
std::vector<JobId> stranded(const std::vector<JobId>& waiting, const Neighbours& dependents_of);

}  // namespace cron::policy
