// The effect of each option, alone and with others.

#include "cluster/job_fixture.hpp"

namespace cron::test {
namespace {

using testing::HasSubstr;

// Fails until its third attempt.
constexpr const char* kFlaky =
    "SELECT note('try ' || attempt), 1 / (attempt / 3) FROM cron.current_run()";

std::string enabled(const std::string& job) {
  return "SELECT enabled FROM cron.job_definition WHERE job_name = '" + job + "'";
}

using Timeouts = JobTest;

TEST_F(Timeouts, CancelEachAttemptAndCountOnlyTimeSpentRunning) {
  define("slow", "SELECT note('slow'); SELECT gate()",
         "timeout => '300ms', max_retries => 1, retry_delay => '0'");
  EXPECT_EQ(run("slow"), "timed_out");
  EXPECT_EQ(alice.value(history("slow", "status, sqlstate, finished_at - started_at >= '300ms'")),
            "timed_out 57014 t, timed_out 57014 t");
  EXPECT_EQ(take_notes(), "");
  EXPECT_EQ(state("slow"), "failed");

  define("blocker", "SELECT gate()", "concurrency_group => 'g'");
  define("patient", "SELECT 1", "timeout => '1 min', concurrency_group => 'g'");
  start("blocker");
  await_at_gate();
  const std::int64_t patient = start("patient");
  advance(2min);
  open_gate();
  EXPECT_EQ(wait_for(patient), "succeeded");
}

TEST_F(Timeouts, EndAProcessThatIgnoresThemForFiveSeconds) {
  EXPECT_EQ(outcome(kStubborn, "status, finished_at - started_at >= '5.2s'", "timeout => '200ms'"),
            "timed_out t");
  EXPECT_EVENTUALLY(db, "SELECT count(*) FROM cron.job_run JOIN pg_stat_activity USING (pid)", "0");
  EXPECT_EQ(take_notes(), "");
}

TEST_F(Timeouts, SayThatPartOfTheWorkWasCommitted) {
  EXPECT_THAT(outcome("SELECT note('a'); SELECT gate()", "status, message",
                      "timeout => '1s', autocommit => true"),
              testing::MatchesRegex("timed_out .*Part of its work may have been committed."));
  EXPECT_EQ(take_notes(), "a");
}

using Retries = JobTest;

TEST_F(Retries, ShareARunAndEndAtSuccessOrAtTheLimit) {
  define("flaky", kFlaky, "max_retries => 5, retry_delay => '10ms'");
  alice.exec("CALL cron.run_job('flaky', wait => true)");
  EXPECT_EQ(alice.value(history("flaky", "attempt, status")), "1 failed, 2 failed, 3 succeeded");
  EXPECT_EQ(alice.value("SELECT count(DISTINCT (run_id, scheduled_at)) FROM cron.job_run"), "1");
  EXPECT_EQ(take_notes(), "try 3");
  EXPECT_EQ(outcome(kFlaky, "attempt, status", "max_retries => 1, retry_delay => '0'"), "2 failed");
  EXPECT_EQ(outcome(kFlaky, "attempt, status"), "1 failed");
}

TEST_F(Retries, WaitTwiceAsLongEachTimeUpToAnHour) {
  define("job", "SELECT 1 / 0", "max_retries => 4, retry_delay => '20 min'");
  const std::int64_t id = start("job");
  const std::string newest = "SELECT attempt, status FROM cron.job_run ORDER BY 1 DESC LIMIT 1";
  int attempt = 2;
  for (const auto delay : {20min, 40min, 60min, 60min}) {
    const std::string waiting = std::to_string(attempt++) + "|queued";
    await(newest, waiting);
    advance(delay - 2min);
    EXPECT_STAYS(alice, newest, waiting, 100ms);
    advance(2min);
  }
  EXPECT_EQ(wait_for(id), "failed");
  EXPECT_EQ(alice.value(newest), "5|failed");
}

TEST_F(Retries, EndWithStopDisableOrDropAndLetARequestPass) {
  for (const std::string call : {"stop_job", "disable_job", "drop_job"}) {
    define(call, "SELECT 1 / (arguments IS NOT NULL)::int FROM cron.current_run()",
           "max_retries => 1, retry_delay => '1h'");
    const std::int64_t id = start(call);
    await(history(call), "failed, queued");
    alice.exec("CALL cron.run_job($1, arguments => '1', wait => true)", {call});
    alice.exec("CALL cron." + call + "($1)", {call});
    EXPECT_EQ(wait_for(id), "cancelled") << call;
  }
}

TEST_F(Retries, FollowAnInterruptionThatIsNotRunAgainAnyway) {
  const std::string ends_itself = R"(
      SELECT pg_terminate_backend(pg_backend_pid()), gate() FROM cron.current_run() WHERE attempt = 1)";
  EXPECT_EQ(outcome(ends_itself, "attempt, status"), "2 succeeded");
  EXPECT_EQ(outcome(ends_itself, "attempt, status", "rerun_interrupted => false"), "1 interrupted");
  EXPECT_EQ(outcome(ends_itself, "attempt, status",
                    "rerun_interrupted => false, max_retries => 1, retry_delay => '0'"),
            "2 succeeded");
}

class Limits : public JobTest {
 protected:
  void next_fire() {
    advance(1h);
    await_quiet();
  }
};

TEST_F(Limits, MaxFailuresCountsRunsInARowAndEnablingStartsAfresh) {
  define_hourly("job", "SELECT 1 / count(*) FROM notes",
                "max_failures => 2, max_retries => 1, retry_delay => '0'");
  next_fire();
  alice.exec("SELECT note('works')");
  next_fire();
  take_notes();
  next_fire();
  EXPECT_EQ(alice.value(enabled("job")), "t");
  next_fire();
  EXPECT_EQ(alice.value(enabled("job")), "f");
  next_fire();
  EXPECT_EQ(alice.value(history("job", "left(status, 1)")), "f, f, s, f, f, f, f");
  EXPECT_THAT(cluster.log(), HasSubstr("job \"job\" was disabled: it failed 2 times in a row"));

  alice.exec("CALL cron.enable_job('job')");
  next_fire();
  EXPECT_EQ(alice.value(enabled("job")), "t");
  next_fire();
  EXPECT_EQ(alice.value(enabled("job")), "f");
}

TEST_F(Limits, MaxRunsCountsScheduledRunsSinceTheDefinition) {
  define_hourly("job", "SELECT note('a')", "max_runs => 2, auto_drop => false");
  run("job");
  for (int i = 0; i < 3; ++i) next_fire();
  EXPECT_EQ(alice.value(history("job", "triggered_by")), "manual, schedule, schedule");
  EXPECT_EQ(alice.value(enabled("job")), "f");
  EXPECT_EQ(alice.error("CALL cron.enable_job('job')").detail, "It has had its max_runs.");

  take_notes();
  alice.exec("CALL cron.update_job('job', max_runs => 3, enabled => true)");
  for (int i = 0; i < 2; ++i) next_fire();
  EXPECT_EQ(take_notes(), "a");
  define_hourly("job", "SELECT note('b')", "max_runs => 2");
  for (int i = 0; i < 3; ++i) next_fire();
  EXPECT_EQ(take_notes(), "b b");
}

TEST_F(Limits, ASpentJobIsDroppedOnlyIfItsLastRunSucceeded) {
  const std::map<std::string, std::string> endings{
      {"at", "repeat_interval => '@at ' || now() + '30 min'"},
      {"count", "repeat_interval => 'FREQ=HOURLY;COUNT=1', start_date => now() + '30 min'"},
      {"end_date", "repeat_interval => '@every 1h', end_date => now() + '90 min'"},
      {"max_runs", "repeat_interval => '@every 1h', max_runs => 1"}};
  for (const auto& [name, options] : endings) {
    define(name, "SELECT gate()", options + ", enabled => true");
    define(name + " failed", "SELECT 1 / 0", options + ", enabled => true");
    define(name + " kept", "SELECT 1", options + ", enabled => true, auto_drop => false");
  }
  define("no schedule", "SELECT 1", "max_runs => 1");
  run("no schedule");
  advance(1h);
  EXPECT_EQ(alice.value("SELECT count(*) FROM cron.list_jobs()"), "13");
  open_gate();
  await_quiet();
  next_fire();
  for (const auto& [name, options] : endings) {
    EXPECT_EQ(state(name), "unknown") << name;
    EXPECT_EQ(alice.value(history(name)), "succeeded") << name;
    EXPECT_EQ(alice.value(enabled(name + " failed")), "f") << name;
    EXPECT_EQ(alice.value(enabled(name + " kept")), "f") << name;
  }
  EXPECT_EQ(state("no schedule"), "succeeded");
  EXPECT_EQ(alice.value("SELECT count(*) FROM cron.job_run"), "13");
}

TEST_F(Limits, CanBeMovedUnderAnEnabledJob) {
  define_hourly("extended", "SELECT 1", "end_date => now() + '150 min', auto_drop => false");
  define_hourly("cut", "SELECT 1", "auto_drop => false");
  define_hourly("capped", "SELECT 1", "auto_drop => false");
  next_fire();
  alice.exec(R"(CALL cron.update_job('extended', end_date => now() + '150 min');
                CALL cron.update_job('cut', end_date => now() + '30 min');
                CALL cron.update_job('capped', max_runs => 1))");
  for (int i = 0; i < 3; ++i) next_fire();
  EXPECT_EQ(alice.value(R"(SELECT job_name, enabled, count(*) FROM cron.job_run
                           JOIN cron.job_definition USING (job_name) GROUP BY 1, 2 ORDER BY 1)"),
            "capped|f|1\ncut|f|1\nextended|f|3");
}

class Overlap : public JobTest {
 protected:
  // Has fires come, one by one, while the job's first run is held up.
  void block_for(int fires, const std::string& options) {
    define_hourly("job", "SELECT gate()", options);
    advance(1h);
    await_at_gate();
    for (int i = 0; i < fires; ++i) advance(1h);
  }

