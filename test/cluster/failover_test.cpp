// Physical standbys, promotion and synchronous replication.

#include "cluster/fault_fixture.hpp"

namespace cron::test {
namespace {

const std::string kExecutorsAwaitingStandby =
    "SELECT count(*) FROM (" + pids_of("executor") + " AND wait_event = 'SyncRep') e";

class Failover : public FaultTest {
 protected:
  void make_synchronous() {
    cluster.reload({{"synchronous_standby_names", "*"}});
    ASSERT_EVENTUALLY(db, "SELECT sync_state FROM pg_stat_replication", "sync");
  }

  std::unique_ptr<Cluster> standby = Cluster::standby_of(cluster);
};

TEST_F(Failover, AStandbyReadsRunsNothingAndRefusesChanges) {
  add_job(db, "tick", kEffect, enabled_on("@every 100ms"));
  ASSERT_TRUE(keeps_running(db, "tick"));
  standby->wait_for_replay_of(cluster);
  Connection reader = standby->connect();
  EXPECT_EQ(reader.value("SELECT job_name FROM cron.list_jobs()"), "tick");
  EXPECT_EQ(reader.value("SELECT count(*) >= 2 FROM cron.job_run WHERE status = 'succeeded'"), "t");
  EXPECT_THAT(reader.value("SELECT cron.get_job_state('tick')"),
              testing::AnyOf("succeeded", "scheduled"));
  EXPECT_EQ(reader.value("SELECT cron.wait_for_run(min(run_id)) FROM cron.job_run"), "succeeded");
  EXPECT_EQ(reader.value("SELECT count(*) FROM pg_stat_activity WHERE backend_type ~ 'cron'"), "0");
  for (const char* call :
       {"create_job('new', 'SELECT 1')", "update_job('tick', priority => 1)", "disable_job('tick')",
        "run_job('tick')", "stop_job('tick')", "drop_job('tick')", "pause()", "resume()",
        "set_calendar('c', '{}')", "add_dependency('tick', 'tick')"}) {
    const Diagnostic error = reader.error(std::string("CALL cron.") + call);
    EXPECT_EQ(error.sqlstate, "25006") << call;
    EXPECT_THAT(error.message, testing::HasSubstr("during recovery")) << call;
  }
}

TEST_F(Failover, APromotedStandbyCarriesOnBesideTheOldServer) {
  add_job(db, "boot", kEffect, enabled_on("@reboot"));
  add_job(db, "tick", kEffect, enabled_on("@every 100ms"));
  add_job(db, "whole", kEffect + kGate);
  add_job(db, "no_rerun", kEffect + kGate, "rerun_interrupted => false");
  close_gate(db);
  start_job(db, "whole");
  start_job(db, "no_rerun");
  ASSERT_EVENTUALLY(db, kAtGate, "2");
  standby->wait_for_replay_of(cluster);
  standby->promote();
  db.exec("CALL cron.drop_job('tick')");
  Connection promoted = standby->connect();
  EXPECT_EVENTUALLY(promoted, statuses_of("whole"), "succeeded");
  EXPECT_EVENTUALLY(promoted, statuses_of("no_rerun"), "interrupted");
  EXPECT_EVENTUALLY(promoted, statuses_of("boot"), "succeeded");
  EXPECT_TRUE(keeps_running(promoted, "tick"));
  EXPECT_EQ(promoted.value(kDisagreements), "0");
  EXPECT_EQ(db.value("SELECT count(*) FROM effects WHERE job_name <> 'tick'"), "0");
}

TEST_F(Failover, SynchronousReplicationLosesAndRepeatsNoConfirmedRun) {
  make_synchronous();
  add_job(db, "work", kEffect + "SELECT pg_sleep(0.01)", "on_overlap => 'allow'");
  db.exec("SELECT cron.start_job('work') FROM generate_series(1, 300)");
  ASSERT_EVENTUALLY(db, "SELECT count(*) >= 50 FROM effects", "t");
  const std::string confirmed = db.value(
      "SELECT array_agg((run_id, finished_at)::text) FROM cron.job_run WHERE status = 'succeeded'");
  cluster.stop(Shutdown::kImmediate);
  standby->promote();
  Connection promoted = standby->connect();
  ASSERT_EVENTUALLY(promoted, kUnfinished, "0");
  EXPECT_EQ(promoted.value(effects_of("work")), "300");
  EXPECT_EQ(promoted.value(kDisagreements), "0");
  EXPECT_EQ(promoted.value("SELECT array_agg((run_id, finished_at)::text) @> $1 FROM cron.job_run",
                           {confirmed}),
            "t");
}

TEST_F(Failover, NoCancelEndsTheWaitForTheStandby) {
  make_synchronous();
  add_job(db, "stopped", kEffect + kGate);
  add_job(db, "forced", kEffect + kGate);
  add_job(db, "cancelled", kEffect + kGate);
  add_job(db, "timed", kEffect + kGate, "timeout => '3s'");
  close_gate(db);
  db.exec("SELECT cron.start_job(job_name) FROM cron.job_definition");
  ASSERT_EVENTUALLY(db, kAtGate, "4");
  standby->stop(Shutdown::kImmediate);
  open_gate(db);
  ASSERT_EVENTUALLY(db, kExecutorsAwaitingStandby, "4");
  db.exec("CALL cron.stop_job('stopped')");
  db.exec("CALL cron.stop_job('forced', force => true)");
  db.exec("SELECT pg_cancel_backend(pid) FROM cron.job_run WHERE job_name = 'cancelled'");
  ASSERT_EVENTUALLY(db, "SELECT bool_and(now() > started_at + '3.3s') FROM cron.job_run", "t");
  EXPECT_EQ(db.value(kExecutorsAwaitingStandby), "4");
  EXPECT_EQ(db.value("SELECT status, count(*) FROM cron.job_run GROUP BY 1"), "running|4");
  standby->start();
  EXPECT_EVENTUALLY(db, "SELECT status, count(*) FROM cron.job_run GROUP BY 1", "succeeded|4");
  EXPECT_EQ(db.value(kDisagreements), "0");
}

TEST_F(Failover, ARunCutOffFromItsStandbyIsNotConfirmed) {
  make_synchronous();
  add_job(db, "work", kEffect + kGate);
  close_gate(db);
  start_job(db, "work");
  ASSERT_EVENTUALLY(db, kAtGate, "1");
  standby->stop(Shutdown::kImmediate);
  open_gate(db);
  ASSERT_EVENTUALLY(db, kExecutorsAwaitingStandby, "1");
  terminate(static_cast<int>(db.number("SELECT pid FROM cron.job_run")));
  EXPECT_NE(db.value("SELECT cron.wait_for_run(1, '500ms')"), "succeeded");
  standby->start();
  EXPECT_EQ(db.value("SELECT cron.wait_for_run(1, '30s')"), "succeeded");
  EXPECT_EQ(db.value(effects_of("work")), "1");
}

}  // namespace
}  // namespace cron::test
