// Dependents. Each parent's outcome is stored as an arrival in the transaction that reaps it, so a
// flow needs no memory of its own and survives whatever a run survives.

#include "catalog/history.hpp"
#include "catalog/jobs.hpp"
#include "worker/dossier.hpp"

namespace cron::worker {
namespace {

using catalog::Arrival;

bool is_queued_in(const policy::Backlog& backlog, JobId job, RunId flow) {
  const auto runs = backlog.runs_of(job);
  return std::any_of(runs.begin(), runs.end(),
                     [&](RunId id) { return backlog.find(id)->run.flow == flow; });
}

// Runs or skips a dependent, if it has heard from all its parents or will hear no more.
void decide(Round& round, RunId flow, JobId job, bool is_stranded) {
  const auto heard =
      round.store.arrivals.all({Arrival::kById, {pg::equals(flow), pg::equals(job, 2)}});
  const auto parents = catalog::parents_in(round.store)(job);
  std::vector<JobId> senders;
  for (const Arrival& arrival : heard) senders.push_back(arrival.parent);
  const bool is_complete =
      std::includes(senders.begin(), senders.end(), parents.begin(), parents.end());
  if (heard.empty() || (!is_complete && !is_stranded)) return;
  if (heard.size() > 1 && is_queued_in(round.memory.backlog, job, flow)) return;

  const auto unmet =
      std::find_if(heard.begin(), heard.end(), [](const Arrival& each) { return !each.holds; });
  Dossier::open(round, job, [&](Dossier& dossier) {
    if (dossier.job() == nullptr) {
      for (const auto& arrival : heard) round.store.arrivals.remove(arrival, pg::Wait::block);
    } else if (round.halted_flows.contains(flow)) {
      dossier.pass(policy::Status::skipped, {1, round.now}, "its flow was stopped by pause", flow);
    } else if (unmet != heard.end()) {
      dossier.pass(policy::Status::skipped, {1, round.now},
                   "job " + pg::quoted(unmet->parent_name) + " ended as " +
                       std::string(policy::name_of(unmet->status)),
                   flow);
    } else if (!is_complete) {
      dossier.pass(policy::Status::skipped, {1, round.now},
                   "not all of its parents ran in this flow", flow);
    } else {
      dossier.enqueue(policy::Cause::dependency, round.now, flow);
    }
  });
}

// A flow that began in the middle of a graph, or whose graph changed, can leave dependents waiting.
void close_if_run_out(Round& round, RunId flow) {
  if (round.memory.backlog.is_flowing(flow)) return;
  auto waiting = round.store.arrivals.column<JobId>({Arrival::kById, {pg::equals(flow)}}, 1);
  waiting.erase(std::unique(waiting.begin(), waiting.end()), waiting.end());
  for (const JobId job : policy::stranded(waiting, catalog::dependents_in(round.store))) {
    decide(round, flow, job, true);
    round.stirred_flows.insert(flow);
  }
}

}  // namespace

void tell_dependents(Round& round, const catalog::Job& job, const policy::Run& run,
                     policy::Status status, bool halted) {
  const auto links =
      round.store.dependencies.all({catalog::Dependency::kByParent, {pg::equals(job.id)}});
  if (links.empty()) return;
  const auto attempt = catalog::find_attempt(round.store, run, catalog::Detail::full);
  if (halted) round.halted_flows.insert(run.flow);
  for (const catalog::Dependency& link : links) {
    round.store.arrivals.insert_unless_taken(
        {run.flow, link.job, job.id, !halted && policy::holds(link.condition, status), status,
         job.name.value_or(""), attempt ? attempt->outcome.result : std::nullopt});
    round.arrivals.emplace(run.flow, link.job);
  }
  round.stirred_flows.insert(run.flow);
}

void advance_flows(Round& round) {
  while (!round.arrivals.empty() || !round.stirred_flows.empty()) {
    if (round.arrivals.empty()) {
      close_if_run_out(round, round.stirred_flows.extract(round.stirred_flows.begin()).value());
    } else {
      const auto [flow, job] = round.arrivals.extract(round.arrivals.begin()).value();
      decide(round, flow, job, false);
    }
  }
}

}  // namespace cron::worker
