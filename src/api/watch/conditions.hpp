// What keeps this database's jobs from running, in the words that cron.health() and
// cron.job_status share.
#pragma once

#include "api/caller.hpp"
#include "worker/control.hpp"

namespace cron::api {

struct Trouble {
  std::string detail;
  std::string hint;
};

// Each of these is empty if all is well.
std::optional<Trouble> library_trouble();
std::optional<Trouble> standby_trouble();

struct Conditions {
  explicit Conditions(const Caller& caller);

  // The first reason that nothing can start, or that scheduled runs and retries cannot.
  std::optional<Trouble> blocker(bool is_pausable) const;

  bool has_no_slot() const { return workers.limits.slots < 1 || workers.limits.running < 1; }

  // How the slots are used, and how to get more.
  Trouble slots() const;

  // A standby cannot tell the primary's running runs from its waiting ones.
  bool is_standby = standby_trouble().has_value();
  worker::WorkerStatus workers{};
  std::optional<Trouble> scheduler;  // it cannot start, is held, or keeps failing
  std::optional<Trouble> pause;
};

// Why a job's owner cannot run it, worked out once for each owner and database.
class Obstacles {
 public:
  const std::optional<std::string>& of(const Job& job);

 private:
  std::map<policy::Lane, std::optional<std::string>> known_;
};

// When a queued run may start, if nothing else is in its way.
inline Instant ready_at(const policy::Run& run) {
  return run.not_before.value_or(run.scheduled_at);
}

// As the session shows a timestamptz, to the second.
std::string time_text(Instant time);

// "1 job", "2 jobs".
std::string counted(std::int64_t count, const std::string& noun);

}  // namespace cron::api
