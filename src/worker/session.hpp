// An executor's login, and what keeps it as good as a new one from run to run.
#pragma once

#include <random>

#include "pg/error.hpp"

namespace cron::worker {

class Session {
 public:
  // Logs in. A refusal is FATAL.
  Session(Oid database, Oid role);

  // Whether a new login could get other rights or settings than this one has. Needs a transaction.
  bool is_outdated() const;

  // After a run: drops all that it can of what the run left behind.
  void reset();

 private:
  Oid role_;
  std::uint64_t settings_version_ = 0;
  std::mt19937_64 seeds_;
};

}  // namespace cron::worker
