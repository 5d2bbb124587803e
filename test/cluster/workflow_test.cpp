// What passes into and out of runs: arguments, events, and the flows of dependent jobs.

#include "cluster/job_fixture.hpp"

namespace cron::test {
namespace {

constexpr const char* kAwkwardName = "it's \"a\\b\"\n%s é";

using CurrentRun = JobTest;

TEST_F(CurrentRun, DescribesTheRunWithTheRequestsArgumentsOrTheJobs) {
  define_hourly(kAwkwardName, "SELECT * FROM cron.current_run()", R"(arguments => '{"a": 1}')");
  run(kAwkwardName);
  alice.exec(R"(CALL cron.run_job($1, arguments => '{"b": 2}', wait => true))", {kAwkwardName});
  advance(1h);
  await_quiet();
  EXPECT_EQ(
      alice.value(history(kAwkwardName, "triggered_by, result->'arguments', result->'inputs'")),
      R"(manual {"a": 1} {}, manual {"b": 2} {}, schedule {"a": 1} {})");
  EXPECT_EQ(
      alice.value(R"(SELECT count(*) FROM cron.job_run run WHERE to_jsonb(run) - 'scheduled_at'
                               @> result - '{arguments, inputs, scheduled_at}'::text[]
                           AND (result->>'scheduled_at')::timestamptz = scheduled_at)"),
      "3");
  EXPECT_EQ(outcome("SELECT arguments FROM cron.current_run()", "result"),
            R"({"arguments": null})");
}

TEST_F(CurrentRun, StaysTheSameThroughCommitsRetriesAndChangesToTheJob) {
  define("job", R"(DO $$ BEGIN
             PERFORM note((cron.current_run()).arguments->>0); COMMIT;
             PERFORM gate();
             PERFORM note((cron.current_run()).arguments->>0); COMMIT;
             PERFORM 1 / (attempt - 1) FROM cron.current_run(); END $$)",
         R"(arguments => '["own"]', max_retries => 1, retry_delay => '0')");
  start("job");
  await_at_gate();
  alice.exec(R"(CALL cron.update_job('job', arguments => '["changed"]'))");
  open_gate();
  await_quiet();
  EXPECT_EQ(take_notes(), "own own changed changed");
  alice.exec(R"(CALL cron.run_job('job', arguments => '["given"]', wait => true))");
  EXPECT_EQ(take_notes(), "given given given given");
}

class Events : public JobTest {
 protected:
  Events() { db.exec("LISTEN \"Job Events\""); }

  // The values of some keys in the next event, separated by spaces.
  std::string next(const std::string& keys) {
    const auto event = db.next_notification();
    if (!event) return "no event";
    return db.value(R"(SELECT string_agg($1::jsonb->>key, ' ' ORDER BY place)
                       FROM string_to_table($2, ' ') WITH ORDINALITY AS keys (key, place))",
                    {event->payload, keys});
  }

  const std::string channel = "notify_channel => 'Job Events'";
};

TEST_F(Events, TellOfEachAttemptOfAJobThatAsks) {
  EXPECT_EQ(outcome("SELECT 'silent'"), "succeeded");
  define(kAwkwardName, "SELECT gate(); SELECT 6 / (attempt - 1) AS n FROM cron.current_run()",
         channel + ", max_retries => 1, retry_delay => '0'");
  const std::string id = std::to_string(start(kAwkwardName));
  EXPECT_EQ(next("event job_name user_name run_id attempt triggered_by"),
            "started " + std::string(kAwkwardName) + " alice " + id + " 1 manual");
  open_gate();
  const std::string keys = "event attempt status will_retry sqlstate message result";
  EXPECT_EQ(next(keys), "finished 1 failed true 22012 division by zero");
  EXPECT_EQ(next(keys), "started 2");
  EXPECT_EQ(next(keys + " job_name"),
            R"(finished 2 succeeded false SELECT 1 {"n": 6} )" + std::string(kAwkwardName));
}

TEST_F(Events, TellOfMissedAndSkippedFiresAndOfDisabling) {
  define_hourly("job", "SELECT gate(); SELECT 1 / 0",
                channel + ", on_overlap => 'skip', max_failures => 1");
  advance(3h);
  EXPECT_EQ(next("event fires"), "missed 2");
  EXPECT_EQ(next("event"), "started");
  advance(1h);
  EXPECT_EQ(next("event fires message"), "skipped 1 an earlier run had not finished");
  open_gate();
  EXPECT_EQ(next("event status"), "finished failed");
  EXPECT_THAT(next("event message"), testing::MatchesRegex("disabled .*max_failures"));

  define_hourly("job", "SELECT 1", channel + ", max_runs => 1");
  advance(1h);
  EXPECT_EQ(next("event"), "started");
  EXPECT_EQ(next("event"), "finished");
  EXPECT_EQ(next("event message"), "disabled its schedule has no more fires, and it was dropped");
}

