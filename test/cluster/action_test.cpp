// How an action runs, the session that it runs in, and its wait for a worker.

#include <unistd.h>

#include <cstdlib>
#include <sstream>

#include "cluster/job_fixture.hpp"

namespace cron::test {
namespace {

using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

// Every run is in one process, for as long as that may be reused.
class OneExecutor : public JobTest {
 protected:
  OneExecutor() : JobTest({{"cron.max_running_jobs", "1"}, {"cron.worker_idle_timeout", "1h"}}) {}

  // The value of an expression in a run.
  std::string seen(const std::string& expression, const std::string& options = {}) {
    return outcome("SELECT " + expression + " AS it", "coalesce(result->>'it', message)", options);
  }
};

// A line of /proc/PID/status, in kB.
std::int64_t memory_of(std::int64_t pid, const std::string& field) {
  const std::string status = read_file("/proc/" + std::to_string(pid) + "/status");
  return std::stoll(status.substr(status.find(field + ':') + field.size() + 1));
}

std::chrono::milliseconds processor_time_of(const std::string& pid) {
  const std::string stat = read_file("/proc/" + pid + "/stat");
  std::istringstream fields(stat.substr(stat.rfind(')') + 1));
  std::string skipped;
  for (int i = 0; i < 11; ++i) fields >> skipped;
  long user = 0;
  long system = 0;
  fields >> user >> system;
  return std::chrono::milliseconds((user + system) * 1000 / sysconf(_SC_CLK_TCK));
}

using FirstJob = ClusterTest;

TEST_F(FirstJob, WorksForAnOrdinaryRoleInASecondDatabaseAndSurvivesARestart) {
  create_database("shop");
  Connection bob = create_user("bob", "shop");
  bob.exec(R"(CREATE TABLE totals (who name);
              CREATE PROCEDURE refresh_totals() LANGUAGE sql
                  AS 'INSERT INTO totals VALUES (current_user)')");
  bob.exec(R"(CALL cron.create_job('rollup', 'CALL refresh_totals()', enabled => true,
              repeat_interval => 'FREQ=MINUTELY;INTERVAL=15;BYDAY=MON,TUE,WED,THU,FRI'))");
  EXPECT_EQ(bob.value("SELECT cron.get_job_state('rollup')"), "scheduled");
  bob.exec("CALL cron.run_job('rollup')");
  EXPECT_EVENTUALLY(bob, "SELECT cron.get_job_state('rollup')", "succeeded");
  EXPECT_EQ(bob.value("TABLE totals"), "bob");
  EXPECT_EQ(db.value("SELECT count(*) FROM cron.list_jobs()"), "0");

