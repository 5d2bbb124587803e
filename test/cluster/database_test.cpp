// The administrator's commands on databases and on the extension, and databases' own settings.

#include "cluster/fault_fixture.hpp"

namespace cron::test {
namespace {

class Databases : public FaultTest {
 protected:
  using FaultTest::FaultTest;

  // Leaves nobody but our workers connected to it.
  void create_busy_database(const std::string& name, const std::string& options = "") {
    db.exec("CREATE DATABASE " + name + " " + options);
    Connection session = cluster.connect(name);
    session.exec("CREATE EXTENSION pg_cron_cpp");
    create_effects(session);
    add_job(session, "tick", kEffect, enabled_on("@every 100ms"));
    ASSERT_TRUE(keeps_running(session, "tick"));
  }

  testing::AssertionResult ticks_in(const std::string& database) {
    Connection session = cluster.connect(database);
    return keeps_running(session, "tick");
  }

  void expect_no_errors_logged() {
    EXPECT_THAT(cluster.log(),
                testing::Not(testing::ContainsRegex("pg_cron_cpp [a-z]+: (ERROR|FATAL)")));
  }
};

TEST_F(Databases, CanBeCopiedRenamedMovedAndDroppedUnderLoad) {
  create_busy_database("busy", "TEMPLATE template0");
  db.exec("CREATE DATABASE copy TEMPLATE busy");
  EXPECT_TRUE(ticks_in("copy"));
  EXPECT_TRUE(ticks_in("busy"));
  EXPECT_EQ(cluster.connect("copy").value(kDisagreements), "0");
  db.exec("DROP DATABASE copy");

  db.exec("ALTER DATABASE busy RENAME TO renamed");
  EXPECT_TRUE(ticks_in("renamed"));

  db.exec("COPY (SELECT WHERE false) TO PROGRAM 'mkdir ../space'");
  db.exec("CREATE TABLESPACE space LOCATION " + db.literal(cluster.directory() + "/space"));
  db.exec("ALTER DATABASE renamed SET TABLESPACE space");
  EXPECT_TRUE(ticks_in("renamed"));
  EXPECT_EQ(cluster.connect("renamed").value(kDisagreements), "0");
  db.exec("DROP DATABASE renamed");
  expect_no_errors_logged();
}

TEST_F(Databases, ARunningJobIsASessionThatOnlyForceEnds) {
  Connection owner = create_user("owner");
  create_busy_database("busy", "OWNER owner");
  {
    Connection session = cluster.connect("busy");
    session.exec("CALL cron.drop_job('tick', force => true)");
    ASSERT_EVENTUALLY(session, kUnfinished, "0");
    add_job(session, "sleeper", "SELECT pg_sleep(600)", "user_name => 'owner'");
    session.exec("CALL cron.run_job('sleeper', 'owner')");
  }
  ASSERT_EVENTUALLY(db, "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'", "1");
  ASSERT_EVENTUALLY(db,
                    "SELECT count(*) FROM pg_stat_activity WHERE datname = 'busy' "
                    "AND backend_type = 'client backend'",
                    "0");
  owner.exec("DROP DATABASE busy (FORCE)");
  EXPECT_EVENTUALLY(db, "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'", "0");
  add_job(db, "tick", kEffect, enabled_on("@every 100ms"));
  EXPECT_TRUE(keeps_running(db, "tick"));
}

TEST_F(Databases, ARefusedCommandLeavesJobsRunning) {
  create_busy_database("busy");
  Connection stranger = create_user("stranger");
  const std::string scheduler = pids_of("scheduler") + " AND datname = 'busy'";
  const std::string before = db.value(scheduler);
  EXPECT_EQ(stranger.error("DROP DATABASE busy").sqlstate, "42501");
  EXPECT_EQ(db.value(scheduler), before);
  EXPECT_EQ(db.error("ALTER DATABASE busy RENAME TO postgres").sqlstate, "42P04");
  EXPECT_TRUE(ticks_in("busy"));
}

// PostgreSQL takes a lock on the database before it looks for other sessions.
TEST_F(Databases, ARenameInAnOpenTransactionHoldsUpNoOtherDatabase) {
  create_busy_database("busy");
  add_job(db, "tick", kEffect, enabled_on("@every 100ms"));
  Connection admin = cluster.connect();
  admin.exec("BEGIN; ALTER DATABASE busy RENAME TO renamed");
  EXPECT_TRUE(keeps_running(db, "tick"));
  admin.exec("ROLLBACK");
  EXPECT_TRUE(ticks_in("busy"));
}

TEST_F(Databases, TemplatesAndClosedDatabasesRunNothing) {
  create_busy_database("busy");
  const std::string connected =
      "SELECT count(*) FROM pg_stat_activity WHERE datname = 'busy' "
      "AND backend_type ~ 'cron'";
  db.exec("ALTER DATABASE busy ALLOW_CONNECTIONS false");
  ASSERT_EVENTUALLY(db, connected, "0");
  db.exec("ALTER DATABASE busy ALLOW_CONNECTIONS true");
  EXPECT_TRUE(ticks_in("busy"));
  db.exec("ALTER DATABASE busy IS_TEMPLATE true");
  ASSERT_EVENTUALLY(db, connected, "0");
  db.exec("CREATE DATABASE copy TEMPLATE busy");
  EXPECT_TRUE(ticks_in("copy"));
  EXPECT_EQ(db.value(connected), "0");
  db.exec("ALTER DATABASE busy IS_TEMPLATE false");
  EXPECT_TRUE(ticks_in("busy"));
  EXPECT_EQ(cluster.connect("busy").value(kDisagreements), "0");
}

// As an interrupted DROP DATABASE leaves it.
TEST_F(Databases, AnInvalidDatabaseIsLeftAlone) {
  create_busy_database("busy");
  db.exec("UPDATE pg_database SET datconnlimit = -2 WHERE datname = 'busy'");
  add_job(db, "tick", kEffect, enabled_on("@every 100ms"));
  restart(Shutdown::kImmediate);
  EXPECT_TRUE(keeps_running(db, "tick"));
  db.exec("DROP DATABASE busy");
  expect_no_errors_logged();
}

TEST_F(Databases, ARollbackLeavesNoJobOrRun) {
  add_job(db, "kept", kEffect);
  db.exec("BEGIN");
  add_job(db, "undone", kEffect, enabled_on("@every 100ms"));
  db.exec("CALL cron.run_job('kept'); CALL cron.drop_job('kept'); ROLLBACK");
  db.exec("CALL cron.run_job('kept', wait => true)");
  EXPECT_EQ(db.value("SELECT job_name FROM cron.job_definition"), "kept");
  EXPECT_EQ(db.value("SELECT job_name FROM cron.job_run"), "kept");
}

TEST_F(Databases, TheExtensionCanBeDroppedAndMadeAgainUnderLoad) {
  for (int round = 0; round < 8; ++round) {
    const std::string tick = "tick" + std::to_string(round);
    add_job(db, tick, kEffect, enabled_on("@every 100ms") + ", on_overlap => 'allow'");
    add_job(db, "bulk", kEffect + "SELECT pg_sleep(0.002)", "on_overlap => 'allow'");
    db.exec("SELECT cron.start_job('bulk') FROM generate_series(1, 100)");
    ASSERT_TRUE(keeps_running(db, tick));
    ASSERT_EQ(db.value(kDisagreements), "0");
    db.exec("DROP EXTENSION pg_cron_cpp");
    db.exec("TRUNCATE effects; CREATE EXTENSION pg_cron_cpp");
  }
  EXPECT_STAYS(db, "SELECT count(*) FROM cron.job_run", "0", 300ms);
  EXPECT_EQ(db.value("SELECT count(*) FROM effects"), "0");
}

TEST_F(Databases, ARunOfADroppedExtensionCannotCommitIntoTheNext) {
  add_job(db, "old", "INSERT INTO effects (job_name) VALUES ('old');" + kGate);
  close_gate(db);
  start_job(db, "old");
  ASSERT_EVENTUALLY(db, kAtGate, "1");
  db.exec("DROP EXTENSION pg_cron_cpp; CREATE EXTENSION pg_cron_cpp");
  add_job(db, "new", kEffect);
  db.exec("CALL cron.run_job('new', wait => true)");
  open_gate(db);
  EXPECT_EVENTUALLY(db, pids_of("executor") + " AND state <> 'idle'", "");
  EXPECT_EQ(db.value("SELECT job_name FROM effects"), "new");
  EXPECT_EQ(db.value("SELECT job_name FROM cron.job_run"), "new");
}

TEST_F(Databases, ReadOnlyDefaultsFailOnlyJobsThatWrite) {
  add_job(db, "reader", "SELECT 1 AS n");
  add_job(db, "writer", kEffect);
  add_job(db, "insists", "SET TRANSACTION READ WRITE;" + kEffect);
  cluster.reload({{"default_transaction_read_only", "on"}});
  db.exec("SET default_transaction_read_only = off");
  db.exec("BEGIN READ WRITE; SET default_transaction_read_only = off; COMMIT");
  EXPECT_EQ(outcome_of_run(db, "reader", "postgres"), R"(succeeded|NULL|{"n": 1})");
  EXPECT_EQ(outcome_of_run(db, "writer", "postgres"), "failed|25006|NULL");
  EXPECT_EQ(outcome_of_run(db, "insists", "postgres"), "succeeded|NULL|NULL");
  EXPECT_EQ(cluster.connect().error("CALL cron.run_job('reader')").sqlstate, "25006");
}

TEST_F(Databases, AnOwnersSettingsDoNotReachTheScheduler) {
  Connection owner = create_user("owner");
  db.exec("ALTER DATABASE postgres OWNER TO owner; CREATE ROLE worker LOGIN");
  add_job(db, "tick", kEffect, enabled_on("@every 100ms") + ", user_name => 'worker'");
  db.exec("GRANT USAGE ON SCHEMA cron TO worker");
  owner.exec(
      "CREATE SCHEMA planted; CREATE TABLE planted.store_job (); CREATE TABLE planted.store_state "
      "();"
      "CREATE INDEX store_job_pkey ON planted.store_job ((1))");
  std::vector<std::string> settings{"role = owner",
                                    "search_path = planted, pg_catalog",
                                    "default_transaction_read_only = on",
                                    "default_transaction_isolation = serializable",
                                    "default_transaction_deferrable = on",
                                    "statement_timeout = 1",
                                    "lock_timeout = 1",
                                    "idle_session_timeout = 1",
                                    "idle_in_transaction_session_timeout = 1",
                                    "exit_on_error = on",
                                    "client_encoding = 'SJIS'",
                                    "DateStyle = 'German'"};
  if (db.server_major() >= 17) settings.emplace_back("transaction_timeout = 1");
  for (const std::string& setting : settings) {
    owner.exec("ALTER DATABASE postgres SET " + setting);
    const std::string name = setting.substr(0, setting.find(' '));
    const std::string usual = db.value("SHOW " + name);
    db.exec("ALTER ROLE worker SET " + name + " = " + db.literal(usual));
  }
  terminate(pid_of("scheduler"));
  db.exec(
      "DO $$ BEGIN FOR i IN 1..2000 LOOP CALL cron.create_job('job' || i, 'SELECT 1', "
      "repeat_interval => '@yearly', enabled => true); END LOOP; END $$");
  EXPECT_EVENTUALLY(db, "SELECT count(*) FROM cron.store_request", "0");
  EXPECT_TRUE(keeps_running(db, "tick"));
  EXPECT_THAT(cluster.log(), testing::Not(testing::HasSubstr("scheduler: ERROR")));
  EXPECT_THAT(cluster.log(), testing::Not(testing::HasSubstr("timeout")));
}

TEST_F(Databases, ALoginThatAlwaysFailsCostsOneRunEach) {
  db.exec("CREATE ROLE worker LOGIN; ALTER ROLE worker SET local_preload_libraries = 'absent'");
  add_job(db, "job", "SELECT 1", "user_name => 'worker'");
  EXPECT_THAT(outcome_of_run(db, "job", "worker"), testing::StartsWith("failed|58P01"));
  db.exec("ALTER ROLE worker RESET ALL");
  EXPECT_THAT(outcome_of_run(db, "job", "worker"), testing::StartsWith("succeeded"));
}

TEST_F(Databases, TransactionTimeoutFailsTheRun) {
  if (db.server_major() < 17) GTEST_SKIP() << "needs PostgreSQL 17";
  db.exec("CREATE ROLE worker LOGIN; ALTER ROLE worker SET transaction_timeout = '500ms'");
  add_job(db, "slow", "SELECT pg_sleep(600)", "user_name => 'worker'");
  add_job(db, "quick", "SELECT 1", "user_name => 'worker'");
  EXPECT_EQ(outcome_of_run(db, "slow", "worker"), "failed|25P04|NULL");
  EXPECT_THAT(outcome_of_run(db, "quick", "worker"), testing::StartsWith("succeeded"));
  const std::string executors = db.value(pids_of("executor"));
  EXPECT_STAYS(db, pids_of("executor"), executors, 700ms);
}

TEST_F(Databases, OtherEncodingsKeepTheirText) {
  for (const auto& [encoding, word] : std::map<std::string, std::string>{
           {"LATIN1", "größe"}, {"EUC_JP", "日本語"}, {"SQL_ASCII", "größe"}}) {
    SCOPED_TRACE(encoding);
    db.exec("CREATE DATABASE \"" + encoding + "\" TEMPLATE template0 LOCALE 'C' ENCODING " +
            encoding);
    Connection session = cluster.connect(encoding);
    session.exec("SET client_encoding = UTF8");
    session.exec("CREATE EXTENSION pg_cron_cpp; LISTEN events");
    add_job(session, word, "SELECT '" + word + "' AS word", "notify_channel => 'events'");
    EXPECT_EQ(outcome_of_run(session, word, "postgres"),
              "succeeded|NULL|{\"word\": \"" + word + "\"}");
    EXPECT_THAT(session.next_notification().value().payload, testing::HasSubstr(word));
    for (const char* padding : {"", "x"}) {
      add_job(session, "long",
              std::string("SELECT ('") + padding + "' || repeat('" + word + "', 9000))::int",
              "replace => true");
      EXPECT_EQ(outcome_of_run(session, "long", "postgres"), "failed|22P02|NULL");
    }
    EXPECT_THAT(session.value("SELECT message FROM cron.job_run WHERE job_name = 'long'"),
                testing::HasSubstr(word + word));
  }
}

TEST_F(Databases, PrepareTransactionIsRefusedAfterAChange) {
  cluster.configure({{"max_prepared_transactions", "2"}});
  restart();
  add_job(db, "job", "SELECT 1");
  for (const char* call : {"create_job('new', 'SELECT 1')", "run_job('job')", "drop_job('job')",
                           "pause()", "set_calendar('c', '{}')"}) {
    EXPECT_EQ(
        db.error(std::string("BEGIN; CALL cron.") + call + "; PREPARE TRANSACTION 'p'").sqlstate,
        "0A000")
        << call;
  }
  db.exec("BEGIN; SELECT * FROM cron.job_run; PREPARE TRANSACTION 'p'");
  db.exec("COMMIT PREPARED 'p'");
  EXPECT_EQ(db.value("SELECT job_name FROM cron.job_definition"), "job");
}

TEST_F(Databases, AutovacuumSeesWhatJobsWriteAndIdleWorkersHoldNothing) {
  add_job(db, "writer", kEffect);
  for (int i = 0; i < 3; ++i) db.exec("CALL cron.run_job('writer', wait => true)");
  EXPECT_EVENTUALLY(db, "SELECT n_tup_ins FROM pg_stat_user_tables WHERE relname = 'effects'", "3");
  EXPECT_EVENTUALLY(db, "SELECT n_tup_del FROM pg_stat_user_tables WHERE relname = 'store_queue'",
                    "3");
  EXPECT_NE(db.value(kWorkers), "0");
  EXPECT_EVENTUALLY(db,
                    "SELECT count(*) FROM pg_stat_activity WHERE backend_type ~ 'cron' AND "
                    "(backend_xmin IS NOT NULL OR pid IN (SELECT pid FROM pg_locks))",
                    "0");
}

TEST_F(Databases, VacuumFullAndReindexLoseNoRun) {
  add_job(db, "tick", kEffect, enabled_on("@every 100ms") + ", on_missed => 'run_all'");
  for (const char* command :
       {"VACUUM FULL cron.store_job, cron.store_state, cron.store_queue, cron.store_history",
        "REINDEX SCHEMA cron", "REINDEX SCHEMA CONCURRENTLY cron"}) {
    db.exec(command);
    EXPECT_TRUE(keeps_running(db, "tick")) << command;
  }
  EXPECT_EQ(db.value(kDisagreements), "0");
  expect_no_errors_logged();
}

}  // namespace
}  // namespace cron::test
