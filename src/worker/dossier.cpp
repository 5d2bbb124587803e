// The job itself: reading it, retiring it, and saving its state. Its runs are in dossier_runs.cpp.

#include "worker/dossier.hpp"

#include "catalog/jobs.hpp"

namespace cron::worker {
namespace {

constexpr std::chrono::seconds kLockedRowRetry{1};

}  // namespace

void Dossier::open(Round& round, JobId job, const std::function<void(Dossier&)>& work) {
  round.in_hand = job;
  Dossier dossier(round, job);
  work(dossier);
  dossier.settle();
  dossier.save();
  round.in_hand.reset();
}

Dossier::Dossier(Round& round, JobId id) : round_(round), store_(round.store), id_(id) {
  const auto blamed = round.unreadable.find(id);
  if (blamed == round.unreadable.end()) {
    job_ = store_.jobs.find(id);
    return;
  }
  unreadable_ = &blamed->second;
  catalog::try_disable_job(store_, id, "its stored row cannot be read: " + unreadable_->message());
}

catalog::State& Dossier::state() {
  if (state_) return *state_;
  if (job_) state_ = store_.states.find(id_);
  if (state_) {
    stored_state_ = static_cast<catalog::State&>(*state_);
  } else {
    state_.emplace().id = id_;
  }
  return *state_;
}

catalog::JobSchedule* Dossier::schedule() {
  if (!job_ || !job_->options.enabled || !catalog::has_schedule(*job_)) return nullptr;
  try {
    if (!schedule_) schedule_.emplace(*job_, state());
    return &*schedule_;
  } catch (const schedule::Error& error) {
    disable(error.message(), true);
    return nullptr;
  }
}

catalog::JobSchedule* Dossier::planned_schedule() {
  return job_ && !catalog::is_stale(state(), *job_) ? schedule() : nullptr;
}

// If the row is locked, the job stays quiet until the next try.
void Dossier::disable(const std::string& reason, bool is_problem) {
  job_->options.enabled = false;
  must_retry_ =
      !catalog::try_disable_job(store_, id_, is_problem ? std::optional(reason) : std::nullopt);
  if (must_retry_) return;
  if (is_problem) pg::report(LOG, catalog::job_label(*job_) + " was disabled: " + reason);
  round_.events.disabled(*job_, reason);
  round_.must_flush = true;
  job_ = store_.jobs.find(id_);
  review_runs();
}

void Dossier::retire() {
  if (!job_->options.auto_drop || !state().tally.ended_well()) {
    return disable("its schedule has no more fires", false);
  }
  must_retry_ = !store_.jobs.lock(*job_, pg::Wait::skip) ||
                !catalog::remove_job(store_, *job_, pg::Wait::skip);
  if (must_retry_) return;
  round_.events.disabled(*job_, "its schedule has no more fires, and it was dropped");
  schedule_.reset();
  job_.reset();
}

void Dossier::settle() {
  if (!state_) return;
  const catalog::JobSchedule* schedule = planned_schedule();
  if (schedule == nullptr) return;
  if (state_->tally.exceeds_max_failures(job_->options)) {
    const std::int32_t failures = state_->tally.failures_in_a_row;
    const std::string often = failures == 1 ? "once" : std::to_string(failures) + " times in a row";
    return disable("it failed " + often + ", which reaches max_failures", true);
  }
  policy::Timetable timetable = schedule->timetable(*state_);
  const policy::Backlog& backlog = round_.memory.backlog;
  if (!backlog.has_scheduled_run(id_)) timetable.rest(last_ended_.value_or(round_.now));
  // pg_cron keeps a job active even if it can never fire.
  const bool has_had_its_turn = !job_->from_pg_cron || state_->progress.last_fire;
  if (timetable.is_spent(round_.now) && backlog.occupancy(id_).unfinished == 0 &&
      has_had_its_turn) {
    retire();
  }
}

void Dossier::save() {
  if (!job_) {
    store_.states.remove_all({catalog::State::kById, {pg::equals(id_)}}, pg::Wait::skip);
    return;
  }
  if (!state_) return;
  catalog::State& state = *state_;
  const bool is_planned = !catalog::is_stale(state, *job_);
  if (is_planned && !must_retry_ && !(job_->options.enabled && catalog::has_schedule(*job_))) {
    state.progress.next_fire = state.progress.extra_fire = std::nullopt;
    state.last_boot.reset();
  }
  // A stale state waits for the request that comes with the job's change.
  state.due_at = is_planned ? state.progress.due() : std::nullopt;
  if (must_retry_) state.due_at = round_.now + kLockedRowRetry;

  if (stored_state_ && catalog::State::columns(*stored_state_) == catalog::State::columns(state)) {
    return;
  }
  if (stored_state_) {
    store_.states.update(*state_);
  } else {
    store_.states.insert(state);
  }
  const bool has_moved = !stored_state_ || stored_state_->due_at != state.due_at;
  if (has_moved && state.due_at && *state.due_at <= round_.memory.scanned_until) {
    round_.memory.due.push_back({{id_}, round_.now});
  }
}

}  // namespace cron::worker