  bob.exec("CALL cron.update_job('rollup', repeat_interval => '@every 200ms')");
  restart();
  bob.reconnect();
  EXPECT_EQ(bob.value("SELECT job_name, user_name, enabled FROM cron.list_jobs()"), "rollup|bob|t");
  EXPECT_EVENTUALLY(bob,
                    "SELECT count(*) > 1 FROM cron.job_run WHERE status = 'succeeded' "
                    "AND scheduled_at > pg_postmaster_start_time()",
                    "t");
}

using Action = OneExecutor;

TEST_F(Action, IsOneTransactionUnlessItSaysOtherwise) {
  struct Case {
    const char* action;
    const char* outcome;
    const char* committed;
  };
  alice.exec(R"(
      CREATE PROCEDURE steps(divisor int) LANGUAGE plpgsql AS $$ BEGIN
          PERFORM note('a'); COMMIT; PERFORM note('b'); ROLLBACK; PERFORM note('c'), 1 / divisor;
      END $$;
      CREATE TABLE late (id int UNIQUE DEFERRABLE INITIALLY DEFERRED))");
  for (const Case& each : std::initializer_list<Case>{
           {"SELECT note('a'); SELECT note('b')", "succeeded", "a b"},
           {"SELECT note('a'); SELECT 1 / 0", "failed 22012", ""},
           {"select note('a');\r\n-- why\r\nselect note('b');\r\n\r\n", "succeeded", "a b"},
           {"SELECT note('a'); INSERT INTO late VALUES (1), (1)", "failed 23505", ""},
           {"SELECT note('a'); COMMIT; SELECT note('b'); SELECT 1 / 0", "failed 22012", "a"},
           {"BEGIN; SELECT note('a'); COMMIT", "succeeded", "a"},
           {"BEGIN; SELECT note('a'); ROLLBACK", "succeeded", ""},
           {"BEGIN; SELECT note('a'); ROLLBACK; SELECT note('b')", "succeeded", "b"},
           {"BEGIN; SAVEPOINT s; SELECT note('a'); ROLLBACK TO s; SELECT note('b'); END",
            "succeeded", "b"},
           {"BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT note('a'); COMMIT", "succeeded", "a"},
           {"SELECT note('a'); SET TRANSACTION READ ONLY", "succeeded", "a"},
           {"BEGIN; SELECT note('a')", "failed 25001", ""},
           {"SELECT note('a'); COMMIT; BEGIN; SELECT note('b')", "failed 25001", "a"},
           {"CALL steps(1)", "succeeded", "a c"},
           {"CALL steps(0)", "failed 22012", "a"},
           {"DO $$ BEGIN PERFORM note('a'); COMMIT; END $$", "succeeded", "a"},
           {"SELECT note('z'); CALL steps(1)", "failed 2D000", ""},
           {"VACUUM notes", "succeeded", ""},
           {"SET maintenance_work_mem = '2MB'; VACUUM notes", "succeeded", ""},
           {"CALL steps(1); VACUUM notes", "succeeded", "a c"},
           {"SELECT note('a'); SELECT 1 / 0; VACUUM notes; SELECT note('b')", "failed 22012", ""},
           {"SELECT note('a'); VACUUM notes; SELECT note('b'); SELECT 1 / 0", "failed 22012", "a"},
           {"SELECT note('a'); VACUUM missing; SELECT note('b')", "failed 42P01", "a"},
           {"BEGIN; SELECT note('a'); VACUUM notes; COMMIT", "failed 25001", ""},
           {"CREATE INDEX CONCURRENTLY i ON notes (id); REINDEX INDEX CONCURRENTLY i; "
            "DROP INDEX CONCURRENTLY i; SELECT note('a')",
            "succeeded", "a"},
           {"CREATE TABLE p (a int) PARTITION BY LIST (a); CREATE INDEX ON p (a); "
            "CREATE TABLE p1 PARTITION OF p FOR VALUES IN (1); "
            "ALTER TABLE p DETACH PARTITION p1 CONCURRENTLY",
            "succeeded", ""},
           {"ANALYZE p; REINDEX TABLE p", "succeeded", ""},
           {"SELECT note('a'); ANALYZE notes; SELECT 1 / 0", "failed 22012", ""},
           {"DO $$ BEGIN EXECUTE 'COPY notes TO STDOUT'; END $$", "failed 0A000", ""}}) {
    EXPECT_EQ(outcome(each.action), each.outcome) << each.action;
    EXPECT_EQ(take_notes(), each.committed) << each.action;
  }

  const std::string script = "SELECT note('a'); CALL steps(1); SELECT 1 / 0; SELECT note('z')";
  EXPECT_EQ(outcome(script, "status, sqlstate", "autocommit => true"), "failed 22012");
  EXPECT_EQ(take_notes(), "a a c");
  EXPECT_EQ(outcome("SELECT note('a'); BEGIN; SELECT note('b'); SELECT 1 / 0; COMMIT", "status",
                    "autocommit => true"),
            "failed");
  EXPECT_EQ(take_notes(), "a");
  EXPECT_EQ(alice.value("SELECT count(DISTINCT pid) FROM cron.job_run"), "1");
}

TEST_F(Action, LeavesItsCommandTagAndFirstRow) {
  const auto left = [&](const std::string& action) { return outcome(action, "message, result"); };
  alice.exec("CREATE PROCEDURE answer(INOUT n int) LANGUAGE sql AS 'SELECT 42'");
  EXPECT_EQ(left("SELECT 0 AS earlier; SELECT g AS n, NULL AS x FROM generate_series(7, 9) g"),
            R"(SELECT 3 {"n": 7, "x": null})");
  EXPECT_EQ(left("INSERT INTO notes (note) VALUES ('é\"'), ('b') RETURNING note"),
            R"(INSERT 0 2 {"note": "é\""})");
  EXPECT_EQ(left("UPDATE notes SET id = id"), "UPDATE 2");
  EXPECT_EQ(left("SELECT 1 WHERE false"), "SELECT 0");
  EXPECT_EQ(left("SELECT 1; VACUUM notes"), "VACUUM");
  EXPECT_EQ(left("CALL answer(NULL)"), R"(CALL {"n": 42})");
  EXPECT_EQ(left("SHOW work_mem"), R"(SHOW {"work_mem": "4MB"})");
  EXPECT_EQ(left("SELECT ARRAY[1] AS a, '{\"k\": 1}'::json AS j, ROW(true) AS r"),
            R"(SELECT 1 {"a": [1], "j": {"k": 1}, "r": {"f1": true}})");
  EXPECT_EQ(outcome("SELECT repeat('x', 8000) AS x", "length(result->>'x')"), "8000");
  // Too long, and beyond jsonb.
  EXPECT_EQ(left("SELECT repeat('x', 8200)"), R"(SELECT 1 {"truncated": true})");
  EXPECT_EQ(left(R"(SELECT '"\u0000"'::json)"), R"(SELECT 1 {"truncated": true})");
}

