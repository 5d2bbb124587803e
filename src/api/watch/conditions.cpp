#include "api/watch/conditions.hpp"

#include "catalog/jobs.hpp"
#include "pg/roles.hpp"
#include "pg/settings.hpp"

extern "C" {
#include <access/xlog.h>
#include <storage/lock.h>
#include <utils/timestamp.h>
}

namespace cron::api {
namespace {

std::string more_processes() {
  return "max_worker_processes (now " + std::to_string(max_worker_processes) +
         ") and restart the server.";
}

bool holds(const LockInstanceData& lock, LOCKMODE mode) {
  return (lock.holdMask & LOCKBIT_ON(mode)) != 0;
}

// SQL's own advisory locks end in 1 or 2.
bool is_restore(const LockInstanceData& lock, const catalog::Installation& installation) {
  const LOCKTAG& tag = lock.locktag;
  return tag.locktag_type == LOCKTAG_ADVISORY && tag.locktag_field4 > 2 &&
         tag.locktag_field2 == static_cast<uint32>(catalog::Topic::restore) &&
         tag.locktag_field3 == installation.extension() && holds(lock, ShareLock);
}

bool blocks_writes(const LockInstanceData& lock, const catalog::Installation& installation) {
  if (lock.locktag.locktag_type != LOCKTAG_RELATION || lock.holdMask < LOCKBIT_ON(ShareLock)) {
    return false;
  }
  for (std::size_t i = 0; i < catalog::kTableCount; ++i) {
    if (lock.locktag.locktag_field2 == installation[static_cast<catalog::Member>(i)]) return true;
  }
  return false;
}

// Reads the lock table, as pg_locks does: trying the locks would hold up the scheduler.
std::optional<Trouble> lock_trouble(const catalog::Installation& installation) {
  const LockData* locks = pg::call(GetLockStatusData);
  for (const LockInstanceData& lock : std::span(locks->locks, locks->nelements)) {
    if (lock.locktag.locktag_field1 != MyDatabaseId) continue;
    if (is_restore(lock, installation)) {
      return Trouble{"jobs are held by a restore, in process " + std::to_string(lock.pid),
                     "They go on when that session ends."};
    }
    if (blocks_writes(lock, installation)) {
      return Trouble{"the scheduler's tables are locked by process " + std::to_string(lock.pid),
                     "Jobs go on when that transaction ends."};
    }
  }
  return std::nullopt;
}

std::optional<Trouble> scheduler_trouble(const Caller& caller,
                                         const worker::WorkerStatus& workers) {
  if (auto trouble = library_trouble()) return trouble;
  if (auto trouble = standby_trouble()) return trouble;
  if (pg::find_database(MyDatabaseId).value().is_template) {
    return Trouble{"no job runs in a template database",
                   "Copy the database, or use ALTER DATABASE ... IS_TEMPLATE false."};
  }
  if (!workers.launcher_alive) {
    return Trouble{"the launcher is not running: it has no worker slot, or is restarting",
                   "If this lasts, raise " + more_processes()};
  }
  if (auto trouble = lock_trouble(caller.installation)) return trouble;
  if (!workers.last_error) return std::nullopt;
  // The error may be about anyone's job.
  return Trouble{"the scheduler keeps failing" +
                     (pg::call(superuser) ? ": " + *workers.last_error : std::string()),
                 "See the server log."};
}

std::optional<Trouble> pause_trouble(const catalog::Installation& installation) {
  if (!pg::settings().launch_active_jobs) {
    return Trouble{"cron.launch_active_jobs is off", "Turn it on, and reload the configuration."};
  }
  const auto pause =
      catalog::Store(installation, pg::Access::read).pause.first({catalog::Pause::kById});
  if (!pause) return std::nullopt;
  return Trouble{"this database has been paused since " + time_text(pause->since),
                 "Its owner can CALL cron.resume()."};
}

}  // namespace

std::optional<Trouble> library_trouble() {
  if (worker::has_board()) return std::nullopt;
  return Trouble{"pg_cron_cpp is not in shared_preload_libraries",
                 "Add it there, and restart the server."};
}

std::optional<Trouble> standby_trouble() {
  if (!pg::call(RecoveryInProgress)) return std::nullopt;
  return Trouble{"this server is a standby",
                 "Jobs run on the primary, and here after a promotion."};
}

Conditions::Conditions(const Caller& caller)
    : workers(worker::has_board() ? worker::worker_status() : worker::WorkerStatus{}),
      scheduler(scheduler_trouble(caller, workers)),
      pause(pause_trouble(caller.installation)) {}

std::optional<Trouble> Conditions::blocker(bool is_pausable) const {
  if (scheduler) return scheduler;
  if (is_pausable && pause) return pause;
  if (has_no_slot()) return slots();
  return std::nullopt;
}

Trouble Conditions::slots() const {
  const int most = has_no_slot() ? 0 : workers.limits.executors();
  const std::string hint =
      most >= workers.limits.running ? "Raise cron.max_running_jobs." : "Raise " + more_processes();
  if (most == 0) return {"there is no worker slot for jobs", hint};
  return {std::to_string(workers.busy_executors) + " of at most " + counted(most, "executor") +
              " busy in the cluster",
          hint};
}

const std::optional<std::string>& Obstacles::of(const Job& job) {
  const Oid database = catalog::database_of(job);
  const policy::Lane lane{job.owner, policy::DatabaseId{database}};
  if (const auto known = known_.find(lane); known != known_.end()) return known->second;
  const auto obstacle = catalog::obstacle_to_running(job.owner, database);
  return known_[lane] = obstacle ? std::optional(obstacle->message()) : std::nullopt;
}

std::string time_text(Instant time) {
  const Datum datum = pg::put(Instant(std::chrono::floor<std::chrono::seconds>(time))).value;
  return pg::call(timestamptz_to_str, DatumGetTimestampTz(datum));
}

std::string counted(std::int64_t count, const std::string& noun) {
  return std::to_string(count) + ' ' + noun + (count == 1 ? "" : "s");
}

}  // namespace cron::api
