// The server option: a second cluster, reached over its private socket.

#include <fstream>

#include "harness/testing.hpp"

namespace cron::test {
namespace {

using testing::HasSubstr;
using testing::Not;

constexpr const char* kPassword = "open-sesame-42";
constexpr const char* kFarRuns =
    "SELECT count(*) FROM pg_stat_activity WHERE usename = 'worker' AND wait_event = 'PgSleep'";

class Remote : public ClusterTest {
 protected:
  Remote() {
    std::ofstream(far_cluster.data_directory() + "/pg_hba.conf")
        << "local all worker scram-sha-256\nlocal all all trust\n";
    far_cluster.reload({{"work_mem", "5MB"}});
    far.exec("CREATE ROLE worker LOGIN PASSWORD " + far.literal(kPassword) +
             "; CREATE TABLE log (n int); ALTER TABLE log OWNER TO worker");
    db.exec("CREATE EXTENSION postgres_fdw");
    add_server("far", "postgres_fdw");
  }

  void add_server(const std::string& name, const std::string& wrapper) {
    db.exec("CREATE SERVER " + name + " FOREIGN DATA WRAPPER " + wrapper + " OPTIONS (host " +
            db.literal(far_cluster.directory()) + ", port " + db.literal(far.value("SHOW port")) +
            ", dbname 'postgres'); GRANT USAGE ON FOREIGN SERVER " + name + " TO alice");
    alice.exec("CREATE USER MAPPING FOR alice SERVER " + name +
               " OPTIONS (user 'worker', password " + db.literal(kPassword) + ")");
  }

  void start(const std::string& action, const std::string& options = "server => 'far'") {
    alice.exec("CALL cron.create_job('job', $1, replace => true, " + options + ")", {action});
    run_id = alice.number("SELECT cron.start_job('job')");
  }

  std::string outcome(const std::string& columns = "status, sqlstate") {
    alice.exec("SELECT cron.wait_for_run($1)", {run_id});
    return alice.value("SELECT " + columns + " FROM cron.job_run WHERE run_id = $1", {run_id});
  }

  std::string run(const std::string& action, const std::string& columns = "status, sqlstate") {
    start(action);
    return outcome(columns);
  }

  Cluster far_cluster{{.settings = {{"shared_preload_libraries", ""}}}};
  Connection far = far_cluster.connect();
  Connection alice = create_user("alice");
  std::int64_t run_id = 0;
};

TEST_F(Remote, RunsActionsAsTheyWouldRunHere) {
  EXPECT_EQ(run("INSERT INTO log VALUES (1); VACUUM log; INSERT INTO log VALUES (2), (3)",
                "status, message, result"),
            "succeeded|INSERT 0 2|NULL");
  EXPECT_EQ(run("SELECT 0 AS earlier; SELECT n, current_user AS who, true AS yes, NULL AS none, "
                "'NaN'::real AS nan, '[1]'::json AS list, 'a\"b' AS text FROM log ORDER BY n",
                "message, result"),
            R"(SELECT 3|{"n": 1, "nan": "NaN", "who": "worker", "yes": true, "list": [1], )"
            R"("none": null, "text": "a\"b"})");
  EXPECT_EQ(run("SELECT repeat('x', 9000) FROM generate_series(1, 1000)", "status, result"),
            R"(succeeded|{"truncated": true})");
  EXPECT_EQ(run("INSERT INTO log VALUES (4); SELECT 1 / 0", "status, sqlstate, message"),
            "failed|22012|division by zero\nCONTEXT:  on server \"far\"");
  EXPECT_EQ(run("BEGIN; INSERT INTO log VALUES (5)"), "failed|25001");
  EXPECT_EQ(run("SELECT length('" + std::string(4'000'000, 'x') + "')", "result"),
            R"({"length": 4000000})");
  start("INSERT INTO log VALUES (6); SELECT 1 / 0", "server => 'far', autocommit => true");
  EXPECT_EQ(outcome(), "failed|22012");