  // Each status with its number of fires.
  const std::string tally = R"(SELECT string_agg(status || ' ' || n, ', ' ORDER BY status)
      FROM (SELECT status, sum(fires) AS n FROM cron.job_run GROUP BY 1) counted)";
};

TEST_F(Overlap, QueueHoldsOneFire) {
  block_for(7, "");
  EXPECT_EQ(alice.value(tally), "queued 1, running 1, skipped 6");
  open_gate();
  EXPECT_EVENTUALLY(alice, tally, "skipped 6, succeeded 2");
  EXPECT_EQ(state("job"), "succeeded");
}

TEST_F(Overlap, QueueHoldsAllUnderRunAllAndKeepsTheirOrder) {
  block_for(2, "on_missed => 'run_all'");
  advance(3h);
  EXPECT_EQ(alice.value(tally), "queued 5, running 1");
  open_gate();
  EXPECT_EVENTUALLY(alice, tally, "succeeded 6");
  EXPECT_EQ(alice.value(R"(SELECT bool_and(step = '1h' AND gap >= '0') FROM (
                SELECT scheduled_at - lag(scheduled_at) OVER w AS step,
                       started_at - lag(finished_at) OVER w AS gap
                FROM cron.job_run WINDOW w AS (ORDER BY started_at)) steps)"),
            "t");
}