TEST_F(Action, LeavesItsErrorInFullAndHarmsNoOtherJob) {
  define("other", "SELECT 1");
  const std::string action =
      "DO $$ BEGIN RAISE 'no 100%%' USING ERRCODE = 'P1234', DETAIL = 'why', HINT = 'how'; END $$";
  EXPECT_EQ(outcome(action, "status, sqlstate, message, result"),
            "failed P1234 no 100%\nDETAIL:  why\nHINT:  how\n"
            "CONTEXT:  PL/pgSQL function inline_code_block line 1 at RAISE");
  EXPECT_EQ(state("once"), "failed");
  EXPECT_EQ(run("other"), "succeeded");

  const Diagnostic raised = alice.error("CALL cron.run_job('once', wait => true)");
  EXPECT_EQ(raised.sqlstate, "P1234");
  EXPECT_EQ(raised.message, "no 100%");
  EXPECT_THAT(raised.detail, HasSubstr("of job \"once\" ended as failed.\nDETAIL:  why"));
}

TEST_F(Action, HasItsRolesAndDatabasesSettings) {
  db.exec("ALTER DATABASE postgres SET work_mem = '5MB'; ALTER ROLE alice SET search_path = a, b");
  alice.exec("SET work_mem = '6MB'");
  EXPECT_EQ(seen("current_setting('work_mem') || ' ' || current_setting('search_path')"),
            "5MB a, b");
  db.exec("ALTER ROLE alice IN DATABASE postgres SET work_mem = '7MB'");
  EXPECT_EQ(seen("current_setting('work_mem')"), "7MB");

  EXPECT_EQ(outcome("SET statement_timeout = '200ms'; SELECT pg_sleep(60)", "status, message"),
            "failed canceling statement due to statement timeout");
  db.exec("ALTER ROLE alice SET statement_timeout = '500ms'");
  EXPECT_EQ(outcome("SELECT pg_sleep(60)"), "failed 57014");
  EXPECT_EQ(outcome("SET statement_timeout = 0; SELECT pg_sleep(0.6)"), "succeeded");
}

TEST_F(Action, CannotBecomeAnotherRole) {
  EXPECT_EQ(outcome("SET ROLE postgres"), "failed 42501");
  EXPECT_EQ(outcome("SET SESSION AUTHORIZATION postgres"), "failed 42501");
  EXPECT_EQ(outcome("RESET ROLE; RESET SESSION AUTHORIZATION; SELECT current_user AS who",
                    "result->>'who'"),
            "alice");
  EXPECT_EQ(outcome("CALL cron.create_job('root', 'SELECT 1', user_name => 'postgres')"),
            "failed 42501");
}

