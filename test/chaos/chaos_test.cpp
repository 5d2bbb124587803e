// The workload under random faults. The seed fixes the jobs, the faults and what users do, but not
// the moment at which each lands. The defaults are the short version; "make chaos" raises them.

#include <csignal>
#include <fstream>
#include <iostream>
#include <thread>

#include "chaos/workload.hpp"
#include "harness/testing.hpp"

namespace cron::test {
namespace {

// The state letter of a child of `parent`, and 'X' for any other process.
char state_of_child(int pid, int parent) {
  std::ifstream stat("/proc/" + std::to_string(pid) + "/stat");
  std::string name;
  char state = 'X';
  int its_parent = 0;
  std::getline(stat, name, ')');
  stat >> state >> its_parent;
  return its_parent == parent ? state : 'X';
}

// A new postmaster refuses to start while children of the old one are left.
void kill_postmaster(Cluster& cluster) {
  kill(cluster.postmaster_pid(), SIGKILL);
  ASSERT_TRUE(wait_until([&] {
    try {
      cluster.start();
      return true;
    } catch (const std::exception&) {
      return false;
    }
  }));
}

class Chaos : public testing::Test {
 protected:
  using Faults = std::vector<std::pair<std::string, std::function<void()>>>;

  Faults all_faults() {
    return {{"immediate stop", [this] { restart(Shutdown::kImmediate); }},
            {"clean restart", [this] { restart(Shutdown::kFast); }},
            {"SIGKILL of the postmaster", [this] { kill_postmaster(cluster); }},
            {"SIGKILL of any process", [this] { kill_one("%"); }},
            {"SIGKILL of a scheduler", [this] { kill_one("pg_cron_cpp scheduler"); }},
            {"SIGKILL of an executor", [this] { kill_one("pg_cron_cpp executor"); }},
            {"terminated launcher", [this] { terminate("pg_cron_cpp launcher"); }},
            {"terminated schedulers", [this] { terminate("pg_cron_cpp scheduler"); }},
            {"terminated executors", [this] { terminate("pg_cron_cpp executor"); }}};
  }

  void restart(Shutdown mode) {
    cluster.configure({{"max_worker_processes", std::to_string(8 + 4 * (random() % 3))}});
    cluster.restart(mode);
  }

  // Workers come and go. One that has been frozen cannot leave before it is killed.
  bool freeze(int pid) {
    const auto state = [&] { return state_of_child(pid, cluster.postmaster_pid()); };
    if (state() == 'X' || kill(pid, SIGSTOP) != 0) return false;
    return wait_until([&] { return state() == 'T' || state() == 'X'; }) && state() == 'T';
  }

  void kill_one(const std::string& type) {
    const std::size_t choice = random();
    int pid = 0;
    ASSERT_TRUE(wait_until([&] {
      const Rows pids = cluster.connect().rows(
          "SELECT pid FROM pg_stat_activity WHERE backend_type LIKE $1 ORDER BY pid", {type});
      return !pids.empty() && freeze(pid = std::stoi(pids[choice % pids.size()][0]));
    })) << "no process like "
        << type;
    cluster.crash(pid);
  }

  void terminate(const std::string& type) {
    Connection admin = cluster.connect();
    ASSERT_TRUE(wait_until([&] {
      return admin.value(
                 "SELECT bool_or(pg_terminate_backend(pid)) FROM pg_stat_activity "
                 "WHERE backend_type = $1",
                 {type}) == "t";
    })) << "no "
        << type;
  }

  const std::uint32_t seed = number_from_environment("CHAOS_SEED", 1);
  std::mt19937 random{seed};
  Cluster cluster{{.settings = {{"cron.history_max_runs", "0"},
                                {"log_min_error_statement", "panic"},
                                {"log_error_verbosity", "terse"},
                                // Keeps crash recovery short.
                                {"max_wal_size", "64MB"}}}};
  Workload workload{cluster.conninfo(), seed};
};

TEST_F(Chaos, LosesAndDoublesNothing) {
  Faults faults = all_faults();
  const std::int64_t wanted_faults = number_from_environment("CHAOS_FAULTS", std::ssize(faults));
  const std::int64_t wanted_runs = number_from_environment("CHAOS_RUNS", 2000);
  const int runs_per_fault = static_cast<int>(wanted_runs / wanted_faults + 1);
  std::cout << "seed " << seed << std::endl;

  std::map<std::string, std::int64_t> struck;
  for (std::int64_t i = 0; i < wanted_faults; ++i) {
    if (i % std::ssize(faults) == 0) std::shuffle(faults.begin(), faults.end(), random);
    const auto& [name, strike] = faults[i % faults.size()];
    workload.work_until((i + 1) * runs_per_fault, runs_per_fault);
    // Varies the moment at which the fault lands.
    std::this_thread::sleep_for(std::chrono::milliseconds(random() % 50));
    workload.ask_about_latest_runs();
    ASSERT_NO_FATAL_FAILURE(strike()) << name;
    workload.reconnect();
    ++struck[name];
    if (i % 20 == 19) std::cout << i + 1 << " faults" << std::endl;
  }
  workload.wind_down();

  for (const std::string& breach : workload.audit(cluster.log())) ADD_FAILURE() << breach;
  auto counts = workload.counts();
  for (const auto& table : {struck, counts}) {
    for (const auto& [name, count] : table) std::cout << name << ": " << count << '\n';
  }
  EXPECT_GE(counts["runs"], wanted_runs);
  EXPECT_GT(counts["runs by schedule"], 0);
}

using PostmasterDeath = ClusterTest;

// A standby that took over would know of no start, and would run the job again.
TEST_F(PostmasterDeath, StartsNoRunWhoseMarkIsNotReplicated) {
  db.exec(R"(CALL cron.create_job('once', $$DO 'BEGIN RAISE LOG ''sent %'', 42; END'$$,
                                  rerun_interrupted => false))");
  // Only the executor waits for the standby.
  db.exec("ALTER ROLE postgres SET synchronous_commit = on");
  cluster.configure({{"synchronous_standby_names", "absent"}, {"synchronous_commit", "local"}});
  restart();
  db.exec("SET synchronous_commit = local");
  db.exec("CALL cron.run_job('once')");
  const std::string waiting =
      " FROM pg_stat_activity WHERE wait_event = 'SyncRep' AND application_name = 'once'";
  ASSERT_EVENTUALLY(db, "SELECT count(*)" + waiting, "1");
  const std::string executor = "[" + db.value("SELECT pid" + waiting) + "] pg_cron_cpp executor: ";

  kill_postmaster(cluster);
  EXPECT_THAT(cluster.log(), testing::Not(testing::HasSubstr(executor + "LOG:  sent 42")));
}

}  // namespace
}  // namespace cron::test