TEST_F(Overlap, SkipDropsFiresAndMissedOnesAreCountedApart) {
  block_for(2, "on_overlap => 'skip'");
  advance(5h);
  open_gate();
  EXPECT_EVENTUALLY(alice, tally, "missed 4, skipped 3, succeeded 1");
  await_quiet();
  advance(1h);
  EXPECT_EVENTUALLY(alice, tally, "missed 4, skipped 3, succeeded 2");
}

TEST_F(Overlap, AllowRunsAlongside) {
  block_for(2, "on_overlap => 'allow'");
  await_at_gate(3);
  EXPECT_EQ(alice.value(tally), "running 3");
  alice.exec("CALL cron.stop_job('job')");
  EXPECT_EVENTUALLY(alice, tally, "cancelled 3");
}

TEST_F(Overlap, ReplaceCancelsTheOlderRunWithoutARetry) {
  block_for(1, "on_overlap => 'replace', max_retries => 2, retry_delay => '0', max_failures => 1");
  EXPECT_EVENTUALLY(alice, history("job"), "cancelled, running");
  open_gate();
  EXPECT_EVENTUALLY(alice, history("job"), "cancelled, succeeded");
  EXPECT_EQ(alice.value(enabled("job")), "t");
}

TEST_F(Overlap, ARunThatAwaitsItsRetryIsStillUnfinished) {
  define_hourly("job", "SELECT 1 / (attempt - 1) FROM cron.current_run()",
                "on_overlap => 'skip', max_retries => 1, retry_delay => '90 min'");
  advance(1h);
  await(history("job"), "failed, queued");
  advance(1h);
  advance(31min);
  EXPECT_EVENTUALLY(alice, history("job"), "failed, succeeded, skipped");
}

