// Crashes, shutdowns and terminated workers.

#include "cluster/fault_fixture.hpp"

namespace cron::test {
namespace {

const std::string kCommitsThenWaits =
    "DO $$ BEGIN " + kEffect + " COMMIT; PERFORM pg_advisory_xact_lock_shared(1); END $$";

class Crash : public FaultTest {
 protected:
  // Leaves four runs under way, each of which has written.
  void start_one_of_each_kind() {
    add_job(db, "whole", kEffect + kGate);
    add_job(db, "no_rerun", kEffect + kGate, "rerun_interrupted => false");
    add_job(db, "partial", kCommitsThenWaits);
    add_job(db, "retried", kCommitsThenWaits, "max_retries => 1, retry_delay => '10ms'");
    db.exec("SELECT pg_try_advisory_lock(1)");
    db.exec("SELECT cron.start_job(job_name) FROM cron.job_definition");
    ASSERT_EVENTUALLY(db, kAtGate, "4");
  }

  void expect_each_kind_settled(const testing::Matcher<std::string>& whole) {
    ASSERT_EVENTUALLY(db, kUnfinished, "0");
    EXPECT_THAT(db.value(statuses_of("whole")), whole);
    EXPECT_EQ(db.value(statuses_of("no_rerun")), "interrupted");
    EXPECT_EQ(db.value(statuses_of("partial")), "interrupted");
    EXPECT_EQ(db.value(statuses_of("retried")), "interrupted succeeded");
    EXPECT_EQ(db.value("SELECT job_name, count(*) FROM effects GROUP BY 1 ORDER BY 1"),
              "partial|1\nretried|2\nwhole|1");
    EXPECT_THAT(db.value("SELECT message FROM cron.job_run WHERE job_name = 'partial'"),
                testing::HasSubstr("may have been committed"));
    EXPECT_EVENTUALLY(db, "SELECT count(*) FROM cron.store_mark", "0");
  }
};

TEST_F(Crash, ImmediateStopInMidRun) {
  start_one_of_each_kind();
  restart(Shutdown::kImmediate);
  expect_each_kind_settled("succeeded");
}

TEST_F(Crash, CleanShutdownInMidRun) {
  // The end of a session could open the gate before the executors hear of the shutdown.
  cluster.configure({{"max_prepared_transactions", "1"}});
  restart();
  db.exec("BEGIN; SELECT pg_advisory_xact_lock(1); PREPARE TRANSACTION 'gate'");
  start_one_of_each_kind();
  cluster.configure({{"cron.max_running_jobs", "0"}});
  restart();
  db.exec("COMMIT PREPARED 'gate'");
  cluster.reload({{"cron.max_running_jobs", "32"}});
  // The scheduler may hear from the executor before it is itself told to exit.
  expect_each_kind_settled(testing::AnyOf("succeeded", "interrupted succeeded"));
}

TEST_F(Crash, TerminatedExecutors) {
  start_one_of_each_kind();
  db.exec("SELECT pg_terminate_backend(pid, 30000) FROM (" + pids_of("executor") + ") e");
  open_gate(db);
  expect_each_kind_settled("interrupted succeeded");
}

TEST_F(Crash, RunsOutliveATerminatedSchedulerAndLauncher) {
  start_one_of_each_kind();
  terminate(pid_of("scheduler"));
  terminate(pid_of("launcher"));
  pid_of("scheduler");
  EXPECT_STAYS(db, kAtGate, "4", 300ms);
  open_gate(db);
  EXPECT_EVENTUALLY(db, "SELECT status, count(*) FROM cron.job_run GROUP BY 1", "succeeded|4");
  EXPECT_EQ(db.value(kDisagreements), "0");
}

TEST_F(Crash, SigkillOfEachKindOfProcess) {
  add_job(db, "tick", kEffect, enabled_on("@every 100ms") + ", on_missed => 'run_all'");
  for (const char* worker : {"executor", "scheduler", "launcher"}) {
    ASSERT_TRUE(keeps_running(db, "tick"));
    crash(pid_of(worker));
  }
  crash(db.pid());
  ASSERT_TRUE(keeps_running(db, "tick"));
  db.exec("CALL cron.pause()");
  EXPECT_EQ(db.value(kDisagreements), "0");
  EXPECT_EQ(db.value("SELECT DISTINCT gap FROM (SELECT scheduled_at - lag(scheduled_at) OVER "
                     "(ORDER BY scheduled_at) AS gap FROM effects) e WHERE gap IS NOT NULL"),
            "00:00:00.1");
}

TEST_F(Crash, BurstOfAThousandRunsOnceEach) {
  db.exec(
      "DO $do$ DECLARE due text := '@at ' || (clock_timestamp() + '1s'); BEGIN "
      "FOR i IN 1..1000 LOOP CALL cron.create_job('job' || i, $$" +
      kEffect +
      "SELECT pg_sleep(0.004)$$, repeat_interval => due, enabled => true); END LOOP; END $do$");
  for (const char* reached : {"100", "400"}) {
    ASSERT_EVENTUALLY(db, std::string("SELECT count(*) >= ") + reached + " FROM effects", "t");
    restart(Shutdown::kImmediate);
  }
  EXPECT_EVENTUALLY(db, "SELECT count(*) FROM cron.job_run WHERE status = 'succeeded'", "1000");
  EXPECT_EQ(db.value("SELECT count(*), count(DISTINCT job_name) FROM effects"), "1000|1000");
  EXPECT_EQ(db.value(kDisagreements), "0");
  EXPECT_EVENTUALLY(db, "SELECT count(*) FROM cron.job_definition", "0");
}

TEST_F(Crash, AJobThatCrashesTheServerRunsThreeTimesAndCostsWaitingRunsNothing) {
  cluster.reload({{"cron.max_running_jobs", "1"}});
  add_job(db, "killer", "SELECT pg_sleep(600)", "priority => 1");
  add_job(db, "waiting", kEffect);
  add_job(db, "waiting_no_rerun", kEffect, "rerun_interrupted => false");
  db.exec("SELECT cron.start_job(job_name) FROM cron.job_definition");
  const std::string sleeper = pids_of("executor") + " AND wait_event = 'PgSleep'";
  for (int i = 0; i < 3; ++i) {
    ASSERT_EVENTUALLY(db, "SELECT count(*) FROM (" + sleeper + ") s", "1");
    crash(static_cast<int>(db.number(sleeper)));
  }
  ASSERT_EVENTUALLY(db, kUnfinished, "0");
  EXPECT_EQ(db.value(statuses_of("killer")), "interrupted interrupted");
  EXPECT_EQ(db.value(statuses_of("waiting")), "succeeded");
  EXPECT_EQ(db.value(statuses_of("waiting_no_rerun")), "succeeded");
}

TEST_F(Crash, AJobThatEndsItsOwnProcessRunsThreeTimes) {
  add_job(db, "quits", "SELECT pg_terminate_backend(pg_backend_pid()), pg_sleep(600)");
  start_job(db, "quits");
  ASSERT_EVENTUALLY(db, kUnfinished, "0");
  EXPECT_EQ(db.value(statuses_of("quits")), "interrupted interrupted interrupted");
}

TEST_F(Crash, StatementsThatCommitByThemselvesAreNotRepeated) {
  db.exec("CREATE TABLE t (i int)");
  add_job(db, "index", "CREATE INDEX CONCURRENTLY ON t (i)");
  add_job(db, "script", kEffect + kGate, "autocommit => true");
  Connection writer = cluster.connect();
  writer.exec("BEGIN; INSERT INTO t VALUES (1)");
  close_gate(db);
  db.exec("SELECT cron.start_job(job_name) FROM cron.job_definition");
  ASSERT_EVENTUALLY(db, "SELECT count(*) FROM pg_locks WHERE NOT granted", "2");
  restart(Shutdown::kImmediate);
  EXPECT_EVENTUALLY(db, "SELECT status, count(*) FROM cron.job_run GROUP BY 1", "interrupted|2");
  EXPECT_EQ(db.value(effects_of("script")), "1");
}

TEST_F(Crash, AStoppedRunStaysStopped) {
  add_job(db, "held", kEffect + kGate);
  close_gate(db);
  start_job(db, "held");
  start_job(db, "held");
  ASSERT_EVENTUALLY(db, kAtGate, "1");
  db.exec("CALL cron.stop_job('held')");
  db.exec("SELECT cron.wait_for_run(run_id) FROM cron.job_run");
  restart(Shutdown::kImmediate);
  EXPECT_STAYS(db, statuses_of("held"), "cancelled cancelled", 300ms);
}

TEST_F(Crash, RebootJobsRunOncePerStart) {
  add_job(db, "boot", kEffect, enabled_on("@reboot"));
  add_job(db, "probe", "SELECT 1");
  db.exec("CALL cron.run_job('probe', wait => true)");
  EXPECT_EQ(db.value(effects_of("boot")), "0");
  restart();
  ASSERT_EVENTUALLY(db, effects_of("boot"), "1");
  terminate(pid_of("launcher"));
  terminate(pid_of("scheduler"));
  db.exec("CALL cron.run_job('probe', wait => true)");
  EXPECT_EQ(db.value(statuses_of("boot")), "succeeded");
  crash(db.pid());
  EXPECT_EVENTUALLY(db, statuses_of("boot"), "succeeded succeeded");
  EXPECT_EQ(db.value("SELECT DISTINCT triggered_by FROM cron.job_run WHERE job_name = 'boot'"),
            "startup");
}

TEST_F(Crash, AFlowResumesWithItsInputs) {
  add_job(db, "root", kEffect);
  add_job(db, "quick", kEffect + "SELECT 7 AS n");
  add_job(db, "slow", kEffect + kGate);
  add_job(db, "join", kEffect + "SELECT inputs #> '{quick,result,n}' AS n FROM cron.current_run()");
  db.exec(
      "CALL cron.add_dependency('quick', 'root'); CALL cron.add_dependency('slow', 'root');"
      "CALL cron.add_dependency('join', 'quick'); CALL cron.add_dependency('join', 'slow')");
  close_gate(db);
  start_job(db, "root");
  ASSERT_EVENTUALLY(db, statuses_of("quick"), "succeeded");
  ASSERT_EVENTUALLY(db, kAtGate, "1");
  restart(Shutdown::kImmediate);
  EXPECT_EVENTUALLY(db, "SELECT status, result FROM cron.job_run WHERE job_name = 'join'",
                    R"(succeeded|{"n": 7})");
  EXPECT_EQ(db.value("SELECT count(*), count(DISTINCT flow_id) FROM cron.job_run"), "4|1");
  EXPECT_EQ(db.value(kDisagreements), "0");
}

}  // namespace
}  // namespace cron::test
