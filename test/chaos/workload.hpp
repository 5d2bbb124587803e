// A seeded mix of jobs in two databases, what their users do to them, and the audit of the result.
// workload.sql and audit.sql hold the details.
#pragma once

#include <map>
#include <random>
#include <string>
#include <vector>

#include "harness/connection.hpp"

namespace cron::test {

// A number that make passes on, or the default if it was not given.
std::int64_t number_from_environment(const char* name, std::int64_t otherwise);

class Workload {
 public:
  // Creates the roles, databases and jobs. `conninfo` is a superuser's.
  Workload(const std::string& conninfo, std::uint32_t seed);

  void reconnect();

  // Keeps about `backlog` quick runs waiting until that many runs are over. Then users stop,
  // change, pause or request something, and wait briefly for a run. It leaves the workers busy.
  void work_until(std::int64_t runs, int backlog);

  // Asks wait_for_run about the newest requested runs in history, whose rows may not be durable
  // yet. It writes nothing.
  void ask_about_latest_runs();

  // By the jobs' counters, which are cheap to read.
  std::int64_t finished_runs();

  // Ends the schedules, and waits until the last run is over.
  void wind_down();

  // The rules that were broken, given everything that the servers have logged.
  std::vector<std::string> audit(const std::string& log);

  // From history: the runs that began, the attempts by status, and the missed and skipped fires.
  // Also how many ends of runs a waiter was told of, each of which the audit checks.
  std::map<std::string, std::int64_t> counts();

 private:
  struct Database {
    std::string name;
    Connection session;
    Rows told{};  // a run and its status
  };

  void top_up(int waiting);
  void meddle();
  static void await_run(Database& database, const std::string& run, const char* timeout);

  std::mt19937 random_;
  std::vector<Database> databases_;
};

}  // namespace cron::test