TEST_F(Overlap, AGroupRunsOneAtATimeByPriorityAndIsItsOwners) {
  const std::string action = "SELECT gate(), note(job_name) FROM cron.current_run()";
  define("first", action, "concurrency_group => 'etl'");
  define("low", action, "concurrency_group => 'etl', on_overlap => 'allow'");
  define("high", action, "concurrency_group => 'etl', priority => 1");
  define("elsewhere", "SELECT 1", "concurrency_group => 'ETL'");
  db.exec("CALL cron.create_job('theirs', 'SELECT 1', concurrency_group => 'etl')");
  start("first");
  await_at_gate();
  for (const char* job : {"low", "low", "high"}) start(job);
  EXPECT_EQ(run("elsewhere"), "succeeded");
  db.exec("CALL cron.run_job('theirs', wait => true)");
  EXPECT_EQ(alice.value(tally), "queued 3, running 1, succeeded 1");
  open_gate();
  EXPECT_EVENTUALLY(alice, kNotes, "first high low low");
}

class Pause : public JobTest {
 protected:
  void pause(const std::string& arguments = {}) { db.exec("CALL cron.pause(" + arguments + ")"); }
  void resume() { db.exec("CALL cron.resume()"); }
};

TEST_F(Pause, HoldsFiresAndRetriesAcrossARestartAndThenOnMissedApplies) {
  for (const std::string rule : {"run_once", "run_all", "skip"}) {
    define_hourly(rule, "SELECT 1", "on_missed => '" + rule + "'");
  }
  define_hourly("tolerant", "SELECT 1", "on_missed => 'skip', missed_tolerance => '20 min'");
  define("retried", "SELECT 1 / (attempt - 1) FROM cron.current_run()",
         "max_retries => 1, retry_delay => '10 min'");
  Connection other = create_database("other");
  other.exec("CALL cron.create_job('free', 'SELECT 1', NULL, '@every 1h', enabled => true)");
  start("retried");
  await(history("retried"), "failed, queued");
  pause();
  advance(190min);
  restart();
  alice.reconnect();
  other.reconnect();
  EXPECT_EQ(outcome("SELECT 1"), "succeeded");
  EXPECT_EVENTUALLY(other, "SELECT cron.get_job_state('free')", "succeeded");
  EXPECT_EQ(
      alice.value("SELECT status FROM cron.job_run WHERE job_name <> 'once' ORDER BY attempt"),
      "failed\nqueued");

  resume();
  EXPECT_EVENTUALLY(alice, history("retried"), "failed, succeeded");
  await_quiet();
  const auto fires = [&](const char* job) { return alice.value(history(job, "status, fires")); };
  EXPECT_EQ(fires("run_once"), "missed 2, succeeded 1");
  EXPECT_EQ(fires("run_all"), "succeeded 1, succeeded 1, succeeded 1");
  EXPECT_EQ(fires("skip"), "missed 3");
  EXPECT_EQ(fires("tolerant"), "missed 2, succeeded 1");
}

TEST_F(Pause, LetsARunningFlowGoOnOrStopsIt) {
  define_hourly("root", "SELECT gate(), note('root')");
  define("child", "SELECT note('child')");
  alice.exec("CALL cron.add_dependency('child', 'root', 'any')");
  advance(1h);
  await_at_gate();
  advance(1h);
  pause();
  open_gate();
  EXPECT_EVENTUALLY(alice, history("child"), "succeeded");
  EXPECT_STAYS(alice, history("root"), "succeeded, queued", 200ms);
  EXPECT_EQ(take_notes(), "root child");

  close_gate();
  resume();
  await_at_gate();
  pause("stop_running => true");
  EXPECT_EVENTUALLY(alice, history("child"), "succeeded, skipped");
  EXPECT_EQ(alice.value(history("root")), "succeeded, cancelled");
  EXPECT_EQ(take_notes(), "");
}

TEST_F(Pause, LaunchActiveJobsOffIsOneForTheCluster) {
  define_hourly("job", "SELECT 1");
  cluster.reload({{"cron.launch_active_jobs", "off"}});
  EXPECT_EQ(run("job"), "succeeded");
  advance(2h);
  EXPECT_EQ(alice.value(history("job")), "succeeded");
  cluster.reload({{"cron.launch_active_jobs", "on"}});
  EXPECT_EVENTUALLY(alice, history("job"), "succeeded, missed, succeeded");
}

using History = JobTest;

TEST_F(History, OfAFrequentJobStaysBounded) {
  cluster.reload({{"cron.history_max_runs", "50"}});
  define("job", "SELECT 1",
         "repeat_interval => '1 second', enabled => true, on_missed => 'run_all'");
  advance(15min);
  EXPECT_EVENTUALLY(
      alice, "SELECT max(run_id) >= 900 AND count(*) BETWEEN 50 AND 100 FROM cron.job_run", "t");
}

}  // namespace
}  // namespace cron::test
