#include "chaos/workload.hpp"

#include <array>
#include <cstdlib>
#include <sstream>

#include "harness/process.hpp"

namespace cron::test {
namespace {

std::vector<std::string> lines_with(const std::string& log, const std::string& text) {
  std::vector<std::string> found;
  std::istringstream lines(log);
  for (std::string line; std::getline(lines, line);) {
    if (const std::size_t at = line.find(text); at != std::string::npos) {
      found.push_back(line.substr(at + text.size()));
    }
  }
  return found;
}

// No fault is an excuse for these.
std::vector<std::string> complaints_in(const std::string& log) {
  std::vector<std::string> complaints;
  for (const std::string sign : {"launcher: ERROR", "scheduler: ERROR", "executor failed",
                                 "duplicate key", "deadlock detected", " leak", "not closed"}) {
    const auto lines = lines_with(log, sign);
    if (!lines.empty()) complaints.push_back("the log has: " + sign + lines.front());
  }
  return complaints;
}

}  // namespace

std::int64_t number_from_environment(const char* name, std::int64_t otherwise) {
  const char* text = std::getenv(name);
  return text != nullptr && *text != '\0' ? std::stoll(text) : otherwise;
}

Workload::Workload(const std::string& conninfo, std::uint32_t seed) : random_(seed) {
  Connection admin(conninfo);
  admin.exec("CREATE ROLE ann LOGIN; CREATE ROLE bob LOGIN; CREATE ROLE cyd LOGIN");
  for (const std::string name : {"shop", "depot"}) {
    // Each role may vacuum the table that it owns through this one.
    admin.exec("CREATE ROLE " + name + " ROLE ann, bob, cyd");
    admin.exec("CREATE DATABASE " + name);
    admin.exec("ALTER DATABASE " + name + " SET chaos.halts = " + (name == "depot" ? "on" : "off"));
    Connection session(conninfo + " dbname=" + name);
    session.exec("SET chaos.seed = " + std::to_string(random_()) + ";" +
                 read_file("test/chaos/workload.sql") + "ALTER TABLE scrap OWNER TO " + name);
    databases_.push_back({name, std::move(session)});
  }
}

void Workload::reconnect() {
  for (Database& database : databases_) database.session.reconnect();
}

void Workload::top_up(int waiting) {
  for (Database& database : databases_) {
    database.session.exec("SELECT top_up($1)", {waiting / databases_.size()});
  }
}

void Workload::await_run(Database& database, const std::string& run, const char* timeout) {
  const std::string status =
      database.session.value("SELECT cron.wait_for_run($1, $2)", {run, timeout});
  if (status != "queued" && status != "running") database.told.push_back({run, status});
}

void Workload::meddle() {
  for (Database& database : databases_) {
    database.session.exec("CALL meddle($1)", {std::uniform_real_distribution(-1.0, 1.0)(random_)});
    const char* job = std::array{"reader1", "plain1", "flaky1", "procedure1"}.at(random_() % 4);
    await_run(
        database,
        database.session.value("SELECT request_run(plan) FROM plan WHERE job_name = $1", {job}),
        "40ms");
  }
}

void Workload::work_until(std::int64_t runs, int backlog) {
  const auto has_got_there = [&] {
    top_up(backlog);
    return finished_runs() >= runs;
  };
  if (!wait_until(has_got_there, 4 * kPatience)) throw std::runtime_error("runs have stopped");
  for (int i = 0; i < 2; ++i) meddle();
  top_up(backlog);
}

void Workload::ask_about_latest_runs() {
  for (Database& database : databases_) {
    for (const Row& run :
         database.session.rows("SELECT run_id FROM cron.store_history JOIN request USING (run_id) "
                               "ORDER BY 1 DESC LIMIT 20")) {
      await_run(database, run[0], "0");
    }
  }
}

std::int64_t Workload::finished_runs() {
  std::int64_t runs = 0;
  for (Database& database : databases_) {
    runs += database.session.number("SELECT coalesce(sum(runs), 0) FROM cron.store_state");
  }
  return runs;
}

void Workload::wind_down() {
  for (Database& database : databases_) database.session.exec("CALL wind_down()");
  for (Database& database : databases_) {
    const auto unfinished = [&] {
      return database.session.value(
          "SELECT job_name, count(*)::text FROM cron.store_queue GROUP BY 1 UNION ALL "
          "SELECT job_name, 'enabled' FROM cron.job_definition WHERE enabled ORDER BY 1, 2");
    };
    // A long backlog may take its time, as long as it moves.
    for (std::string left = unfinished(); !left.empty(); left = unfinished()) {
      if (wait_until([&] { return unfinished() != left; })) continue;
      throw std::runtime_error("jobs are stuck in " + database.name + ":\n" + left);
    }
  }
}

std::vector<std::string> Workload::audit(const std::string& log) {
  std::vector<std::string> breaches = complaints_in(log);
  for (auto& [name, session, told] : databases_) {
    session.exec(
        "CREATE TEMPORARY TABLE told (run_id bigint, status text);"
        "CREATE TEMPORARY TABLE logged_start (run_id bigint, attempt integer)");
    for (const Row& run : told) session.exec("INSERT INTO told VALUES ($1, $2)", {run[0], run[1]});
    for (const std::string& start : lines_with(log, "started in " + name + ": ")) {
      session.exec("INSERT INTO logged_start VALUES (($1::bigint[])[1], ($1::bigint[])[2])",
                   {start});
    }
    for (const Row& row : session.rows(read_file("test/chaos/audit.sql"))) {
      breaches.push_back(row[0]);
    }
  }
  return breaches;
}

std::map<std::string, std::int64_t> Workload::counts() {
  std::map<std::string, std::int64_t> counts;
  for (Database& database : databases_) {
    counts["ends told to a waiter"] += std::ssize(database.told);
    for (const Row& row : database.session.rows(
             "SELECT status, sum(fires) FROM cron.job_run GROUP BY 1 UNION ALL "
             "SELECT 'runs', count(DISTINCT run_id) FROM cron.job_run WHERE started_at IS NOT NULL "
             "UNION ALL SELECT 'runs by ' || triggered_by, count(DISTINCT run_id) "
             "FROM cron.job_run WHERE started_at IS NOT NULL GROUP BY 1")) {
      counts[row[0]] += std::stoll(row[1]);
    }
  }
  return counts;
}

}  // namespace cron::test
