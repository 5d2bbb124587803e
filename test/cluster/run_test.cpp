// Starting, stopping and waiting for runs, also from sessions that race.

#include "cluster/job_fixture.hpp"

namespace cron::test {
namespace {

using Runs = JobTest;

TEST_F(Runs, EachRequestRunsInTurnAndLeavesTheScheduleAlone) {
  define_hourly("job", R"(SELECT note('<' || coalesce(arguments->>0, '')) FROM cron.current_run();
                          COMMIT; SELECT gate(), note('>'))");
  advance(30min);
  for (const char* arguments : {"[1]", "[2]", "[3]"}) {
    alice.exec("CALL cron.run_job('job', arguments => $1)", {arguments});
  }
  await_at_gate();
  EXPECT_EQ(alice.value(history("job")), "running, queued, queued");
  EXPECT_EQ(state("job"), "running");
  open_gate();
  await_quiet();
  EXPECT_EQ(take_notes(), "<1 > <2 > <3 >");
  advance(30min);
  EXPECT_EVENTUALLY(alice, history("job", "triggered_by"), "manual, manual, manual, schedule");
}

TEST_F(Runs, StartOnlyOnceCommitted) {
  Connection writer = cluster.connect("postgres", "alice");
  writer.exec(R"(BEGIN; CALL cron.create_job('new', 'SELECT note(''new'')');
                 CALL cron.run_job('new');
                 CALL cron.create_job('due', 'SELECT note(''due'')', enabled => true,
                                      repeat_interval => '@at ' || now() + '10 min'))");
  advance(1h);
  EXPECT_EQ(outcome("SELECT 1"), "succeeded");
  EXPECT_EQ(take_notes(), "");
  writer.exec("COMMIT");
  EXPECT_EVENTUALLY(alice, "SELECT note FROM notes ORDER BY 1", "due\nnew");
}

TEST_F(Runs, StopJobCancelsRunningAndWaitingOnesAndNothingCommits) {
  define("job", "SELECT note('a'); SELECT gate()", "max_retries => 3, retry_delay => '0'");
  const std::int64_t first = start("job");
  const std::int64_t second = start("job");
  await_at_gate();
  // It acts when called, so a rollback does not take it back.
  alice.exec("BEGIN; CALL cron.stop_job('job'); ROLLBACK");
  EXPECT_EQ(wait_for(first), "cancelled");
  EXPECT_EQ(wait_for(second), "cancelled");
  EXPECT_EQ(alice.value(history("job", "sqlstate, started_at IS NULL")), "57014 f, 57014 t");
  EXPECT_EQ(state("job"), "failed");
  EXPECT_EQ(take_notes(), "");
  open_gate();
  EXPECT_EQ(run("job"), "succeeded");
}

TEST_F(Runs, OneThatTrapsTheCancelCannotCommitAndForceEndsItsProcess) {
  define("job", kStubborn);
  std::int64_t id = start("job");
  await_at_gate();
  alice.exec("CALL cron.stop_job('job')");
  EXPECT_STAYS(alice, history("job"), "running", 200ms);
  open_gate();
  EXPECT_EQ(wait_for(id), "cancelled");

  close_gate();
  id = start("job");
  await_at_gate();
  alice.exec("CALL cron.stop_job('job', force => true)");
  EXPECT_EQ(wait_for(id), "cancelled");
  EXPECT_EVENTUALLY(db,
                    "SELECT count(*) FROM cron.job_run JOIN pg_stat_activity USING (pid) "
                    "WHERE run_id = " +
                        std::to_string(id),
                    "0");
  EXPECT_EQ(take_notes(), "");
}

TEST_F(Runs, TheStatusIsTrueWheneverAStopArrives) {
  define("job", "SELECT note(run_id::text), pg_sleep(0.002) FROM cron.current_run()");
  for (int i = 0; i < 100; ++i) {
    const std::int64_t id = start("job");
    alice.exec("SELECT pg_sleep($1)", {i * 0.00005});
    alice.exec("CALL cron.stop_job('job', force => $1)", {i % 10 == 0});
    const std::string status = wait_for(id);
    ASSERT_THAT(status, testing::AnyOf("succeeded", "cancelled"));
    ASSERT_EQ(take_notes(), status == "succeeded" ? std::to_string(id) : "");
  }
}

TEST_F(Runs, DisableAndDropLetARunningOneFinishUnlessForced) {
  for (const char* job : {"disabled", "dropped", "forced"}) {
    define_hourly(job, "SELECT gate(), note(job_name) FROM cron.current_run()");
  }
  advance(1h);
  await_at_gate(3);
  advance(1h);
  alice.exec(R"(CALL cron.disable_job('disabled'); CALL cron.drop_job('dropped');
                CALL cron.drop_job('forced', force => true))");
  EXPECT_EVENTUALLY(alice, history("forced"), "cancelled, cancelled");
  open_gate();
  advance(1h);
  await_quiet();
  EXPECT_EQ(alice.value(history("disabled")), "succeeded, skipped");
  EXPECT_EQ(alice.value(history("dropped")), "succeeded, cancelled");
  EXPECT_EQ(alice.value("SELECT note FROM notes ORDER BY 1"), "disabled\ndropped");
}

TEST_F(Runs, AWaitingOneUsesTheActionOfTheMoment) {
  define("job", "SELECT gate(), note('old')");
  start("job");
  const std::int64_t second = start("job");
  await_at_gate();
  alice.exec("CALL cron.update_job('job', 'SELECT note(''new'')')");
  open_gate();
  wait_for(second);
  EXPECT_EQ(take_notes(), "old new");
}

TEST_F(Runs, AJobCanManageItselfAndOthers) {
  define("other", "SELECT note('other')");
  EXPECT_EQ(outcome("CALL cron.run_job('other', wait => true)"), "succeeded");
  EXPECT_EQ(take_notes(), "other");
  for (const char* call : {"disable_job('once')", "drop_job('once')", "drop_job('once', true)"}) {
    EXPECT_EQ(outcome("CALL cron." + std::string(call) + "; SELECT note('a')"), "succeeded")
        << call;
    EXPECT_EQ(take_notes(), "a");
  }
  EXPECT_EQ(outcome("SELECT note('a'); CALL cron.stop_job('once')"), "cancelled 57014");
  EXPECT_EQ(take_notes(), "");
  EXPECT_EQ(outcome("CALL cron.run_job('once', wait => true)"), "failed 40P01");
  alice.exec("CALL cron.drop_job('once', force => true)");
}

class Concurrently : public JobTest {
 protected:
  // The SQLSTATE of `second`, which has had to wait for the commit of `first`.
  std::string race(const std::string& first, const std::string& second) {
    alice.exec("BEGIN; CALL cron." + first);
    rival.send("CALL cron." + second);
    await("SELECT cardinality(pg_blocking_pids(" + std::to_string(rival.pid()) + "))", "1");
    alice.exec("COMMIT");
    return rival.receive_error().sqlstate;
  }