TEST_F(Action, IsLoggedAsTheSettingsAsk) {
  outcome("SELECT 'quiet'");
  db.exec("ALTER ROLE alice SET log_statement = 'mod'");
  outcome("SELECT 'only read'");
  outcome("DELETE FROM notes WHERE note = '100%s'");
  cluster.reload({{"cron.log_statement", "on"}});
  EXPECT_TRUE(wait_until([&] {
    outcome("SELECT 'announced'");
    return cluster.log().find("job \"once\" starting: SELECT 'announced'") != std::string::npos;
  }));
  EXPECT_THAT(cluster.log(), HasSubstr("statement: DELETE FROM notes WHERE note = '100%s'"));
  EXPECT_THAT(cluster.log(), Not(testing::ContainsRegex("quiet|only read")));
}

TEST_F(Action, ShowsItsJobInActivityAndInTheLog) {
  const std::string action = "SELECT gate(); SELECT 1 / 0";
  define("night \"load\"", action);
  const std::int64_t id = start("night \"load\"");
  await_at_gate();
  const std::string activity =
      "SELECT application_name, state, usename, query FROM pg_stat_activity "
      "WHERE backend_type = 'pg_cron_cpp executor'";
  EXPECT_EQ(db.value(activity), "night \"load\"|active|alice|" + action);
  EXPECT_EQ(db.value("SELECT status, backend_type FROM cron.job_run JOIN pg_stat_activity "
                     "USING (pid)"),
            "running|pg_cron_cpp executor");
  open_gate();
  EXPECT_EQ(wait_for(id), "failed");
  EXPECT_THAT(cluster.log(),
              testing::ContainsRegex("ERROR:  division by zero\n[^\n]*CONTEXT:  cron job "
                                     "\"night .*load.*\", run " +
                                     std::to_string(id) + '\n'));
  EXPECT_THAT(db.value(activity), StartsWith("|idle|"));
}

TEST_F(Action, IsSeenByListenersAndByAutovacuum) {
  db.exec("LISTEN news");
  EXPECT_EQ(outcome("NOTIFY news, 'done'; SELECT note('a'), note('b')"), "succeeded");
  EXPECT_EQ(db.next_notification().value_or(Notification{}).payload, "done");
  EXPECT_EVENTUALLY(db, "SELECT n_tup_ins FROM pg_stat_user_tables WHERE relname = 'notes'", "2");
}

using Session = OneExecutor;

TEST_F(Session, IsResetBetweenRuns) {
  db.exec("CREATE ROLE team; GRANT team TO alice");
  const std::string mess = R"(
      CREATE TEMP TABLE scratch (); PREPARE plan AS SELECT 1; SET work_mem = '9MB';
      DECLARE held CURSOR WITH HOLD FOR SELECT 1; SELECT pg_advisory_lock(2), note('a');
      SET app.tenant = '7'; SET ROLE team; SET default_transaction_read_only = on; COMMIT;)";
  for (const auto& [ending, status] :
       {std::pair("SELECT 1", "succeeded"), std::pair("SELECT 1 / 0", "failed")}) {
    EXPECT_EQ(outcome(mess + ending, "status"), status);
    EXPECT_EQ(db.value("SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND objid = 2"),
              "0");
    EXPECT_EQ(seen(R"(concat_ws('|', current_user, current_setting('work_mem'),
                  to_regclass('scratch') IS NULL, (SELECT count(*) FROM pg_prepared_statements),
                  (SELECT count(*) FROM pg_cursors), current_setting('app.tenant'), note('b')))"),
              "alice|4MB|t|0|0||b");
    EXPECT_EQ(outcome("SELECT lastval()"), "failed 55000");
  }
  const auto first_random_after_a_seed = [&] {
    outcome("SELECT setseed(0.5)");
    return seen("random()");
  };
  EXPECT_NE(first_random_after_a_seed(), first_random_after_a_seed());
  EXPECT_EQ(alice.value("SELECT count(DISTINCT pid) FROM cron.job_run"), "1");
}

TEST_F(Session, SeesTheTimeAndTheSchemaOfEachRun) {
  alice.exec(R"(CREATE FUNCTION stamp() RETURNS timestamptz LANGUAGE plpgsql
                AS $$ BEGIN RETURN timestamptz 'now'; END $$)");
  for (int i = 0; i < 2; ++i) {
    EXPECT_EQ(seen("stamp() = now() AND now() >= (cron.current_run()).scheduled_at"), "true");
  }
  define("star", "SELECT * FROM notes");
  alice.exec("INSERT INTO notes VALUES (1, 'a')");
  run("star");
  alice.exec("ALTER TABLE notes DROP id");
  run("star");
  EXPECT_EQ(alice.value(history("star", "result")), R"({"id": 1, "note": "a"}, {"note": "a"})");
}

