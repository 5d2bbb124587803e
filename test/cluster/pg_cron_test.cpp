// Jobs made through pg_cron's functions as they run, and the same SQL on pg_cron itself.

#include <random>

#include "harness/testing.hpp"

namespace cron::test {
namespace {

using testing::HasSubstr;

class PgCron : public ClusterTest {
 protected:
  // A job that runs in database "away", which has no extension, and only on request.
  void schedule_away(const std::string& name, const std::string& command,
                     const std::string& user = "postgres") {
    if (db.value("SELECT 1 FROM pg_database WHERE datname = 'away'").empty()) {
      db.exec("CREATE DATABASE away");
      cluster.connect("away").exec("CREATE TABLE t (n text); GRANT ALL ON t TO PUBLIC");
    }
    db.exec("SELECT cron.schedule_in_database($1, '0 0 30 2 *', $2, 'away', $3)",
            {name, command, user});
  }

  std::string run(const std::string& name, const std::string& user = "postgres") {
    const auto id = db.number("SELECT cron.start_job($1, $2)", {name, user});
    db.exec("SELECT cron.wait_for_run($1, '30s')", {id});
    return db.value(
        "SELECT database, status, split_part(return_message, E'\\n', 1) "
        "FROM cron.job_run_details WHERE runid = $1",
        {id});
  }

  // Returns the process once it is in pg_sleep.
  int start_sleeper(const std::string& name) {
    db.exec("SELECT cron.start_job($1)", {name});
    const std::string sleepers = " FROM pg_stat_activity WHERE wait_event = 'PgSleep'";
    EXPECT_EVENTUALLY(db, "SELECT count(*)" + sleepers, "1");
    return static_cast<int>(db.number("SELECT pid" + sleepers));
  }