TEST_F(Events, FitWhateverTheRunLeft) {
  const std::string name(128, '\x01');
  define(name, "SELECT repeat('x', 8100) AS x", channel);
  run(name);
  EXPECT_EQ(next("job_name"), name);
  EXPECT_EQ(next("status result"), R"(succeeded {"truncated": true})");
  define(name, R"(DO $$ BEGIN RAISE '%', repeat(E'é\x01', 9000); END $$)", channel);
  run(name);
  next("event");
  EXPECT_THAT(next("status message"), testing::StartsWith("failed é\x01é"));
}

class Flow : public JobTest {
 protected:
  void link(const std::string& job, const std::string& parent, const char* on = "succeeded") {
    alice.exec("CALL cron.add_dependency($1, $2, $3)", {job, parent, on});
  }

  // load, then left and right, then publish. Each notes its name once `before` has run.
  void define_diamond(const std::map<std::string, std::string>& before = {}) {
    for (const std::string job : {"load", "left", "right", "publish"}) {
      define(job, (before.contains(job) ? before.at(job) + "; " : "") +
                      "SELECT note(job_name), inputs, arguments FROM cron.current_run()");
    }
    for (const char* side : {"left", "right"}) link(side, "load");
    for (const char* side : {"left", "right"}) link("publish", side);
  }

  // Each job's last status in a flow, once that is over.
  std::string ending(std::int64_t flow) {
    await_quiet();
    return alice.value(R"(SELECT string_agg(job_name || ' ' || status, ', ' ORDER BY job_name)
        FROM (SELECT DISTINCT ON (run_id) * FROM cron.job_run WHERE flow_id = $1
              ORDER BY run_id, attempt DESC) runs)",
                       {flow});
  }

  void TearDown() override {
    if (!HasFailure()) await("SELECT count(*) FROM cron.store_arrival", "0");
  }

  const std::string all_succeeded =
      "left succeeded, load succeeded, publish succeeded, right succeeded";
};

TEST_F(Flow, FansOutAndInAndPassesResultsOn) {
  define_diamond({{"left", "SELECT gate()"}, {"right", "SELECT gate()"}});
  const std::int64_t flow = start("load");
  await_at_gate(2);
  EXPECT_EQ(alice.value(history("publish")), "");
  open_gate();
  EXPECT_EQ(ending(flow), all_succeeded);
  EXPECT_THAT(take_notes(), testing::AnyOf("load left right publish", "load right left publish"));
  EXPECT_EQ(alice.value(history("publish", R"(triggered_by, result #>> '{inputs, left, status}',
                result #>> '{inputs, right, result, note}', result #>> '{inputs, load}',
                result #>> '{inputs, left, result, inputs, load, result, note}')")),
            "dependency succeeded right load");
}

TEST_F(Flow, ConditionsSeeAParentsLastAttempt) {
  define(kAwkwardName, "SELECT 1");
  for (const char* condition : {"any", "failed", "skipped", "succeeded"}) {
    define(condition, "SELECT note(inputs->$n$" + std::string(kAwkwardName) +
                          "$n$->>'status') FROM cron.current_run()");
    link(condition, kAwkwardName, condition);
  }
  const auto notes_after = [&](const std::string& action, const std::string& options) {
    define(kAwkwardName, action, "retry_delay => '0', " + options);
    const std::int64_t flow = start(kAwkwardName);
    if (options == "priority => 0") alice.exec("CALL cron.stop_job($1)", {kAwkwardName});
    await_quiet();
    return take_notes() + ": " +
           alice.value(R"(
        SELECT string_agg(job_name, ' ' ORDER BY job_name) FROM cron.job_run
        WHERE flow_id = $1 AND run_id <> $1 AND status <> 'skipped')",
                       {flow});
  };
  EXPECT_EQ(notes_after("SELECT 1 / (attempt - 1) FROM cron.current_run()", "max_retries => 1"),
            "succeeded succeeded: any succeeded");
  EXPECT_EQ(notes_after("SELECT 1 / 0", "max_retries => 2"), "failed failed: any failed");
  EXPECT_EQ(notes_after("SELECT gate()", "timeout => '50ms'"), "timed_out timed_out: any failed");
  EXPECT_EQ(notes_after("SELECT gate()", "priority => 0"), "cancelled cancelled: any failed");
}

TEST_F(Flow, AFailureSkipsWhatFollowsAndAnAlertCanSeeThat) {
  define_diamond({{"left", "SELECT 1 / 0"}});
  define("alert", "SELECT inputs FROM cron.current_run()");
  define("archive", "SELECT 1");
  link("alert", "publish", "skipped");
  link("archive", "publish");
  EXPECT_EQ(ending(start("load")),
            "alert succeeded, archive skipped, left failed, load succeeded, publish skipped, "
            "right succeeded");
  EXPECT_EQ(alice.value(history("publish", "message")), "job \"left\" ended as failed");
  EXPECT_EQ(alice.value(history("alert", "result->'inputs'")),
            R"({"publish": {"result": null, "status": "skipped"}})");
}

TEST_F(Flow, SeveralAtOnceDoNotMix) {
  define("load", "SELECT arguments AS n FROM cron.current_run()");
  for (const char* side : {"left", "right"}) {
    define(side,
           "SELECT inputs #> '{load, result, n}' AS n, pg_sleep(random() / 100) FROM "
           "cron.current_run()",
           "on_overlap => 'allow'");
    link(side, "load");
  }
  // A dependent's runs are requests: each runs, whatever on_overlap says.
  define("publish",
         R"(SELECT inputs #> '{left, result, n}' AS l, inputs #> '{right, result, n}' AS r
                       FROM cron.current_run())",
         "on_overlap => 'skip'");
  for (const char* side : {"left", "right"}) link("publish", side);
  alice.exec(
      "SELECT cron.start_job('load', arguments => to_jsonb(n)) FROM generate_series(1, 30) n");
  await_quiet();
  EXPECT_EQ(alice.value(R"(SELECT count(*) FROM cron.job_run last, cron.job_run root
                WHERE last.job_name = 'publish' AND root.run_id = last.flow_id
                AND last.result->'l' = root.result->'n' AND last.result->'r' = root.result->'n')"),
            "30");
}

