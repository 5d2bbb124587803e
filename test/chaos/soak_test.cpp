// After a warm-up, more runs must cost the workers no more memory, and our tables no more disk.

#include <fstream>
#include <iomanip>
#include <iostream>

#include "chaos/workload.hpp"
#include "harness/testing.hpp"

namespace cron::test {
namespace {

using Kilobytes = std::map<std::string, std::int64_t>;

struct Sample {
  Kilobytes memory;
  Kilobytes tables;
  Rows workers;
};

std::int64_t private_memory(const std::string& pid) {
  const std::string status = read_file("/proc/" + pid + "/status");
  const std::string label = "RssAnon:";
  return std::stoll(status.substr(status.find(label) + label.size()));
}

std::int64_t dynamic_shared_memory(const std::string& pid) {
  std::ifstream maps("/proc/" + pid + "/smaps");
  std::int64_t size = 0;
  std::string label;
  for (std::string line; std::getline(maps, line);) {
    if (std::int64_t mapped = 0;
        line.find("/PostgreSQL.") != std::string::npos && maps >> label >> mapped) {
      size += mapped;
    }
  }
  return size;
}

class Soak : public ClusterTest {
 protected:
  // Autovacuum comes as often, in runs, as it would on a server that has a minute for each second
  // of this test. No worker leaves, which would hide its leaks.
  Soak()
      : ClusterTest({.settings = {{"cron.history_max_runs", "1000"},
                                  {"cron.worker_idle_timeout", "1h"},
                                  {"autovacuum_naptime", "1s"},
                                  {"autovacuum_vacuum_cost_delay", "0"},
                                  {"log_min_messages", "panic"}}}) {
    db.exec(read_file("test/chaos/soak.sql"));
  }

  std::int64_t finished_runs() {
    return db.number("SELECT coalesce(sum(runs), 0) FROM cron.store_state");
  }

  // A busy scheduler's memory comes and goes with each round, so this returns the least seen.
  Kilobytes work_until(std::int64_t runs) {
    Kilobytes least;
    do {
      db.exec("SELECT request_runs()");
      if (!eventually(db, "SELECT count(*) < 500 FROM cron.store_queue", "t", 4 * kPatience)) {
        throw std::runtime_error("runs have stopped");
      }
      for (const auto& [name, size] : memory()) {
        least[name] = least.contains(name) ? std::min(least[name], size) : size;
      }
    } while (finished_runs() < runs);
    return least;
  }

  Rows workers() {
    return db.rows(
        "SELECT pid, split_part(backend_type, ' ', 2) FROM pg_stat_activity "
        "WHERE backend_type LIKE 'pg_cron_cpp %' "
        "ORDER BY pid");
  }

  // Of the largest worker of each kind.
  Kilobytes memory() {
    Kilobytes sizes;
    for (const Row& worker : workers()) {
      sizes[worker[1]] = std::max(sizes[worker[1]], private_memory(worker[0]));
      sizes["shared"] = std::max(sizes["shared"], dynamic_shared_memory(worker[0]));
    }
    return sizes;
  }

  Kilobytes tables() {
    Kilobytes sizes;
    for (const Row& part : db.rows(R"(
        SELECT CASE WHEN relname !~ 'history' THEN 'other_tables'
                    WHEN relkind = 'r' THEN 'history' ELSE 'history_indexes' END,
               sum(pg_table_size(oid))::bigint / 1024
        FROM pg_class WHERE relnamespace = 'cron'::regnamespace AND relkind IN ('r', 'i')
        GROUP BY 1)")) {
      sizes[part[0]] = std::stoll(part[1]);
    }
    return sizes;
  }

  Sample work_through(int tenth) {
    const std::int64_t runs = number_from_environment("SOAK_RUNS", 1'000'000);
    Sample sample{work_until(runs * tenth / 10), tables(), workers()};
    std::cout << std::setw(8) << finished_runs() << " runs, "
              << db.number("SELECT count(*) FROM cron.store_history") << " in history; kB:";
    for (const Kilobytes& sizes : {sample.memory, sample.tables}) {
      for (const auto& [name, size] : sizes) std::cout << ' ' << name << ' ' << size;
    }
    std::cout << std::endl;
    return sample;
  }
};

// Over half a million runs, the allowance for memory is two bytes a run. Tables that kept their
// rows would double. History's primary key levels off last: the rows of jobs that run rarely keep
// its old pages in use until those jobs reach cron.history_max_runs too.
TEST_F(Soak, LeavesMemoryAndTablesFlat) {
  std::vector<Sample> samples;
  for (int tenth = 1; tenth <= 10; ++tenth) samples.push_back(work_through(tenth));
  const Sample& half = samples[4];
  const Sample& end = samples.back();

  EXPECT_EQ(end.workers, half.workers);
  for (const auto& [name, size] : end.memory) EXPECT_LE(size, half.memory.at(name) + 1024) << name;
  for (const auto& [name, size] : end.tables) {
    EXPECT_LE(size, half.tables.at(name) * 3 / 2 + 1024) << name;
  }
  EXPECT_EQ(db.value("SELECT DISTINCT job_name FROM cron.job_run WHERE status = 'failed'"),
            "failing");
}

}  // namespace
}  // namespace cron::test
