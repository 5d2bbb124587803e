// A job's runs: every way into the queue, and the one way out of it.

#include "catalog/history.hpp"
#include "catalog/jobs.hpp"
#include "worker/dossier.hpp"

namespace cron::worker {

using catalog::outcome_of;
using policy::Cause;
using policy::Run;
using policy::Status;

policy::Gate Dossier::gate() const {
  if (!job_) return {};
  const policy::Options& options = job_->options;
  return {{job_->owner, policy::DatabaseId{catalog::database_of(*job_)}},
          options.priority,
          options.on_overlap != policy::OnOverlap::allow,
          options.fresh_session,
          options.notify_channel.has_value(),
          options.concurrency_group};
}

void Dossier::count_history_row() {
  round_.memory.pruner.note_row(id_, ++state().history_rows, round_.upkeep, round_.now);
}

void Dossier::enqueue(Cause cause, Instant scheduled_at, std::optional<RunId> flow) {
  const RunId id = store_.installation.new_run_id();
  Run run{id, id_, flow.value_or(id), cause, scheduled_at};
  if (run.is_scheduled() && job_->options.jitter > Span::zero()) {
    run.not_before = scheduled_at + policy::jitter_of(id, job_->options.jitter);
  }
  store_.queue.insert({run, board().boot, 0, job_->owner, job_->name, std::nullopt});
  round_.memory.backlog.add(run, gate());
  round_.must_flush = true;
}

void Dossier::pass(Status status, policy::Passed fires, const std::string& message,
                   std::optional<RunId> flow) {
  if (fires.count == 0) return;
  const RunId id = store_.installation.new_run_id();
  const Run run{id, id_, flow.value_or(id), flow ? Cause::dependency : Cause::schedule,
                fires.first};
  const catalog::Attempt attempt{run,
                                 job_->owner,
                                 fires.count,
                                 job_->name,
                                 outcome_of(status, message),
                                 job_->database,
                                 std::nullopt};
  store_.history.insert(attempt);
  count_history_row();
  state().tally.add({status, std::nullopt, round_.now});
  tell_others(run, status, true, Stop::none);
}

void Dossier::admit(const Run& run) {
  if (unreadable_ != nullptr) return conclude(run, outcome_of(Status::failed, *unreadable_));
  if (!job_) return conclude(run, outcome_of(Status::cancelled, "the job was dropped"));
  if (policy::is_withdrawn(run, job_->options, job_->last_disabled)) {
    return conclude(run, outcome_of(run.attempt == 1 ? Status::skipped : Status::cancelled,
                                    "the job was disabled"));
  }
  round_.memory.backlog.remove(run.id);
  round_.memory.tickets.erase(run.id);
  round_.memory.backlog.add(run, gate());
}

void Dossier::adopt(const Run& run, Ticket* ticket) {
  round_.memory.backlog.add_posted(run, gate());
  if (ticket != nullptr) round_.memory.tickets[run.id] = ticket;
}

void Dossier::review_runs() {
  Memory& memory = round_.memory;
  for (const RunId id : memory.backlog.runs_of(id_)) {
    const policy::Backlog::Entry entry = *memory.backlog.find(id);
    if (entry.stage != policy::Backlog::Stage::posted) {
      admit(entry.run);
    } else if (const auto posted = memory.tickets.find(id); posted != memory.tickets.end()) {
      const Board::Lock lock;
      board().recall(*posted->second);
    }
  }
}

void Dossier::stop(const Run& run, Stop how, const std::string& message) {
  const auto posted = round_.memory.tickets.find(run.id);
  if (posted == round_.memory.tickets.end()) {
    return conclude(run, outcome_of(Status::cancelled, pg::Error(ERRCODE_QUERY_CANCELED, message)),
                    how);
  }
  const Board::Lock lock;
  board().stop(*posted->second, how);
}

void Dossier::conclude(const Run& run, catalog::Outcome outcome, Stop stop, bool partly_committed) {
  const policy::Ending ending{outcome.status, outcome.started_at, outcome.finished_at,
                              partly_committed};
  const bool keeps_command = job_ && job_->from_pg_cron;
  if (const auto job = keeps_command ? store_.jobs.find(id_, catalog::Detail::full) : job_) {
    store_.history.insert(catalog::attempt_of(run, *job, std::move(outcome)));
  } else if (const auto queued = store_.queue.find(run.id)) {
    store_.history.insert({run, queued->owner, 1, queued->job_name, std::move(outcome), {}, {}});
  }
  conclude(run, ending, stop);
}

void Dossier::conclude(const Run& run, const policy::Ending& ending, Stop stop) {
  Memory& memory = round_.memory;
  memory.backlog.remove(run.id);
  memory.tickets.erase(run.id);
  round_.must_flush = true;
  count_history_row();
  store_.marks.remove_all({catalog::Mark::kById, {pg::equals(run.id)}}, pg::Wait::block);

  auto next =
      job_ && stop == Stop::none ? policy::next_attempt(run, ending, job_->options) : std::nullopt;
  if (next && policy::is_withdrawn(*next, job_->options, job_->last_disabled)) next.reset();
  if (auto queued = next ? store_.queue.find(run.id, catalog::Detail::full) : std::nullopt) {
    queued->run = *next;
    queued->boot = board().boot;
    store_.queue.update(*queued);
    memory.backlog.add(*next, gate());
  } else {
    store_.queue.remove_all({catalog::Queued::kById, {pg::equals(run.id)}}, pg::Wait::block);
    state().tally.add(ending);
    if (run.is_scheduled()) last_ended_ = ending.finished_at;
    // A fire that was withdrawn does not use up one of max_runs.
    const bool was_withdrawn = run.is_scheduled() && ending.status == Status::skipped;
    if (was_withdrawn && state().progress.runs > 0) --state().progress.runs;
  }
  tell_others(run, ending.status, !next, stop);
}

void Dossier::tell_others(const Run& run, Status status, bool is_last, Stop stop) {
  if (job_ && job_->options.notify_channel) {
    const auto attempt = catalog::find_attempt(store_, run, catalog::Detail::full);
    if (attempt) round_.events.ended(*job_, *attempt, !is_last);
  }
  if (!is_last) return;
  const bool is_dependent = run.cause == Cause::dependency;
  if (is_dependent) {
    store_.arrivals.remove_all(
        {catalog::Arrival::kById, {pg::equals(run.flow), pg::equals(id_, 2)}}, pg::Wait::block);
    round_.stirred_flows.insert(run.flow);
  }
  // A fire that got no run starts no flow.
  if (job_ && (is_dependent || (status != Status::missed && status != Status::skipped))) {
    tell_dependents(round_, *job_, run, status, stop == Stop::halt);
  }
}

}  // namespace cron::worker