  std::string rows_away() { return cluster.connect("away").value("SELECT n FROM t ORDER BY 1"); }
};

constexpr const char* kLastRun =
    "SELECT status, return_message FROM cron.job_run_details ORDER BY runid DESC LIMIT 1";

TEST_F(PgCron, RunsInAnotherDatabaseAsItsOwner) {
  create_user("ann");
  schedule_away("who", "INSERT INTO t VALUES (current_user || current_database())", "ann");
  EXPECT_EQ(run("who", "ann"), "away|succeeded|INSERT 0 1");
  schedule_away("who", "INSERT INTO t VALUES ('no'); SET ROLE postgres", "ann");
  EXPECT_EQ(run("who", "ann"), "away|failed|ERROR:  permission denied to set role \"postgres\"");
  EXPECT_EQ(rows_away(), "annaway");

  schedule_away("long", "SELECT 1 /*" + std::string(100000, '-') + "*/ UNION SELECT 2");
  EXPECT_EQ(run("long"), "away|succeeded|2 rows");
  schedule_away("vacuum", "VACUUM t");
  EXPECT_EQ(run("vacuum"), "away|succeeded|VACUUM");
  db.exec("SELECT cron.schedule_in_database('vacuum', '@every 100ms', 'TRUNCATE t', 'away')");
  EXPECT_TRUE(wait_until([&] { return rows_away().empty(); }));

  db.exec("REVOKE CONNECT ON DATABASE away FROM PUBLIC");
  EXPECT_THAT(run("who", "ann"), HasSubstr("failed|ERROR:  role \"ann\" may not connect"));
}

TEST_F(PgCron, StopsARunInAnotherDatabase) {
  for (const std::string stop :
       {"CALL cron.stop_job('slow')", "CALL cron.stop_job('slow', force => true)",
        "UPDATE cron.job SET active = false", "SELECT cron.unschedule('slow')"}) {
    schedule_away("slow", "INSERT INTO t VALUES ('no'); SELECT pg_sleep(600)");
    start_sleeper("slow");
    EXPECT_EVENTUALLY(db, kLastRun, "running|NULL");
    db.exec(stop);
    ASSERT_EVENTUALLY(db, kLastRun, "failed|job canceled") << stop;
  }
  schedule_away("slow", "INSERT INTO t VALUES ('no'); SELECT pg_sleep(600)");
  db.exec("CALL cron.update_job('slow', timeout => '100ms')");
  EXPECT_THAT(run("slow"), HasSubstr("away|failed|"));
  EXPECT_EQ(db.value("SELECT status FROM cron.job_run ORDER BY run_id DESC LIMIT 1"), "timed_out");
  EXPECT_EQ(rows_away(), "");
}

TEST_F(PgCron, OutlivesTheOtherDatabase) {
  schedule_away("one", "SELECT 1");
  EXPECT_EQ(run("one"), "away|succeeded|1 row");
  db.exec("DROP DATABASE away");
  EXPECT_EQ(run("one"), "away|failed|ERROR:  the job's database does not exist");
  db.exec("CREATE DATABASE away");
  EXPECT_EQ(run("one"), "away|succeeded|1 row");
  db.exec("ALTER DATABASE away ALLOW_CONNECTIONS false");
  EXPECT_THAT(run("one"), HasSubstr("is not accepting connections"));
  db.exec("ALTER DATABASE away ALLOW_CONNECTIONS true");

  schedule_away("slow", "SELECT pg_sleep(600)");
  start_sleeper("slow");
  db.exec("DROP DATABASE away WITH (FORCE)");
  EXPECT_EVENTUALLY(db, "SELECT DISTINCT status FROM cron.job_run_details WHERE jobid = 2",
                    "failed");
}

TEST_F(PgCron, DoesNotRepeatARunInAnotherDatabaseAfterACrash) {
  schedule_away("slow", "BEGIN; INSERT INTO t VALUES ('once'); COMMIT; SELECT pg_sleep(600)");
  db.exec("CALL cron.update_job('slow', rerun_interrupted => true)");
  cluster.crash(start_sleeper("slow"));
  db.reconnect();
  EXPECT_EVENTUALLY(db, kLastRun, "failed|server restarted");
  schedule_away("slow", "SELECT 1");
  EXPECT_EQ(run("slow"), "away|succeeded|1 row");
  EXPECT_EQ(rows_away(), "once");
}

TEST_F(PgCron, JobMayUnscheduleItselfAndCleanHistory) {
  db.exec("CREATE TABLE t (n int)");
  db.exec(
      "SELECT cron.schedule('once', '@every 100ms', "
      "$$INSERT INTO t VALUES (1); SELECT cron.unschedule('once')$$)");
  EXPECT_EVENTUALLY(db, "SELECT count(*) FROM cron.job_run_details WHERE status = 'succeeded'",
                    "1");
  EXPECT_EQ(db.value("SELECT count(*), (SELECT count(*) FROM cron.job) FROM t"), "1|0");
  for (const char* clean : {"DELETE FROM cron.job_run_details", "TRUNCATE cron.job_run_details"}) {
    ASSERT_EVENTUALLY(db, "SELECT count(*) FROM cron.store_queue", "0");
    db.exec("SELECT cron.schedule('clean', '0 0 30 2 *', $1)", {clean});
    EXPECT_THAT(run("clean"), HasSubstr("succeeded"));
    EXPECT_EQ(db.value("SELECT command FROM cron.job_run_details"), clean);
  }
}

TEST_F(PgCron, CleaningSparesTheAttemptsOfAnUnfinishedRun) {
  db.exec("CALL cron.create_job('flaky', 'SELECT 1/0', max_retries => 1, retry_delay => '1h')");
  db.exec("CALL cron.run_job('flaky')");
  const std::string attempts = "SELECT attempt, status FROM cron.job_run ORDER BY 1";
  ASSERT_EVENTUALLY(db, attempts, "1|failed\n2|queued");
  db.exec("DELETE FROM cron.job_run_details; TRUNCATE cron.job_run_details");
  EXPECT_EQ(db.value(attempts), "1|failed\n2|queued");
}

TEST_F(PgCron, PlainRolesLocksHoldUpNoJob) {
  Connection ann = create_user("ann");
  ann.exec("SELECT cron.schedule('hers', '0 0 30 2 *', 'SELECT 1')");
  ann.exec("CALL cron.run_job('hers', wait => true)");
  ann.exec("CREATE VIEW v AS SELECT FROM cron.job, cron.job_run_details");
  ann.exec("BEGIN; LOCK v; DELETE FROM cron.job_run_details; UPDATE cron.job SET command = ''");
  db.exec("SELECT cron.schedule('tick', '@every 100ms', 'SELECT 1')");
  EXPECT_EVENTUALLY(
      db, "SELECT count(*) > 2 FROM cron.job_run WHERE job_name = 'tick' AND status = 'succeeded'",
      "t");
}

TEST_F(PgCron, FollowsItsSettings) {
  cluster.configure({{"cron.database_name", "elsewhere"},
                     {"cron.host", "own.invalid"},
                     {"cron.use_background_workers", "on"},
                     {"cron.log_min_messages", "debug1"}});
  restart();
  EXPECT_THAT(cluster.log(), testing::Not(HasSubstr("WARNING")));
  db.exec(
      "INSERT INTO cron.job (jobname, schedule, command, nodename) "
      "VALUES ('old', '0 12 13 * FRI', 'SELECT 1', 'own.invalid')");
  db.exec(
      "CALL cron.create_job('new', 'SELECT 1', repeat_interval => '0 12 13 * FRI', "
      "enabled => true)");
  EXPECT_EQ(run("old"), "postgres|succeeded|1 row");

  const std::string next_runs =
      "SELECT job_name, next_run = cron.next_run('0 12 13 * FRI'), "
      "to_char(next_run, 'Dy DD HH24') = 'Fri 13 03' FROM cron.job_status ORDER BY 1";
  EXPECT_EVENTUALLY(db, next_runs, "new|t|f\nold|t|f");
  cluster.reload({{"cron.timezone", "Asia/Tokyo"}, {"cron.match_dom_and_dow", "on"}});
  EXPECT_EVENTUALLY(db, next_runs, "new|t|f\nold|f|t");

  // pg_cron reads this as nine hours west of Greenwich.
  cluster.reload({{"cron.timezone", "+9"}});
  EXPECT_EVENTUALLY(
      db, "SELECT to_char(next_run, 'HH24') FROM cron.job_status WHERE job_name = 'old'", "21");
}

constexpr auto kNoon = std::chrono::sys_days(std::chrono::year(2031) / 1 / 6) + 12h;

// Debian's pg_cron beside us, running jobs over libpq as it does by default.
class BesidePgCron : public testing::Test {
 protected:
  void SetUp() override {
    if (!Stage::current().has_extension("pg_cron")) GTEST_SKIP() << "needs pg_cron";
    theirs.emplace(ClusterOptions{.shim = true, .start = false});
    ours.emplace(ClusterOptions{.shim = true, .start = false});
    theirs->configure(
        {{"shared_preload_libraries", "pg_cron"}, {"cron.host", theirs->directory()}});
    for (Cluster* cluster : {&*theirs, &*ours}) {
      cluster->set_clock(kNoon - 4min);
      cluster->start();
    }
    theirs->connect().exec("CREATE EXTENSION pg_cron");
    ours->connect().exec("CREATE EXTENSION pg_cron_cpp");
    for (Cluster* cluster : {&*theirs, &*ours}) {
      sessions.push_back(cluster->connect());
      sessions.back().exec("CREATE DATABASE away");
      sessions.back().exec(
          "CREATE ROLE ann LOGIN; CREATE ROLE team LOGIN ROLE ann; CREATE ROLE no_login;"
          "GRANT USAGE ON SCHEMA cron TO ann; CREATE TABLE t (n int)");
    }
  }

