// What the world outside asks of a scheduler: committed calls, stop_job, the clock and the
// settings.

#include "catalog/jobs.hpp"
#include "pg/settings.hpp"
#include "worker/dossier.hpp"
#include "worker/process.hpp"

namespace cron::worker {
namespace {

using catalog::Request;
using catalog::RequestKind;

// So that one large transaction does not hold up the runs that are due.
constexpr std::size_t kIdsPerRound = 1000;

// The fires that were due under the job's old timing. Only the first is known for certain; the rest
// are counted by the present schedule.
policy::Passed overdue_fires(const catalog::Job& job, const catalog::State& state, Instant until) {
  policy::Passed fires;
  auto fire = state.progress.due();
  if (!fire || *fire > until) return fires;
  fires.add(*fire);
  try {
    const catalog::JobSchedule schedule(job, state);
    while (fires.count < policy::kMaxCountedFires && (fire = schedule->next(*fire)) &&
           *fire <= until) {
      fires.add(*fire);
    }
  } catch (const schedule::Error&) {
    // The job has no schedule any more.
  }
  return fires;
}

// The time of a call, or the present if the clock has gone back since. The round's own time will
// not do: it was read before the snapshot, which shows calls made later.
Instant unless_ahead(const Round& round, Instant called) {
  return std::min(called, std::max(round.now, pg::clock_now()));
}

void replan(Round& round, Dossier& dossier, const Request& request) {
  const catalog::Job& job = *dossier.job();
  catalog::State& state = dossier.state();
  const Instant committed = unless_ahead(round, std::max(request.made_at, job.planned_at));
  policy::Passed overdue = overdue_fires(job, state, committed);
  if (catalog::JobSchedule* schedule = dossier.schedule()) {
    schedule->plan(state, committed);
    state.last_boot = (*schedule)->fires_at_startup() ? std::optional(request.boot) : std::nullopt;
    // A fire that the change only just overtook still runs.
    if (overdue.count == 1 && committed - overdue.first < kClockStep &&
        !state.progress.extra_fire) {
      state.progress.extra_fire = std::exchange(overdue, {}).first;
    }
  } else {
    state.planned_at = dossier.job()->planned_at;
  }
  dossier.pass(policy::Status::missed, overdue,
               "the job was changed or disabled before it could run");
}

void take_in_change(Round& round, Dossier& dossier, const Request& request) {
  if (dossier.job() != nullptr) {
    catalog::State& state = dossier.state();
    if (catalog::is_stale(state, *dossier.job())) {
      replan(round, dossier, request);
    } else if (const catalog::JobSchedule* schedule = dossier.schedule()) {
      schedule->timetable(state).refresh(unless_ahead(round, request.made_at));
    }
    if (request.kind == RequestKind::jobs_loaded) {
      // A restore is not a start of the server.
      if (state.last_boot) state.last_boot = request.boot;
      state.history_rows = static_cast<std::int64_t>(
          round.store.history.column<RunId>({catalog::Attempt::kByJob, {pg::equals(state.id)}}, 0)
              .size());
      round.upkeep.history_settings.clear();
    }
  }
  dossier.review_runs();
}

void take_in_run(Round& round, RunId id) {
  const auto queued = round.store.queue.find(id);
  if (!queued || round.memory.backlog.find(id) != nullptr) return;
  Dossier::open(round, queued->run.job, [&](Dossier& dossier) { dossier.admit(queued->run); });
}

template <class Test>
void stop_runs_of(Round& round, JobId job, Stop how, const std::string& message, Test is_wanted) {
  const policy::Backlog& backlog = round.memory.backlog;
  Dossier::open(round, job, [&](Dossier& dossier) {
    for (const RunId id : backlog.runs_of(job)) {
      const policy::Backlog::Entry entry = *backlog.find(id);
      if (is_wanted(entry)) dossier.stop(entry.run, how, message);
    }
  });
}

// pause(stop_running => true). The runs that the pause holds stay as they are.
void halt(Round& round, const Request& request) {
  std::set<JobId> jobs;
  for (const RunId id : round.memory.backlog.all_runs()) {
    jobs.insert(round.memory.backlog.find(id)->run.job);
  }
  for (const JobId job : jobs) {
    stop_runs_of(round, job, Stop::halt, "the run was cancelled by pause", [&](const auto& entry) {
      return entry.stage != policy::Backlog::Stage::paused && entry.run.id != request.spared &&
             (entry.run.flow <= request.up_to || entry.run.is_scheduled());
    });
  }
}

void serve(Round& round, const Request& request) {
  if (request.kind == RequestKind::halt) return halt(round, request);
  for (const std::int64_t id : request.ids) {
    if (request.kind == RequestKind::runs_queued) {
      take_in_run(round, RunId{id});
    } else if (request.kind == RequestKind::cancel || request.kind == RequestKind::terminate) {
      stop_runs_of(round, JobId{id},
                   request.kind == RequestKind::cancel ? Stop::cancel : Stop::terminate,
                   "the run was cancelled", [&](const auto& entry) {
                     return entry.run.id != request.spared &&
                            (entry.run.id <= request.up_to || entry.run.is_scheduled());
                   });
    } else {
      Dossier::open(round, JobId{id},
                    [&](Dossier& dossier) { take_in_change(round, dossier, request); });
    }
  }
}

// The queue is read, as it may hold requested runs that the backlog has yet to hear of.
void obey(Round& round, const StopOrder& order) {
  for (const RunId id :
       round.store.queue.column<RunId>({catalog::Queued::kByJob, {pg::equals(order.job)}}, 0)) {
    take_in_run(round, id);
  }
  stop_runs_of(round, order.job, order.how, "the run was cancelled before it started",
               [&](const auto& entry) { return entry.run.id <= order.up_to; });
}

void for_each_schedule(Round& round,
                       const std::function<void(Dossier&, catalog::JobSchedule&)>& visit) {
  for (const JobId id : round.store.states.column<JobId>({catalog::State::kById}, 0)) {
    Dossier::open(round, id, [&](Dossier& dossier) {
      if (catalog::JobSchedule* schedule = dossier.planned_schedule()) visit(dossier, *schedule);
    });
  }
}

void rewind(Round& round, Span step) {
  pg::report(LOG, "pg_cron_cpp noticed that the clock went back, and is planning its jobs again");
  for (const RunId id : round.memory.backlog.all_runs()) {
    auto queued = round.store.queue.find(id, catalog::Detail::full);
    if (!queued || !queued->run.not_before || round.memory.tickets.contains(id)) continue;
    *queued->run.not_before -= step;
    queued->run.suspect = round.memory.backlog.find(id)->run.suspect;
    round.store.queue.update(*queued);
    Dossier::open(round, queued->run.job, [&](Dossier& dossier) { dossier.admit(queued->run); });
  }
  for_each_schedule(round, [&](Dossier& dossier, catalog::JobSchedule& schedule) {
    schedule.move_anchor(dossier.state(), round.now);
    schedule.timetable(dossier.state()).rewind(round.now, step);
  });
  round.upkeep.clock = round.now;
  round.upkeep.sweep_at = policy::earliest(round.upkeep.sweep_at, {round.now});
}

}  // namespace

void follow_clock_and_settings(Round& round) {
  if (round.now < round.upkeep.clock - kClockStep) rewind(round, round.upkeep.clock - round.now);
  const std::string settings = pg::schedule_settings_version();
  if (std::exchange(round.upkeep.schedule_settings, settings) == settings) return;
  for_each_schedule(round, [&](Dossier& dossier, catalog::JobSchedule& schedule) {
    if (dossier.job()->from_pg_cron) schedule.timetable(dossier.state()).refresh(round.now);
  });
}

bool serve_requests(Round& round) {
  for (const StopOrder& order : round.mail.orders) obey(round, order);
  std::int64_t& next = round.memory.next_request;
  next = std::min(next, round.mail.lowest_request);
  std::size_t served = 0;
  bool drained = true;
  round.store.requests.scan({Request::kById, {{1, pg::Comparison::at_least, next}}},
                            [&](const catalog::Stored<Request>& request) {
                              next = request.transaction;
                              drained = served < kIdsPerRound;
                              if (!drained) return false;
                              served += request.ids.size() + 1;
                              serve(round, request);
                              round.store.requests.remove(request, pg::Wait::block);
                              return true;
                            });
  round.has_more |= !drained;
  return drained;
}

}  // namespace cron::worker
