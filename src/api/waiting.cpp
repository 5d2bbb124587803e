#include "api/waiting.hpp"

#include "api/changes.hpp"
#include "catalog/jobs.hpp"
#include "worker/control.hpp"

extern "C" {
#include <utils/builtins.h>
#include <utils/memutils.h>
#include <utils/snapmgr.h>
}

namespace cron::api {
namespace {

using namespace std::chrono_literals;
using catalog::run_label;
using worker::LiveRun;

// Nothing announces that a run has begun to wait for a lock.
constexpr auto kDeadlockCheck = 250ms;

// Whether any of the processes is this one, or waits for it, directly or through others.
bool waits_for_me(std::vector<int> pids) {
  for (std::size_t i = 0; i < pids.size(); ++i) {
    if (pids[i] == MyProcPid) return true;
    for (const PGFunction blockers : {pg_blocking_pids, pg_safe_snapshot_blocking_pids}) {
      const Datum found =
          pg::call([&] { return DirectFunctionCall1(blockers, Int32GetDatum(pids[i])); });
      for (const Datum blocker : pg::elements(found)) {
        if (std::find(pids.begin(), pids.end(), DatumGetInt32(blocker)) == pids.end()) {
          pids.push_back(DatumGetInt32(blocker));
        }
      }
    }
  }
  return false;
}

// The processes that must get on before the run can end: its own, or those whose turn comes first.
std::vector<int> processes_ahead(catalog::Store& store, const policy::Run& run,
                                 const std::vector<LiveRun>& live) {
  const auto job = store.jobs.find(run.job);
  std::vector<int> pids;
  for (const LiveRun& other : live) {
    if (other.run.id == run.id) return {other.pid};
    const auto theirs =
        job && job->options.concurrency_group ? store.jobs.find(other.run.job) : std::nullopt;
    const bool shares_group = theirs && theirs->owner == job->owner &&
                              theirs->options.concurrency_group == job->options.concurrency_group;
    const bool shares_job =
        job && other.run.job == run.job && job->options.on_overlap != policy::OnOverlap::allow;
    if (shares_group || shares_job) pids.push_back(other.pid);
  }
  return pids;
}

void refuse_deadlock(catalog::Store& store, const policy::Run& run,
                     const std::vector<LiveRun>& live) {
  if (waits_for_me(processes_ahead(store, run, live))) {
    throw pg::Error(
        ERRCODE_T_R_DEADLOCK_DETECTED,
        "cannot wait for " + run_label(run.id) + ", as it is waiting for this session",
        "It needs a lock, a snapshot or a turn that the caller holds.",
        "CALL cron.run_job(..., wait => true) holds no lock or snapshot while it waits.");
  }
}

void refuse_hopeless_wait(RunId run) {
  require_scheduler();
  if (!changes::has_queued(run)) return;
  throw pg::Error(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                  "cannot wait for " + run_label(run) + " in the transaction that requested it",
                  "A run starts once its request has been committed.",
                  "Commit first, or use CALL cron.run_job(..., wait => true).");
}

RunStanding look(RunId run, bool checks_deadlock) {
  const Caller caller(Caller::Intent::look);
  const auto live = worker::live_runs(caller.installation.extension());
  catalog::Store store(caller.installation, pg::Access::read);
  const auto queued = store.queue.find(run);
  const auto last = queued ? std::nullopt : store.history.find(run, catalog::Detail::full);
  if (!queued && !last)
    throw pg::Error(ERRCODE_UNDEFINED_OBJECT, run_label(run) + " does not exist");
  const Owner owner = queued ? queued->owner : last->owner;
  if (!caller.may_watch(owner)) throw permission_denied(owner);
  if (last) return static_cast<const catalog::Attempt&>(*last);

  refuse_hopeless_wait(run);
  if (checks_deadlock) refuse_deadlock(store, queued->run, live);
  const bool is_running = std::any_of(live.begin(), live.end(),
                                      [&](const LiveRun& each) { return each.run.id == run; });
  return is_running ? "running" : "queued";
}

// Jobs that wait for jobs can take every worker. One look may catch them just as one is let go.
void refuse_starvation(RunId run, const RunStanding& standing, int& sightings) {
  const bool is_stuck =
      std::get<std::string>(standing) == "queued" && worker::WaitingForRun::is_every_executor();
  sightings = is_stuck ? sightings + 1 : 0;
  if (sightings < 4) return;
  throw pg::Error(
      ERRCODE_T_R_DEADLOCK_DETECTED,
      "cannot wait for " + run_label(run) + ", as every worker is itself waiting for a run", {},
      "Use cron.add_dependency to run one job after another.");
}

}  // namespace

RunStanding wait_for_run(RunId run, std::optional<Span> timeout,
                         const std::function<void()>& before_sleep) {
  const worker::SteadyTime began = worker::steady_now();
  const auto deadline =
      began + std::min<Span>(timeout.value_or(Span::max()), std::chrono::years(100));
  MemoryContext memory = pg::call([] {
    return AllocSetContextCreate(CurrentMemoryContext, "cron wait", ALLOCSET_SMALL_SIZES);
  });
  std::optional<worker::ProgressWait> wait;
  std::optional<worker::WaitingForRun> waiting;
  int sightings = 0;
  for (auto next_check = began + kDeadlockCheck;;) {
    const pg::Scratch scratch(memory);
    const worker::SteadyTime now = worker::steady_now();
    const bool checks = now >= next_check;
    RunStanding standing = look(run, checks);
    if (std::holds_alternative<catalog::Attempt>(standing) || now >= deadline) return standing;
    if (checks) {
      if (!timeout) refuse_starvation(run, standing, sightings);
      next_check = now + kDeadlockCheck;
    }
    if (!wait) {
      wait.emplace();
      if (!timeout) waiting.emplace();
    }
    before_sleep();
    pg::call(InvalidateCatalogSnapshot);
    (*wait)(std::chrono::ceil<std::chrono::milliseconds>(
        std::min<worker::SteadyTime>(deadline, next_check) - now));
  }
}

}  // namespace cron::api
