// What an ordinary session asks of the workers, and sees of them. All but live_runs needs
// has_board().
#pragma once

#include "worker/board.hpp"

namespace cron::worker {

// What a transaction that has just committed means for this database's workers.
struct Summons {
  std::optional<std::int64_t> request;  // its number, if it wrote requests
  bool recall = false;                  // waiting tickets may no longer be allowed to start
  std::optional<policy::Lane> warm;     // a run is on its way to this lane
};
void summon_scheduler(const Summons& summons) noexcept;

void announce_changed_databases() noexcept;

// Stops the job's runs up to that one, wherever they are.
void stop_runs(JobId job, RunId up_to, Stop how);

// Sends our workers out of a database, waits for those that are not running a job, and starts no
// more there until end_eviction. Returns false if there is nothing to end.
bool begin_eviction(Oid database);
void await_eviction(Oid database);
void end_eviction(Oid database) noexcept;

// An attempt that an executor has begun, and that the scheduler has yet to reap.
struct LiveRun {
  policy::Run run;
  policy::Owner owner;
  std::int32_t pid;
  Instant started_at;
};
std::vector<LiveRun> live_runs(Oid extension);

// Waits until runs or workers may have moved on, or for `most`. Call it in a loop that tests a
// condition each time: the first call only starts listening.
class ProgressWait : pg::Pinned {
 public:
  ~ProgressWait() { ConditionVariableCancelSleep(); }
  void operator()(std::chrono::milliseconds most) const;
};

// Marks this process, if it is an executor, as waiting for another run.
class WaitingForRun : pg::Pinned {
 public:
  WaitingForRun() { set(true); }
  ~WaitingForRun() { set(false); }

  // Whether this is an executor, and every other that there may be is doing the same.
  static bool is_every_executor();

 private:
  static void set(bool waiting);
};

struct WorkerStatus {
  bool launcher_alive;
  bool scheduler_alive;  // in this database; one that has nothing to do leaves
  policy::SlotLimits limits;
  int schedulers;  // in the cluster
  int executors;
  int busy_executors;
  bool is_short;                          // of slots
  std::optional<Span> longest_wait;       // of this database's for a slot
  std::optional<std::string> last_error;  // of this database's scheduler, while it keeps failing
};
WorkerStatus worker_status();

}  // namespace cron::worker