TEST_F(Session, IsNewAndUsedOnceUnderFreshSession) {
  const std::string tenant = "current_setting('app.tenant', true) IS NULL";
  outcome("SET app.tenant = '7'");
  EXPECT_EQ(seen(tenant), "false");
  EXPECT_EQ(seen(tenant, "fresh_session => true"), "true");
  outcome("SET app.tenant = '7'", "status", "fresh_session => true");
  EXPECT_EQ(seen(tenant), "true");
  EXPECT_EQ(alice.value("SELECT count(*), count(DISTINCT pid) FROM cron.job_run"), "5|4");
}

TEST_F(Session, KeepsItsMemoryFlat) {
  if (const char* preload = std::getenv("CRON_SERVER_PRELOAD"); preload && *preload) {
    GTEST_SKIP() << "the sanitizer holds on to freed memory";
  }
  const std::int64_t executor = std::stoll(outcome("SELECT 1", "pid"));
  const std::int64_t scheduler =
      db.number("SELECT pid FROM pg_stat_activity WHERE backend_type = 'pg_cron_cpp scheduler'");
  const std::int64_t peak = memory_of(executor, "VmHWM");
  EXPECT_EQ(outcome("SELECT repeat('x', 1000) || generate_series(1, 100000)", "message"),
            "SELECT 100000");
  EXPECT_LT(memory_of(executor, "VmHWM") - peak, 20'000);

  define("often", "SELECT note('a'), 1 / (run_id % 2) FROM cron.current_run()",
         "on_overlap => 'allow'");
  const auto memory_after = [&](int rounds) {
    for (int i = 0; i < rounds; ++i) {
      wait_for(alice.number("SELECT max(cron.start_job('often')) FROM generate_series(1, 100)"));
    }
    await_quiet();
    return memory_of(executor, "RssAnon") + memory_of(scheduler, "RssAnon");
  };
  const std::int64_t warm = memory_after(10);
  EXPECT_LT(memory_after(80) - warm, 800);
}

using Waiting = OneExecutor;

TEST_F(Waiting, ForAWorkerCostsNothingAndLosesNothing) {
  for (int i = 0; i < 20; ++i) define_hourly("job " + std::to_string(i), "SELECT gate()");
  advance(1h);
  await_at_gate();
  const Rows workers =
      db.rows("SELECT pid FROM pg_stat_activity WHERE backend_type ~ 'pg_cron_cpp'");
  const auto used = [&] {
    std::chrono::milliseconds sum{};
    for (const Row& worker : workers) sum += processor_time_of(worker[0]);
    return sum;
  };
  const std::string tally = "SELECT status, count(*) FROM cron.job_run GROUP BY 1 ORDER BY 1";
  const auto before = used();
  EXPECT_STAYS(db, tally, "queued|19\nrunning|1", 1s);
  EXPECT_LT(used() - before, 100ms);
  open_gate();
  EXPECT_EVENTUALLY(db, tally, "succeeded|20");
}

TEST_F(Waiting, RunsGoByPriorityAndThenInOrder) {
  define("blocker", "SELECT gate()");
  start("blocker");
  await_at_gate();
  for (const auto& [job, priority] :
       {std::pair("low", -1), {"first", 0}, {"high", 9}, {"next", 0}}) {
    define(job, "SELECT note(job_name) FROM cron.current_run()",
           "priority => " + std::to_string(priority));
    start(job);
    advance(0s);
  }
  advance(0s);
  open_gate();
  EXPECT_EVENTUALLY(alice, kNotes, "high first next low");
}

TEST_F(Waiting, JobsCannotTakeEveryWorkerForGood) {
  define("inner", "SELECT 1");
  EXPECT_EQ(outcome("CALL cron.run_job('inner', wait => true)"), "failed 40P01");
  EXPECT_EVENTUALLY(alice, history("inner"), "succeeded");
}

}  // namespace
}  // namespace cron::test
