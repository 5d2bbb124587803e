// pg_dump and its restores.

#include "cluster/fault_fixture.hpp"

namespace cron::test {
namespace {

const std::string kDefinitions =
    "SELECT to_jsonb(j) - 'database' FROM cron.job_definition j ORDER BY job_id";

// Its index is restored after all the data, and slowly.
constexpr const char* kSlowToRestore = R"(
  CREATE FUNCTION slow(i int) RETURNS int IMMUTABLE LANGUAGE plpgsql
    AS 'BEGIN PERFORM pg_catalog.pg_sleep(0.5); RETURN i; END';
  CREATE TABLE t (i int);
  CREATE INDEX last_of_all ON t (slow(i));
  INSERT INTO t VALUES (1))";

class Restore : public FaultTest {
 protected:
  std::string dump(Arguments options = {}) {
    options.insert(options.begin(), "pg_dump");
    return checked(cluster.run(options));
  }

  static void load(const Cluster& target, const std::string& database, const std::string& script) {
    checked(target.run({"psql", "-Xq", "-v", "ON_ERROR_STOP=1", "-d", database}, script));
  }

  void expect_whole_and_running(const std::string& database) {
    SCOPED_TRACE(database);
    Connection copy = cluster.connect(database);
    EXPECT_TRUE(keeps_running(copy, "tick"));
    EXPECT_EQ(copy.value(kDefinitions), db.value(kDefinitions));
    EXPECT_EQ(copy.value("SELECT count(*) FROM cron.job_run WHERE status = 'failed'"), "0");
    EXPECT_EQ(copy.value(kDisagreements), "0");
    EXPECT_EQ(copy.value("SELECT DISTINCT who FROM effects"), "alice");
    EXPECT_EQ(copy.value(statuses_of("done")), "succeeded");
    EXPECT_EQ(copy.value(effects_of("boot")), "0");
    EXPECT_EVENTUALLY(copy, "SELECT (" + effects_of("after") + ") > 0", "t");
    Connection alice = cluster.connect(database, "alice");
    add_job(alice, "new", "SELECT 1", enabled_on("@daily EXCEPT holidays"));
    db.exec("DROP DATABASE " + database + " (FORCE)");
  }
};

TEST_F(Restore, EveryFormatKeepsJobsAndHoldsThemUntilItEnds) {
  Connection alice = create_user("alice");
  db.exec(kSlowToRestore);
  alice.exec("CALL cron.set_calendar('holidays', '{2040-01-01}')");
  add_job(alice, "tick", "SELECT 'last_of_all'::regclass;" + kEffect,
          enabled_on("@every 100ms EXCEPT holidays"));
  add_job(alice, "after", kEffect);
  add_job(alice, "boot", kEffect, enabled_on("@reboot"));
  add_job(alice, "done", kEffect,
          enabled_on("@every 100ms") + ", max_runs => 1, auto_drop => false");
  alice.exec("CALL cron.add_dependency('after', 'tick')");
  ASSERT_EVENTUALLY(db, "SELECT enabled FROM cron.job_definition WHERE job_name = 'done'", "f");
  const std::string plain = dump();
  const std::string archive = cluster.directory() + "/archive";
  dump({"-Fc", "-f", archive});

  for (const char* name : {"plain", "replica_role", "custom", "parallel"}) {
    db.exec(std::string("CREATE DATABASE ") + db.identifier(std::string("to_") + name));
  }
  load(cluster, "to_plain", plain);
  expect_whole_and_running("to_plain");
  load(cluster, "to_replica_role", "SET session_replication_role = replica;\n" + plain);
  expect_whole_and_running("to_replica_role");
  checked(cluster.run({"pg_restore", "--single-transaction", "-d", "to_custom", archive}));
  expect_whole_and_running("to_custom");
  checked(cluster.run({"pg_restore", "-j", "3", "-d", "to_parallel", archive}));
  expect_whole_and_running("to_parallel");
}

TEST_F(Restore, OverTheRunningDatabase) {
  add_job(db, "tick", kEffect, enabled_on("@every 100ms"));
  ASSERT_TRUE(keeps_running(db, "tick"));
  load(cluster, "postgres", dump({"--clean"}));
  EXPECT_TRUE(keeps_running(db, "tick"));
  EXPECT_EQ(db.value(kDisagreements), "0");
}

TEST_F(Restore, DataOnlyWithTriggersDisabled) {
  db.exec("CREATE TABLE loaded ()");
  add_job(db, "tick", "SELECT 'loaded'::regclass;" + kEffect, enabled_on("@every 100ms"));
  db.exec("CREATE DATABASE copy");
  load(cluster, "copy", dump({"--schema-only", "--exclude-table=loaded"}));
  load(cluster, "copy",
       dump({"--data-only", "--disable-triggers", "--exclude-table=loaded"}) +
           "SELECT pg_sleep(0.5); CREATE TABLE public.loaded ();");
  Connection copy = cluster.connect("copy");
  const std::string triggers =
      "SELECT tgrelid::regclass::text, tgname, tgenabled FROM pg_trigger ORDER BY 1, 2";
  EXPECT_EQ(copy.value(triggers), db.value(triggers));
  EXPECT_EQ(copy.value("SELECT count(*) FROM cron.job_run WHERE status = 'failed'"), "0");
  EXPECT_TRUE(keeps_running(copy, "tick"));
}

TEST_F(Restore, KeepsAPause) {
  db.exec("CALL cron.pause()");
  add_job(db, "tick", kEffect, enabled_on("@every 100ms"));
  db.exec("CREATE DATABASE copy");
  load(cluster, "copy", dump({"--exclude-table-data=cron.store_history"}));
  Connection copy = cluster.connect("copy");
  EXPECT_STAYS(copy, effects_of("tick"), "0", 500ms);
  copy.exec("CALL cron.resume()");
  EXPECT_TRUE(keeps_running(copy, "tick"));
}

TEST_F(Restore, JobsFollowRoleNamesAndMissingRolesLeaveOrphans) {
  for (const char* name : {"kept", "missing", "also_missing", "dropped"}) {
    db.exec(std::string("CREATE ROLE ") + name + " LOGIN");
    add_job(db, "tick", kEffect, enabled_on("@every 100ms") + ", user_name => '" + name + "'");
  }
  db.exec("DROP ROLE dropped");
  const std::string script = dump({"--exclude-table-data=effects"});

  // Without the library at first, and with other roles under the old OIDs.
  Cluster other({.settings = {{"shared_preload_libraries", ""}}});
  Connection there = other.connect();
  there.exec(
      "DO $$ BEGIN FOR i IN 1..400 LOOP EXECUTE format('CREATE ROLE r%s LOGIN SUPERUSER', i);"
      "END LOOP; END $$; CREATE ROLE kept LOGIN");
  load(other, "postgres", script);
  there.exec("CREATE ROLE missing LOGIN SUPERUSER; GRANT USAGE ON SCHEMA cron TO kept");
  EXPECT_EQ(there.value("SELECT user_name FROM cron.job_definition ORDER BY job_id"),
            "kept\nNULL\nNULL\nNULL");
  const Diagnostic refusal = there.error("CALL cron.run_job('tick', 'kept')");
  EXPECT_EQ(refusal.sqlstate, "55000");
  EXPECT_THAT(refusal.hint, testing::HasSubstr("shared_preload_libraries"));

  other.configure({{"shared_preload_libraries", "pg_cron_cpp"}});
  other.restart();
  there.reconnect();
  EXPECT_TRUE(keeps_running(there, "tick"));
  EXPECT_EQ(there.value("SELECT DISTINCT who FROM effects"), "kept");
}

TEST_F(Restore, ARoleWithoutSuperuserCanDump) {
  Connection alice = create_user("alice");
  add_job(db, "secret", "SELECT 'hidden'");
  const std::string own = dump({"-U", "alice", "--exclude-schema=cron"});
  EXPECT_THAT(own, testing::HasSubstr("COPY public.effects"));
  EXPECT_THAT(own, testing::Not(testing::HasSubstr("hidden")));
  db.exec("CREATE ROLE backup LOGIN IN ROLE pg_read_all_data");
  EXPECT_THAT(dump({"-U", "backup"}), testing::HasSubstr("hidden"));
}

}  // namespace
}  // namespace cron::test
