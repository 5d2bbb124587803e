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

  // Requests quick runs until about that many are waiting.
  void top_up(int waiting);

  // In each database: stops, changes, pauses or requests something, and waits briefly for a run.
  void meddle();

  // Ends any pause that meddle began.
  void resume();

  // By the jobs' counters, which are cheap to read.
  std::int64_t finished_runs();

  // How many ends of runs meddle has been told of. The audit checks each.
  std::size_t confirmed_runs() const;

  // Ends the schedules, and waits until the last run is over.
  void wind_down();

  // The rules that were broken, given everything that the servers have logged.
  std::vector<std::string> audit(const std::string& log);

  // From history: the runs that began, the attempts by status, and the missed and skipped fires.
  std::map<std::string, std::int64_t> counts();

 private:
  struct Database {
    std::string name;
    Connection session;
    Rows told{};  // a run and its status
  };

  void await_run(Database& database);

  std::mt19937 random_;
  std::vector<Database> databases_;
};

}  // namespace cron::test