  Connection rival = cluster.connect("postgres", "alice");
};

TEST_F(Concurrently, CallsActAsIfOneCameAfterTheOther) {
  EXPECT_EQ(race("create_job('a', 'SELECT 1')", "create_job('a', 'SELECT 2')"), "42710");
  EXPECT_EQ(race("create_job('b', 'SELECT 1')", "create_job('b', 'SELECT 2', replace => true)"),
            "");
  EXPECT_EQ(race("update_job('b', priority => 3)", "update_job('b', comments => 'both')"), "");
  EXPECT_EQ(alice.value("SELECT job_action, priority, comments FROM cron.job_definition "
                        "WHERE job_name = 'b'"),
            "SELECT 2|3|both");
  EXPECT_EQ(race("add_dependency('a', 'b')", "add_dependency('b', 'a')"), "22023");
  EXPECT_EQ(race("drop_job('b')", "add_dependency('a', 'b')"), "42704");
  EXPECT_EQ(alice.value("TABLE cron.job_dependency"), "");

  alice.exec("CALL cron.set_calendar('one', '{}'); CALL cron.set_calendar('two', '{}')");
  EXPECT_EQ(race("drop_calendar('one')", "update_job('a', repeat_interval => '@daily EXCEPT one')"),
            "22023");
  EXPECT_EQ(race("update_job('a', repeat_interval => '@daily EXCEPT two')", "drop_calendar('two')"),
            "2BP01");
  EXPECT_EQ(race("drop_job('a')", "disable_job('a')"), "42704");
}

TEST_F(Concurrently, AnOpenChangeHoldsUpNoRunAndIsNotLost) {
  define_hourly("kept", "SELECT note('old')", "max_runs => 1");
  define_hourly("spent", "SELECT 1", "max_runs => 1");
  rival.exec(R"(BEGIN; CALL cron.update_job('kept', 'SELECT note(''new'')', max_runs => 2);
                CALL cron.update_job('spent', comments => 'still spent'))");
  advance(1h);
  await_quiet();
  rival.exec("COMMIT");
  advance(1h);
  EXPECT_EVENTUALLY(alice, kNotes, "old new");
  EXPECT_EVENTUALLY(alice, "SELECT count(*) FROM cron.list_jobs()", "0");
}

TEST_F(Concurrently, ARequestForAJobThatIsDroppedMeanwhileIsCancelled) {
  define("job", "SELECT note('ran')");
  rival.exec("BEGIN");
  const std::int64_t id = rival.number("SELECT cron.start_job('job')");
  alice.exec("CALL cron.drop_job('job')");
  rival.exec("COMMIT");
  EXPECT_EQ(wait_for(id), "cancelled");
  EXPECT_EQ(take_notes(), "");
}

using WaitForRun = JobTest;

TEST_F(WaitForRun, GivesTheStatusSoFarAndCanBeCancelled) {
  define("job", "SELECT gate()");
  const std::int64_t first = start("job");
  const std::int64_t second = start("job");
  await_at_gate();
  EXPECT_EQ(alice.value("SELECT cron.wait_for_run($1, '50ms'), cron.wait_for_run($2, '0')",
                        {first, second}),
            "running|queued");
  alice.exec("SET statement_timeout = '100ms'");
  EXPECT_EQ(alice.error("SELECT cron.wait_for_run($1)", {first}).sqlstate, "57014");
  alice.exec("RESET statement_timeout; BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1");
  alice.send("SELECT cron.wait_for_run($1)", {second});
  open_gate();
  EXPECT_EQ(alice.receive(), Rows{{"succeeded"}});
}

TEST_F(WaitForRun, RefusesARunThatItsOwnTransactionRequested) {
  define("job", "SELECT 1");
  EXPECT_EQ(alice.error("SELECT cron.wait_for_run(cron.start_job('job'))").sqlstate, "55000");
  EXPECT_EQ(alice.error("SELECT 1; CALL cron.run_job('job', wait => true)").sqlstate, "2D000");
  EXPECT_EQ(alice.value(history("job")), "");
  alice.exec(R"(DO $$ DECLARE run bigint := cron.start_job('job'); BEGIN
                    COMMIT;
                    PERFORM note(cron.wait_for_run(run));
                    FOR i IN 1..2 LOOP CALL cron.run_job('job', wait => true); END LOOP;
                END $$)");
  EXPECT_EQ(take_notes(), "succeeded");
  EXPECT_EQ(alice.value(history("job")), "succeeded, succeeded, succeeded");
}

TEST_F(WaitForRun, RefusesARunThatTheCallerBlocks) {
  const auto refusal = [&](Connection& caller, std::int64_t id) {
    return caller.error("SELECT cron.wait_for_run($1, '30s')", {id}).sqlstate;
  };
  define("locked", "SELECT gate()", "concurrency_group => 'g'");
  define("in its group", "SELECT 1", "concurrency_group => 'g'");
  EXPECT_EQ(refusal(db, start("locked")), "40P01");
  EXPECT_EQ(refusal(db, start("locked")), "40P01");
  EXPECT_EQ(refusal(db, start("in its group")), "40P01");

  // It outwaits every older snapshot, such as that of a SELECT which waits for it.
  define("index", "SELECT gate(); CREATE INDEX CONCURRENTLY ON notes (id)");
  const std::int64_t index = start("index");
  await_at_gate(2);
  alice.exec("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1");
  open_gate();
  EXPECT_EQ(refusal(alice, index), "40P01");
  alice.exec("ROLLBACK");
  alice.exec("CALL cron.run_job('index', wait => true)");
  EXPECT_EQ(alice.value(history("index")), "succeeded, succeeded");
}

}  // namespace
}  // namespace cron::test
