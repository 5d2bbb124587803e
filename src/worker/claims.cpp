// Turns fires that are due into queued runs.

#include "catalog/history.hpp"
#include "catalog/jobs.hpp"
#include "worker/dossier.hpp"
#include "worker/process.hpp"

namespace cron::worker {
namespace {

using catalog::State;
using policy::Status;

// The first claim of a crowd is small, so that executors get going while the rest is claimed.
constexpr std::size_t kFirstBatch = 128;
constexpr std::size_t kBatch = 1024;
constexpr std::chrono::milliseconds kBatchTime{50};

// How far back history is searched for a fire that the clock has come to again.
constexpr std::size_t kRowsSearched = 2000;

constexpr std::size_t kJobsWarmedFor = 32;

bool has_run(Round& round, JobId job, Instant fire) {
  const auto is_for_fire = [&](const policy::Run& run) {
    return run.is_scheduled() && run.scheduled_at == fire;
  };
  const auto unfinished = round.memory.backlog.runs_of(job);
  return std::any_of(unfinished.begin(), unfinished.end(),
                     [&](RunId id) { return is_for_fire(round.memory.backlog.find(id)->run); }) ||
         catalog::newest_attempt(round.store, job, kRowsSearched, [&](const catalog::Attempt& row) {
           return is_for_fire(row.run) && row.outcome.started_at;
         });
}

void claim(Round& round, Dossier& dossier, Instant noticed) {
  State& state = dossier.state();
  const catalog::JobSchedule* schedule = dossier.planned_schedule();
  if (schedule == nullptr || state.tally.exceeds_max_failures(dossier.job()->options)) return;
  const policy::Backlog& backlog = round.memory.backlog;
  const policy::Claim claim = schedule->timetable(state).claim(
      {noticed, round.now}, backlog.occupancy(state.id),
      [&](Instant fire) { return has_run(round, state.id, fire); });
  if (claim.cancel_older) {
    for (const RunId id : backlog.runs_of(state.id)) {
      dossier.stop(policy::Run(backlog.find(id)->run), Stop::cancel, "a newer run replaced it");
    }
  }
  dossier.pass(Status::missed, claim.missed,
               "the scheduler was down or paused, or the clock jumped");
  dossier.pass(Status::skipped, claim.skipped, "an earlier run had not finished");
  for (const Instant fire : claim.runs) dossier.enqueue(policy::Cause::schedule, fire);
}

void find_due_jobs(Round& round, Span waited) {
  Memory& memory = round.memory;
  auto jobs = round.store.states.column<JobId>({State::kByDue,
                                                {{1, pg::Comparison::greater, memory.scanned_until},
                                                 {1, pg::Comparison::at_most, round.now}}},
                                               0);
  memory.scanned_until = round.now;
  if (!jobs.empty()) memory.due.push_back({std::move(jobs), round.now - waited});
}

// Asks for executors, and fills the caches that the claim will need.
void get_ready(Round& round, Instant due) {
  round.store.queue.prepare_to_write();
  round.store.states.prepare_to_write();
  round.outbox.warm_until = steady_now() + (due - round.now) + kLead;
  const auto jobs = round.store.states.column<JobId>(
      {State::kByDue,
       {{1, pg::Comparison::at_least, due}, {1, pg::Comparison::at_most, due + kLead / 2}}},
      0, kJobsWarmedFor);
  for (const JobId job : jobs) {
    Dossier::open(round, job, [&](Dossier& dossier) {
      if (dossier.planned_schedule() == nullptr) return;
      const policy::Lane lane = dossier.gate().lane;
      if (!catalog::obstacle_to_running(lane.owner, static_cast<Oid>(lane.database)))
        ++round.outbox.warm[lane];
    });
  }
}

}  // namespace

void claim_startup_fires(Round& round) {
  if (round.memory.paused || std::exchange(round.memory.has_fired_startup, true)) return;
  for (const JobId job : round.store.states.column<JobId>({State::kAwaitingStartup}, 0)) {
    Dossier::open(round, job, [&](Dossier& dossier) {
      State& state = dossier.state();
      const catalog::JobSchedule* schedule = dossier.planned_schedule();
      if (schedule == nullptr || std::exchange(state.last_boot, board().boot) == board().boot)
        return;
      if (schedule->timetable(state).claim_startup(round.now, dossier.job()->start_given)) {
        dossier.enqueue(policy::Cause::startup, round.now);
      }
    });
  }
}

void claim_due_fires(Round& round, Span waited) {
  Memory& memory = round.memory;
  if (memory.paused) return;
  const std::size_t most = memory.due.empty() ? kFirstBatch : kBatch;
  find_due_jobs(round, waited);
  const SteadyTime deadline = steady_now() + kBatchTime;
  for (std::size_t i = 0; i < most && !memory.due.empty() && steady_now() < deadline; ++i) {
    Memory::Due& due = memory.due.back();
    const JobId job = due.jobs[due.next++];
    const Instant noticed = due.noticed;
    if (due.next == due.jobs.size()) memory.due.pop_back();
    Dossier::open(round, job, [&](Dossier& dossier) { claim(round, dossier, noticed); });
  }
}

void look_ahead(Round& round) {
  Memory& memory = round.memory;
  if (const auto* delayed = memory.backlog.first_delayed()) round.wake_by(delayed->run.not_before);
  if (memory.paused) return;
  round.has_more |= !memory.due.empty();
  const auto next = round.store.states.column<Instant>(
      {State::kByDue, {{1, pg::Comparison::greater, memory.scanned_until}}}, 1, 1);
  if (next.empty()) return;
  round.wake_by(next.front());
  if (memory.warmed_for && next.front() <= *memory.warmed_for) return;
  if (next.front() - kLead / 2 > round.now) {
    round.warm_at = next.front() - kLead / 2;
    return;
  }
  memory.warmed_for = next.front() + kLead / 2;
  get_ready(round, next.front());
}

}  // namespace cron::worker
