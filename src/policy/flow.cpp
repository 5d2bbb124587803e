#include "policy/flow.hpp"

#include <algorithm>
#include <set>
#include <unordered_set>

namespace cron::policy {
namespace {

// The jobs one or more steps away from any of `pending`.
std::unordered_set<JobId> beyond(std::vector<JobId> pending, const Neighbours& step) {
  std::unordered_set<JobId> seen;
  while (!pending.empty()) {
    const JobId job = pending.back();
    pending.pop_back();
    for (const JobId next : step(job)) {
      if (seen.insert(next).second) pending.push_back(next);
    }
  }
  return seen;
}

std::unordered_set<JobId> with_ancestors(JobId job, const Neighbours& parents_of) {
  auto jobs = beyond({job}, parents_of);
  jobs.insert(job);
  return jobs;
}

}  // namespace

bool holds(Condition condition, Status outcome) {
  switch (condition) {
    case Condition::succeeded:
      return outcome == Status::succeeded;
    case Condition::failed:
      return outcome != Status::succeeded && outcome != Status::skipped;
    case Condition::skipped:
      return outcome == Status::skipped;
    case Condition::any:
      break;
  }
  return true;
}

bool closes_cycle(JobId job, JobId parent, const Neighbours& dependents_of) {
  return job == parent || beyond({job}, dependents_of).contains(parent);
}

bool share_a_root(const std::vector<JobId>& jobs, const Neighbours& parents_of) {
  if (jobs.size() < 2) return true;
  auto common = with_ancestors(jobs.front(), parents_of);
  for (auto job = jobs.begin() + 1; job != jobs.end() && !common.empty(); ++job) {
    const auto theirs = with_ancestors(*job, parents_of);
    std::erase_if(common, [&](JobId root) { return !theirs.contains(root); });
  }
  return !common.empty();
}

std::optional<JobId> with_two_roots(JobId root, const Neighbours& parents_of,
                                    const Neighbours& dependents_of) {
  const auto reached = beyond({root}, dependents_of);
  const auto is_outside = [&](JobId job) { return job != root && !reached.contains(job); };
  for (const JobId job : std::set<JobId>(reached.begin(), reached.end())) {
    if (std::ranges::any_of(parents_of(job), is_outside)) return job;
  }
  return std::nullopt;
}

std::vector<JobId> stranded(const std::vector<JobId>& waiting, const Neighbours& dependents_of) {
  const auto downstream = beyond(waiting, dependents_of);
  std::vector<JobId> first = waiting;
  std::erase_if(first, [&](JobId job) { return downstream.contains(job); });
  // Only a cycle, which corruption alone can make, leaves none; the flow must end all the same.
  return first.empty() ? waiting : first;
}

}  // namespace cron::policy