  // The rows, or "error" and its SQLSTATE.
  static std::string answer(Connection& session, const std::string& sql) {
    try {
      return session.value(sql);
    } catch (const SqlError& error) {
      return "error " + error.diagnostic.sqlstate;
    }
  }

  void same(const std::string& sql) {
    EXPECT_EQ(answer(sessions[0], sql), answer(sessions[1], sql)) << sql;
  }

  // Each is undone, so that both sides go on alike. `why` is a heading in docs/from-pg-cron.md.
  void differs(const std::string& why, const std::string& sql, const std::string& there,
               const std::string& here) {
    EXPECT_THAT(read_file("docs/from-pg-cron.md"), HasSubstr("| " + why + " |"));
    for (std::size_t i = 0; i < 2; ++i) {
      sessions[i].exec("BEGIN");
      EXPECT_THAT(answer(sessions[i], sql), testing::MatchesRegex(i == 0 ? there : here)) << sql;
      sessions[i].exec("ROLLBACK");
    }
  }

  std::optional<Cluster> theirs;
  std::optional<Cluster> ours;
  std::vector<Connection> sessions;
};

constexpr const char* kJobs =
    "SELECT jobid, schedule, command, database, username, active, jobname FROM cron.job ORDER BY 1";

TEST_F(BesidePgCron, CallsAgree) {
  for (const char* sql : {
           "SELECT cron.schedule('0 0 30 2 *', 'VACUUM')",
           "SELECT cron.schedule(job_name => 'a', schedule => '1 0 30 2 *', command => 'not SQL')",
           "SELECT cron.schedule('', '*/5 1-3,7 31 feb *', '')",
           "SELECT cron.schedule_in_database('b', '@reboot', 'SELECT 1', 'away', 'ann', false)",
           ("INSERT INTO cron.job (schedule, command, nodeport, active) "
            "VALUES ('@daily', '', 1, false) "
            "RETURNING jobid, nodename, database, username, active, jobname"),
           "SELECT cron.schedule(NULL, '')",
           "SELECT cron.schedule('* * * *', '')",
           "SELECT cron.schedule('', '')",
           "SELECT cron.schedule('a', '@often', '')",
           "SELECT cron.schedule_in_database('c', '@daily', '', 'nowhere')",
           "SELECT cron.alter_job(2, '2 0 30 2 *', 'SELECT 2', 'away', 'postgres', false)",
           "SELECT cron.alter_job(2, schedule => 'x')",
           // Version 1.4 leaves the database alone when a name is scheduled again.
           "UPDATE cron.job SET database = 'postgres'",
           "SELECT cron.schedule('a', '3 0 30 2 *', 'SELECT 3')",
           "UPDATE cron.job SET active = NOT active WHERE jobid < 3 RETURNING jobid, active",
           "UPDATE cron.job SET jobname = 'a' WHERE jobid = 1",
           "UPDATE cron.job SET command = NULL",
           "SELECT cron.unschedule(3), cron.unschedule(NULL::bigint)",
           "DELETE FROM cron.job WHERE jobid = 5 RETURNING jobid",
           "SET ROLE ann",
           "SELECT cron.schedule('b', '@reboot', 'SELECT 4')",
           "SELECT cron.alter_job(4, active => true)",
           "SELECT cron.schedule_in_database('c', '@daily', '', 'away')",
           "DELETE FROM cron.job_run_details",
           "TRUNCATE cron.job_run_details",
           "RESET ROLE",
           "SELECT cron.unschedule('a')",
       }) {
    same(sql);
    same(kJobs);
  }
  for (const char* sql :
       {"SELECT cron.unschedule(99)", "SELECT cron.unschedule('b')",
        "SELECT cron.alter_job(99, active => true)", "SELECT cron.alter_job(1)"}) {
    EXPECT_EQ(sessions[0].error(sql).message, sessions[1].error(sql).message);
    differs("Errors", sql, "error XX000", "error (42704|22023)");
  }
  differs("Errors", "SET ROLE ann; SELECT cron.unschedule(1)", "error 42501", "error 42704");
  differs("Errors", "SELECT cron.schedule_in_database('c', '@daily', '', 'away', 'no_login')",
          "error XX000", "error 28000");
  differs("Ids", "SELECT cron.schedule('0 0 30 2 *', '')", "8", "6");
  differs("Ignored text", "SELECT cron.schedule('0 3 * * * *', '')", "[0-9]+", "error 22023");
  differs("Ignored text", "SELECT cron.schedule('0 9:30 * * *', '')", "[0-9]+", "error 22023");
  differs("More schedules", "SELECT cron.schedule('0 3 L * *', '')", "error 22023", "[0-9]+");
  differs("Whose jobs",
          "SELECT cron.schedule_in_database('c', '@daily', '', 'away', 'team'); SET ROLE ann;"
          "SELECT count(*) FROM cron.job WHERE username = 'team'",
          "0", "1");
  differs("Writing `cron.job`", "SET ROLE ann; UPDATE cron.job SET active = true RETURNING jobid",
          "error 42501", "4");
  differs("Nodes", "UPDATE cron.job SET nodename = 'db.invalid' WHERE jobid = 1 RETURNING jobid",
          "1", "error 0A000");
  differs("Roles", "ALTER ROLE ann RENAME TO anna; SELECT username FROM cron.job WHERE jobid = 4",
          "ann", "anna");
}

TEST_F(BesidePgCron, RunDetailsAgree) {
  for (const char* command :
       {"SELECT 1", "SELECT generate_series(1, 3)", "SELECT 1 WHERE false", "VACUUM t",
        "INSERT INTO t VALUES (1), (2)", "INSERT INTO t VALUES (3) RETURNING n", "SELECT 1/0",
        "DO 'BEGIN END'", "SHOW work_mem", "SELECT 1; DELETE FROM t WHERE false",
        "DO $$BEGIN RAISE 'no' USING DETAIL = 'd', HINT = 'h'; END$$", "SELECT pg_sleep(600)"}) {
    same("SELECT cron.schedule('0 12 * * *', " + sessions[0].literal(command) + ")");
  }
  same("SELECT cron.schedule_in_database('a', '0 12 * * *', 'SELECT 1', 'away', 'ann')");
  same("SELECT cron.schedule('0 12 * * *', 'BEGIN')");
  ASSERT_EQ(sessions[0].value("SELECT DISTINCT nodename FROM cron.job"), theirs->directory());
  ASSERT_EVENTUALLY(
      sessions[0],
      "SELECT wait_event_type FROM pg_stat_activity WHERE backend_type = 'pg_cron launcher'",
      "Extension");
  for (Cluster* cluster : {&*theirs, &*ours}) {
    cluster->set_clock(kNoon - 1s);
    cluster->reload();
  }
  const std::string details =
      "SELECT jobid, database, username, command, status, rtrim(return_message, E'\\n'), "
      "start_time <= end_time FROM cron.job_run_details WHERE ";
  for (Connection& session : sessions) {
    const std::string count = "SELECT count(*) FROM cron.job_run_details WHERE ";
    ASSERT_EVENTUALLY(session, count + "end_time IS NOT NULL AND job_pid IS NOT NULL", "13");
    ASSERT_EVENTUALLY(session, count + "jobid = 12 AND status = 'running'", "1");
    session.exec("SELECT cron.unschedule(12)");
    ASSERT_EVENTUALLY(session, count + "jobid = 12 AND status = 'failed'", "1");
  }
  same(details + "jobid NOT IN (10, 12, 14) ORDER BY 1");
  same("SELECT return_message FROM cron.job_run_details WHERE jobid = 12");
  same("SELECT return_message FROM cron.job_run_details WHERE jobid = 10");
  differs("Open transactions", details + "jobid = 14", ".*succeeded.*", ".*failed.*");
}

// Whatever text pg_cron takes has a reading, which both take, and what it refuses has none.
TEST_F(BesidePgCron, SchedulesAreReadAlike) {
  const std::vector<std::string> items{
      "*",   "*",   "*",    "1", "5", "7",   "1-5", "*/2", "*/45", "0",  "2-3/9", "JAN",    "sun",
      "3,4", "6#2", "1:30", "L", "?", "1/2", "5-2", "01",  "0-7",  "*5", "1,",    "mon-FRI"};
  std::mt19937 random(6);
  std::string texts = "ARRAY['@daily x', '@DAILY', E'#\\n@hourly'";
  for (int i = 0; i < 3000; ++i) {
    texts += ", '";
    for (auto fields = 4 + random() % 4; fields > 0; --fields) {
      texts += items[random() % (random() % 2 == 0 ? 8 : items.size())] + " \t"[random() % 2];
    }
    texts += "'";
  }
  texts += "]";
  for (Connection& session : sessions) {
    session.exec(R"(BEGIN; CREATE FUNCTION takes(text) RETURNS boolean LANGUAGE plpgsql AS $$
        BEGIN RETURN cron.schedule($1, '') > 0;
        EXCEPTION WHEN invalid_parameter_value THEN RETURN false; END $$)");
  }
  const std::string those = "SELECT s FROM unnest(" + texts + ") s WHERE ";
  // Only older versions take a step that overshoots its field.
  const bool is_old = sessions[0].value("SELECT takes('* */45 * * *')") == "t";
  const std::string comparable = is_old ? "" : " AND s !~ '/(45|9)'";
  const Rows taken = sessions[0].rows(those + "takes(s)" + comparable);
  EXPECT_GT(taken.size(), 300);
  EXPECT_THAT(sessions[1].rows(those + "takes(cron.pg_cron_reading(s))" + comparable),
              testing::ContainerEq(taken));
}

TEST_F(BesidePgCron, CannotBothBePreloaded) {
  ours->stop();
  for (const char* libraries : {"pg_cron, pg_cron_cpp", "pg_cron_cpp, \"$libdir/pg_cron\""}) {
    ours->configure({{"shared_preload_libraries", libraries}});
    EXPECT_ANY_THROW(ours->start());
    EXPECT_THAT(ours->log_tail(3), HasSubstr("pg_cron and pg_cron_cpp cannot both be preloaded"));
  }
}

}  // namespace
}  // namespace cron::test