  db.exec("CREATE EXTENSION dblink");
  add_server("linked", "dblink_fdw");
  start("INSERT INTO log VALUES (7)", "server => 'linked'");
  EXPECT_EQ(outcome("status"), "succeeded");
  EXPECT_EQ(far.value("SELECT array_agg(n ORDER BY n) FROM log"), "{1,2,3,6,7}");
}

TEST_F(Remote, GivesNoMoreAccessThanTheUserMapping) {
  const auto refusal = [&](Connection& user, const std::string& server) {
    return user.error("CALL cron.create_job('new', 'SELECT 1', server => $1)", {server}).sqlstate;
  };
  Connection bob = create_user("bob");
  EXPECT_EQ(refusal(bob, "nowhere"), "42704");
  EXPECT_EQ(refusal(bob, "far"), "42501");
  db.exec("GRANT USAGE ON FOREIGN SERVER far TO bob");
  EXPECT_EQ(refusal(bob, "far"), "42704");
  bob.exec("CREATE USER MAPPING FOR bob SERVER far OPTIONS (user 'postgres')");
  EXPECT_EQ(refusal(bob, "far"), "2F003");
  db.exec("CREATE FOREIGN DATA WRAPPER other");
  add_server("odd", "other");
  EXPECT_EQ(refusal(alice, "odd"), "42809");

  // The other server trusts this role, and asks for no password.
  alice.exec("ALTER USER MAPPING FOR alice SERVER far OPTIONS (SET user 'postgres')");
  EXPECT_EQ(run("INSERT INTO log VALUES (1)"), "failed|2F003");
  db.exec("ALTER USER MAPPING FOR alice SERVER far OPTIONS (password_required 'false')");
  EXPECT_EQ(run("INSERT INTO log VALUES (2)"), "succeeded|NULL");
  db.exec("REVOKE USAGE ON FOREIGN SERVER far FROM alice");
  EXPECT_EQ(run("INSERT INTO log VALUES (3)"), "failed|42501");
  EXPECT_EQ(far.value("TABLE log"), "2");
}

TEST_F(Remote, FailsWithLibpqsMessageAndNoCredential) {
  start("SELECT pg_sleep(600)");
  ASSERT_EVENTUALLY(far, kFarRuns, "1");
  far_cluster.crash(static_cast<int>(
      far.number("SELECT pid FROM pg_stat_activity WHERE application_name = 'job'")));
  EXPECT_EQ(outcome(), "failed|08006");
  EXPECT_THAT(outcome("message"), HasSubstr("server closed the connection unexpectedly"));

  far.reconnect();
  far.exec("ALTER ROLE worker PASSWORD 'changed'");
  EXPECT_EQ(run("SELECT 1"), "failed|08001");
  EXPECT_THAT(outcome("message"), HasSubstr("password authentication failed for user"));

  far_cluster.stop();
  EXPECT_EQ(run("SELECT 1"), "failed|08001");
  EXPECT_THAT(outcome("message"), HasSubstr("Is the server running"));
  EXPECT_THAT(db.value("SELECT message FROM cron.job_run") + cluster.log(),
              Not(HasSubstr(kPassword)));
}

TEST_F(Remote, IsStoppedAndTimedOutThere) {
  const std::string slow = "INSERT INTO log VALUES (1); SELECT pg_sleep(600)";
  start(slow, "server => 'far', timeout => '300 ms'");
  EXPECT_EQ(outcome(), "timed_out|57014");
  for (const bool force : {false, true}) {
    start(slow);
    ASSERT_EVENTUALLY(far, kFarRuns, "1");
    alice.exec("CALL cron.stop_job('job', $1)", {force});
    EXPECT_EQ(outcome(), "cancelled|57014");
    EXPECT_EQ(far.value(kFarRuns), "0");
  }

  start(
      "DO $$ BEGIN LOOP BEGIN PERFORM pg_sleep(600); EXCEPTION WHEN query_canceled THEN END; "
      "END LOOP; END $$");
  ASSERT_EVENTUALLY(far, kFarRuns, "1");
  alice.exec("CALL cron.stop_job('job')");
  EXPECT_EQ(outcome(), "cancelled|57014");
  EXPECT_EVENTUALLY(far, "SELECT count(*) FROM pg_stat_activity WHERE usename = 'worker'", "0");
  EXPECT_EQ(far.value("TABLE log"), "");

  // What commits in spite of the cancel has succeeded.
  far_cluster.configure({{"synchronous_standby_names", "absent"}});
  far_cluster.restart();
  far.reconnect();
  start("INSERT INTO log VALUES (2)");
  ASSERT_EVENTUALLY(far, "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'SyncRep'", "1");
  alice.exec("CALL cron.stop_job('job')");
  EXPECT_EQ(outcome("status"), "succeeded");
  EXPECT_EQ(far.value("TABLE log"), "2");
}

TEST_F(Remote, IsNotRepeatedAfterACrash) {
  for (const Shutdown mode : {Shutdown::kImmediate, Shutdown::kFast}) {
    start("SELECT pg_sleep(600)");
    ASSERT_EVENTUALLY(far, kFarRuns, "1");
    restart(mode);
    alice.reconnect();
    EXPECT_EQ(outcome("status, attempt"), "interrupted|1");
    EXPECT_EVENTUALLY(far, kFarRuns, "0");
  }
}

}  // namespace
}  // namespace cron::test
