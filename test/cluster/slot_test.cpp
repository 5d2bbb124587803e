// Worker slots: how they are shared and given back, and that one job cannot hold up another.

#include "cluster/fault_fixture.hpp"

namespace cron::test {
namespace {

class Slots : public FaultTest {
 protected:
  Connection create_database_with_effects(const std::string& name) {
    Connection session = create_database(name);
    create_effects(session);
    return session;
  }

  // Far more work than a test waits for.
  static void flood(Connection& session) {
    add_job(session, "flood", "SELECT pg_sleep(0.05)", "on_overlap => 'allow', priority => 100");
    session.exec("SELECT cron.start_job('flood') FROM generate_series(1, 5000)");
  }

  static std::string wake_ups_of(int pid) {
    const std::string status = read_file("/proc/" + std::to_string(pid) + "/status");
    const std::size_t at = status.find("\nvoluntary_ctxt_switches");
    return status.substr(at, status.find('\n', at + 1) - at);
  }
};

TEST_F(Slots, FiftyDatabasesShareTheDefaultEight) {
  ASSERT_EQ(db.value("SHOW max_worker_processes"), "8");
  cluster.reload({{"cron.launch_active_jobs", "off"}});
  {
    Connection model = create_database_with_effects("model");
    add_job(model, "tick", kEffect, enabled_on("@every 500ms") + ", max_runs => 2");
  }
  constexpr int kDatabases = 50;
  const std::string strategy = db.server_major() >= 15 ? " STRATEGY file_copy" : "";
  for (int i = 0; i < kDatabases; ++i) {
    db.exec("CREATE DATABASE db" + std::to_string(i) + " TEMPLATE model" + strategy);
  }
  cluster.reload({{"cron.launch_active_jobs", "on"}});
  for (int i = 0; i < kDatabases; ++i) {
    Connection session = cluster.connect("db" + std::to_string(i));
    ASSERT_EVENTUALLY(session, effects_of("tick"), "2") << "db" << i;
    EXPECT_LE(db.number(kWorkers), 5);
  }
}

// post_auth_delay holds a new worker at the point where it has the old settings and no handlers.
TEST_F(Slots, AWorkerThatIsStartingMissesNoReload) {
  cluster.reload({{"cron.launch_active_jobs", "off"}, {"cron.worker_idle_timeout", "100ms"}});
  ASSERT_EVENTUALLY(db, kWorkers, "0");
  cluster.reload({{"post_auth_delay", "1"}, {"log_min_messages", "debug1"}});
  cluster.configure({{"cron.launch_active_jobs", "on"}, {"post_auth_delay", "0"}});
  add_job(db, "tick", kEffect, enabled_on("@every 100ms"));
  ASSERT_TRUE(wait_until([&] {
    return cluster.log().find("starting background worker process \"pg_cron_cpp scheduler") !=
           std::string::npos;
  }));
  db.exec("SELECT pg_reload_conf()");
  EXPECT_TRUE(keeps_running(db, "tick"));
}

TEST_F(Slots, OneSlotIsEnough) {
  cluster.configure({{"max_worker_processes", "4"}});
  restart();
  Connection other = create_database_with_effects("other");
  Connection alice = create_user("alice");
  add_job(db, "tick", kEffect, enabled_on("@every 100ms"));
  add_job(alice, "hers", kEffect, enabled_on("@every 100ms"));
  add_job(other, "tick", kEffect, enabled_on("@every 100ms"));
  EXPECT_TRUE(keeps_running(db, "tick"));
  EXPECT_TRUE(keeps_running(db, "hers"));
  EXPECT_TRUE(keeps_running(other, "tick"));

  add_job(db, "hog", "SELECT pg_sleep(600)");
  start_job(db, "hog");
  ASSERT_EVENTUALLY(db, statuses_of("hog"), "running");
  EXPECT_EQ(db.value(kWorkers), "1");
  db.exec("CALL cron.stop_job('hog')");
  EXPECT_EVENTUALLY(db, statuses_of("hog"), "cancelled");
  EXPECT_TRUE(keeps_running(db, "tick"));
}

TEST_F(Slots, AFloodStarvesNoOtherRoleOrDatabase) {
  Connection other = create_database_with_effects("other");
  Connection alice = create_user("alice");
  flood(db);
  add_job(alice, "hers", kEffect, enabled_on("@every 100ms"));
  add_job(other, "theirs", kEffect, enabled_on("@every 100ms"));
  EXPECT_TRUE(keeps_running(db, "hers"));
  EXPECT_TRUE(keeps_running(other, "theirs"));
  EXPECT_GT(db.number(kUnfinished), 1000);
}

TEST_F(Slots, TwoFloodsGetTwoExecutorsEach) {
  Connection alice = create_user("alice");
  flood(db);
  flood(alice);
  EXPECT_EVENTUALLY(db,
                    "SELECT user_name, count(*) FROM cron.job_run WHERE status = 'running' "
                    "GROUP BY 1 ORDER BY 1",
                    "alice|2\npostgres|2");
}

TEST_F(Slots, HangingJobsAndOpenTransactionsHoldUpNothing) {
  add_job(db, "hangs", "SELECT pg_sleep(600)", "on_overlap => 'allow'");
  db.exec("SELECT cron.start_job('hangs') FROM generate_series(1, 3)");
  add_job(db, "edited", kEffect, enabled_on("@every 100ms"));
  add_job(db, "doomed", kEffect, enabled_on("@every 100ms"));
  add_job(db, "spent", kEffect, enabled_on("@every 300ms") + ", max_runs => 1");
  add_job(db, "fails", "SELECT 1/0", enabled_on("@every 300ms") + ", max_failures => 1");
  add_job(db, "tick", kEffect, enabled_on("@every 100ms"));
  Connection open = cluster.connect();
  open.exec(
      "BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT * FROM cron.job_run;"
      "CALL cron.update_job('spent', priority => 1); CALL cron.update_job('fails', priority => 1);"
      "CALL cron.update_job('edited', priority => 1); CALL cron.drop_job('doomed', force => true);"
      "CALL cron.run_job('tick'); CALL cron.create_job('new', 'SELECT 1');"
      "CALL cron.pause(stop_running => true); CALL cron.set_calendar('c', '{}')");
  ASSERT_EVENTUALLY(db, statuses_of("spent"), "succeeded");
  ASSERT_EVENTUALLY(db, statuses_of("fails"), "failed");
  for (const char* job : {"tick", "edited", "doomed"}) EXPECT_TRUE(keeps_running(db, job));
  EXPECT_EQ(db.value(statuses_of("hangs")), "running running running");
  open.exec("ROLLBACK");
  EXPECT_EVENTUALLY(db,
                    "SELECT job_name, enabled FROM cron.job_definition "
                    "WHERE job_name IN ('spent', 'fails')",
                    "fails|f");
  EXPECT_EQ(db.value(statuses_of("fails")), "failed");
}

TEST_F(Slots, ReservedSlotsStayFreeForParallelQuery) {
  add_job(db, "held", kGate, "on_overlap => 'allow'");
  close_gate(db);
  cluster.reload({{"cron.reserved_worker_slots", "3"}});
  db.exec("SELECT cron.start_job('held') FROM generate_series(1, 10)");
  ASSERT_EVENTUALLY(db, kAtGate, "2");
  db.exec(
      "CREATE TABLE wide WITH (parallel_workers = 3) AS SELECT generate_series(1, 1000) AS i;"
      "SET parallel_setup_cost = 0; SET parallel_tuple_cost = 0;"
      "SET max_parallel_workers_per_gather = 3");
  EXPECT_TRUE(wait_until([&] {
    return db.value("EXPLAIN ANALYZE TABLE wide").find("Workers Launched: 3") != std::string::npos;
  }));
  cluster.reload({{"cron.reserved_worker_slots", "1"}});
  EXPECT_EVENTUALLY(db, kAtGate, "4");
  open_gate(db);
  EXPECT_EVENTUALLY(db, kUnfinished, "0");
}

TEST_F(Slots, IdleWorkersLeaveAndNothingWakesAtRest) {
  cluster.reload({{"cron.worker_idle_timeout", "200ms"}, {"autovacuum", "off"}});
  add_job(db, "yearly", kEffect, enabled_on("@yearly"));
  db.exec("CALL cron.run_job('yearly', wait => true)");
  ASSERT_EVENTUALLY(db, kWorkers, "0");
  const int launcher = pid_of("launcher");
  EXPECT_TRUE(wait_until([&] {
    const std::string before = wake_ups_of(launcher);
    return !wait_until([&] { return wake_ups_of(launcher) != before; }, 2500ms);
  }));
  add_job(db, "soon", kEffect, enabled_on("@every 1s") + ", max_runs => 2");
  EXPECT_EVENTUALLY(db, effects_of("soon"), "2");
}

TEST_F(Slots, IdleWorkersDoNotDelayShutdownOrBarriers) {
  cluster.reload({{"cron.worker_idle_timeout", "1h"}});
  add_job(db, "job", kEffect);
  db.exec("CALL cron.run_job('job', wait => true)");
  db.exec("CREATE DATABASE other");
  db.exec("SET statement_timeout = '30s'");
  db.exec("DROP DATABASE other");
  EXPECT_GE(db.number(kWorkers), 2);
  cluster.stop();
  EXPECT_THAT(cluster.log(), testing::HasSubstr("database system is shut down"));
}

}  // namespace
}  // namespace cron::test