TEST_F(Flow, GoesOnPastADisabledStepAndWaitsForARetryThatAPauseHolds) {
  define("root", "SELECT gate()");
  define("flaky", "SELECT flow_id, 1 / (attempt - 1) FROM cron.current_run()",
         "max_retries => 1, retry_delay => '0'");
  define("last", "SELECT inputs #> '{flaky, result, flow_id}' AS flow FROM cron.current_run()");
  link("flaky", "root");
  link("last", "flaky");
  const std::int64_t flow = start("root");
  alice.exec("CALL cron.disable_job('last')");
  db.exec("CALL cron.pause()");
  open_gate();
  await(history("flaky"), "failed, queued");
  EXPECT_STAYS(alice, history("flaky"), "failed, queued", 200ms);
  db.exec("CALL cron.resume()");
  EXPECT_EQ(ending(flow), "flaky succeeded, last succeeded, root succeeded");
  EXPECT_EQ(alice.number(history("last", "result->'flow'")), flow);
}

TEST_F(Flow, CanStartInTheMiddle) {
  define_diamond();
  define("report", "SELECT 1");
  link("report", "publish");
  EXPECT_EQ(ending(start("publish")), "publish succeeded, report succeeded");
  EXPECT_EQ(ending(start("left")), "left succeeded, publish skipped, report skipped");
}

TEST_F(Flow, FollowsScheduledRunsButNotMissedFiresAndOutlivesASpentRoot) {
  define_diamond();
  define_hourly("load", "SELECT 1", "max_runs => 1");
  advance(5h);
  EXPECT_EQ(ending(alice.number(
                "SELECT run_id FROM cron.job_run WHERE job_name = 'load' AND status <> 'missed'")),
            all_succeeded);
  EXPECT_EQ(alice.value("SELECT count(*) FROM cron.job_run"), "5");
  EXPECT_EQ(state("load"), "unknown");
}

TEST_F(Flow, EndsWhenItsGraphChangesUnderIt) {
  const auto ending_after = [&](const std::string& change) {
    define_diamond({{"right", "SELECT gate()"}});
    const std::int64_t flow = start("load");
    await_at_gate();
    await("SELECT count(*) FROM cron.store_queue", "1");
    alice.exec("CALL cron." + change);
    open_gate();
    std::string statuses = ending(flow);
    close_gate();
    return statuses;
  };
  EXPECT_EQ(ending_after("drop_dependency('publish', 'right')"), all_succeeded);
  EXPECT_EQ(ending_after("drop_job('load')"), all_succeeded);
  EXPECT_EQ(ending_after("drop_job('publish')"), "left succeeded, load succeeded, right succeeded");
}

TEST_F(Flow, ResumesAfterACrashAndRepeatsNoFinishedStep) {
  define_diamond({{"right", "SELECT note('undone'), gate()"}});
  const std::int64_t flow = start("load");
  await_at_gate();
  await(history("left"), "succeeded");
  restart(Shutdown::kImmediate);
  alice.reconnect();
  EXPECT_EQ(ending(flow), all_succeeded);
  EXPECT_EQ(take_notes(), "load left undone right publish");
  EXPECT_EQ(alice.value(history("publish", "result #>> '{inputs, left, result, note}'")), "left");
}

}  // namespace
}  // namespace cron::test
