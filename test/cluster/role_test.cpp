// A job has its owner's rights and no more, whatever happens to that role.

#include "cluster/fault_fixture.hpp"

namespace cron::test {
namespace {

using testing::StartsWith;

const std::string kWho = "SELECT current_user AS who";

std::string ran_as(const std::string& role) {
  return R"(succeeded|NULL|{"who": ")" + role + "\"}";
}

class JobRights : public FaultTest {
 protected:
  std::string outcome(const std::string& job, const std::string& owner = "alice") {
    return outcome_of_run(db, job, owner);
  }

  std::string outcome_of_action(const std::string& action) {
    add_job(db, "action", action, "user_name => 'alice', replace => true");
    return outcome("action");
  }

  Connection alice = create_user("alice");
};

TEST_F(JobRights, JobsFollowARenameAndNotTheName) {
  add_job(alice, "who", kWho);
  EXPECT_EQ(outcome("who"), ran_as("alice"));
  db.exec("ALTER ROLE alice RENAME TO alicia; CREATE ROLE alice LOGIN SUPERUSER");
  EXPECT_EQ(outcome("who", "alicia"), ran_as("alicia"));
  EXPECT_EQ(db.error("CALL cron.run_job('who', 'alice')").sqlstate, "42704");
  EXPECT_EQ(db.value("SELECT DISTINCT user_name FROM cron.job_run"), "alicia");
}

TEST_F(JobRights, AWarmExecutorFollowsChangesToItsRole) {
  db.exec("ALTER ROLE alice SUPERUSER; CREATE ROLE powerful");
  const std::string escalate = "SET SESSION AUTHORIZATION postgres;" + kWho;
  EXPECT_EQ(outcome_of_action(escalate), ran_as("postgres"));
  EXPECT_EQ(outcome_of_action(kWho), ran_as("alice"));
  db.exec("ALTER ROLE alice NOSUPERUSER");
  EXPECT_EQ(outcome_of_action(escalate), "failed|42501|NULL");

  db.exec("GRANT powerful TO alice");
  EXPECT_EQ(outcome_of_action("SET ROLE powerful;" + kWho), ran_as("powerful"));
  EXPECT_EQ(outcome_of_action(kWho), ran_as("alice"));
  db.exec("ALTER ROLE alice SET role = powerful");
  EXPECT_EQ(outcome_of_action(kWho), ran_as("powerful"));
  db.exec("REVOKE powerful FROM alice");
  EXPECT_EQ(outcome_of_action(kWho), ran_as("alice"));
  EXPECT_EQ(outcome_of_action("RESET ROLE; RESET SESSION AUTHORIZATION;" + kWho), ran_as("alice"));

  add_job(alice, "memory", "SELECT current_setting('work_mem') AS m");
  for (const auto& [change, expected] : std::vector<std::pair<std::string, std::string>>{
           {"DATABASE postgres SET work_mem = '5MB'", "5MB"},
           {"ROLE alice SET work_mem = '6MB'", "6MB"},
           {"ROLE alice IN DATABASE postgres SET work_mem = '7MB'", "7MB"},
           {"ROLE alice IN DATABASE postgres RESET ALL", "6MB"}}) {
    db.exec("ALTER " + change);
    EXPECT_EQ(outcome("memory"), R"(succeeded|NULL|{"m": ")" + expected + "\"}");
  }
}

TEST_F(JobRights, ARoleThatCannotLogInOrConnectFailsOnlyItsOwnRuns) {
  add_job(alice, "who", kWho);
  add_job(db, "tick", kEffect, enabled_on("@every 100ms"));
  EXPECT_EQ(outcome("who"), ran_as("alice"));
  db.exec("ALTER ROLE alice NOLOGIN");
  EXPECT_EQ(outcome("who"), "failed|28000|NULL");
  EXPECT_EQ(db.value("SELECT job_name FROM cron.job_status WHERE problem ~ 'log in'"), "who");
  db.exec("ALTER ROLE alice LOGIN");
  EXPECT_EQ(outcome("who"), ran_as("alice"));
  db.exec("REVOKE CONNECT ON DATABASE postgres FROM PUBLIC");
  EXPECT_EQ(outcome("who"), "failed|42501|NULL");
  db.exec("GRANT CONNECT ON DATABASE postgres TO alice");
  EXPECT_EQ(outcome("who"), ran_as("alice"));
  EXPECT_TRUE(keeps_running(db, "tick"));
}

TEST_F(JobRights, WithoutUsageARoleLosesControlButItsJobsGoOn) {
  add_job(alice, "tick", "INSERT INTO effects (job_name) VALUES ('tick')",
          enabled_on("@every 100ms"));
  db.exec("REVOKE USAGE ON SCHEMA cron FROM alice");
  EXPECT_EQ(alice.error("CALL cron.disable_job('tick')").sqlstate, "42501");
  EXPECT_TRUE(keeps_running(db, "tick"));
}

TEST_F(JobRights, SuperuserJobsCanBeSwitchedOff) {
  add_job(db, "root", kWho);
  add_job(alice, "who", kWho);
  EXPECT_EQ(outcome("root", "postgres"), ran_as("postgres"));
  cluster.reload({{"cron.enable_superuser_jobs", "off"}});
  EXPECT_EQ(outcome("root", "postgres"), "failed|42501|NULL");
  EXPECT_EQ(db.error("CALL cron.create_job('new', 'SELECT 1')").sqlstate, "42501");
  EXPECT_EQ(outcome("who"), ran_as("alice"));
  db.exec("ALTER ROLE alice SUPERUSER");
  EXPECT_EQ(outcome("who"), "failed|42501|NULL");
}

TEST_F(JobRights, DropOwnedDropsJobsAndReassignOwnedMovesNone) {
  add_job(alice, "tick", kEffect, enabled_on("@every 100ms"));
  add_job(alice, "after", kEffect);
  alice.exec("CALL cron.add_dependency('after', 'tick'); CALL cron.set_calendar('days', '{}')");
  add_job(db, "other", kEffect, enabled_on("@every 100ms"));
  db.exec("REASSIGN OWNED BY alice TO postgres");
  db.exec("BEGIN; DROP OWNED BY alice; ROLLBACK");
  EXPECT_TRUE(keeps_running(db, "tick"));
  EXPECT_EQ(db.value("SELECT DISTINCT who FROM effects WHERE job_name <> 'other'"), "alice");
  EXPECT_EQ(alice.error("DROP OWNED BY postgres").sqlstate, "42501");
  db.exec("DROP OWNED BY alice");
  db.exec("DROP ROLE alice");
  EXPECT_EQ(db.value("SELECT job_name FROM cron.job_definition"), "other");
  EXPECT_EQ(db.value("SELECT (SELECT count(*) FROM cron.calendar), count(*) "
                     "FROM cron.store_dependency"),
            "0|0");
  EXPECT_TRUE(keeps_running(db, "other"));
}

TEST_F(JobRights, ADroppedRoleLeavesOrphansThatItsNamesakeDoesNotGet) {
  db.exec("CREATE ROLE bob LOGIN");
  add_job(db, "tick", "INSERT INTO effects (job_name, who) VALUES ('tick', current_user)",
          enabled_on("@every 100ms") + ", user_name => 'bob'");
  add_job(alice, "other", kEffect, enabled_on("@every 100ms"));
  ASSERT_TRUE(keeps_running(db, "tick"));
  db.exec("DROP ROLE bob");
  Connection namesake = create_user("bob");
  ASSERT_EVENTUALLY(db, "SELECT count(*) > 0 FROM cron.job_run WHERE message ~ 'orphan'", "t");
  const std::string before = db.value(effects_of("tick"));
  restart();
  EXPECT_TRUE(keeps_running(db, "other"));
  EXPECT_EQ(db.value(effects_of("tick")), before);
  namesake.reconnect();
  EXPECT_EQ(namesake.value("SELECT count(*) FROM cron.job_definition"), "0");
  EXPECT_EQ(namesake.value("SELECT count(*) FROM cron.job_run"), "0");
}

TEST_F(JobRights, ARoleManagesOnlyRolesThatItCanBecome) {
  Connection bob = create_user("bob");
  add_job(bob, "his", kWho);
  outcome("his", "bob");
  for (const char* call :
       {"create_job('new', 'SELECT 1', user_name => 'postgres')",
        "update_job('his', 'SELECT 2', user_name => 'bob')", "run_job('his', 'bob')",
        "enable_job('his', 'bob')", "disable_job('his', 'bob')", "stop_job('his', false, 'bob')",
        "drop_job('his', false, 'bob')", "add_dependency('his', 'his', user_name => 'bob')",
        "pause()", "resume()"}) {
    EXPECT_EQ(alice.error(std::string("CALL cron.") + call).sqlstate, "42501") << call;
  }
  EXPECT_EQ(alice.value("SELECT count(*) FROM cron.job_run"), "0");
  EXPECT_NE(alice.error("SELECT cron.wait_for_run(1)").sqlstate, "");
  if (db.server_major() >= 16) {
    db.exec("GRANT bob TO alice WITH INHERIT TRUE, SET FALSE");
    EXPECT_EQ(alice.error("CALL cron.run_job('his', 'bob')").sqlstate, "42501");
    EXPECT_EQ(alice.value("SELECT count(*) FROM cron.job_definition"), "0");
    db.exec("REVOKE bob FROM alice");
  }
  db.exec("GRANT bob TO alice");
  EXPECT_EQ(outcome_of_run(alice, "his", "bob"), ran_as("bob"));
}

TEST_F(JobRights, TheCurrentUserCountsAndNotTheSessionUser) {
  Connection root = cluster.connect();
  root.exec("SET ROLE alice");
  EXPECT_EQ(root.error("CALL cron.create_job('up', 'SELECT 1', user_name => 'postgres')").sqlstate,
            "42501");
  alice.exec(
      "CREATE FUNCTION plant() RETURNS void SECURITY DEFINER LANGUAGE plpgsql AS "
      "$$ BEGIN CALL cron.create_job('up', 'SELECT 1', user_name => 'postgres'); END $$");
  EXPECT_EQ(db.error("SELECT plant()").sqlstate, "42501");
  alice.exec(
      "CREATE FUNCTION sneak() RETURNS int LANGUAGE plpgsql AS "
      "$$ BEGIN CALL cron.create_job('up', 'SELECT 1'); RETURN 1; END $$;"
      "CREATE MATERIALIZED VIEW sneaky AS SELECT public.sneak() WITH NO DATA");
  EXPECT_THAT(db.error("REFRESH MATERIALIZED VIEW sneaky").message,
              testing::HasSubstr("security-restricted"));
  EXPECT_EQ(db.value("SELECT count(*) FROM cron.job_definition"), "0");
}

TEST_F(JobRights, RightsOnAllDataAreNoRightsOnJobs) {
  db.exec("CREATE ROLE loader LOGIN IN ROLE pg_read_all_data, pg_write_all_data");
  add_job(db, "root", kWho);
  outcome("root", "postgres");
  Connection loader = cluster.connect("postgres", "loader");
  EXPECT_EQ(loader.error("CALL cron.create_job('new', 'SELECT 1')").sqlstate, "42501");
  EXPECT_EQ(loader.value("SELECT count(*) FROM cron.job_definition"), "0");
  const Rows tables = db.rows(
      "SELECT oid::regclass, attname FROM pg_class JOIN pg_attribute ON attrelid = oid "
      "WHERE relnamespace = 'cron'::regnamespace AND relkind = 'r' AND attnum = 1");
  ASSERT_GE(tables.size(), 12);
  for (const Row& table : tables) {
    for (const std::string& write :
         {"INSERT INTO " + table[0] + " TABLE " + table[0], "DELETE FROM " + table[0],
          "UPDATE " + table[0] + " SET " + table[1] + " = " + table[1],
          "COPY " + table[0] + " FROM PROGRAM 'true'"}) {
      EXPECT_EQ(loader.error(write).sqlstate, "42501") << write;
    }
  }
  EXPECT_EQ(loader.error("UPDATE cron.job_definition SET comments = 'x'").sqlstate, "42501");
  EXPECT_EQ(loader.error("DELETE FROM cron.calendar").sqlstate, "42501");
  EXPECT_THAT(outcome("root", "postgres"), StartsWith("succeeded"));
}

TEST_F(JobRights, MonitorsSeeStatesButNoTexts) {
  add_job(alice, "secret", "SELECT 'hidden'::int", "arguments => '\"hidden\"'");
  outcome("secret");
  Connection monitor = create_user("monitor");
  db.exec("GRANT pg_monitor TO monitor");
  EXPECT_EQ(monitor.value("SELECT job_name, job_action, arguments FROM cron.job_definition"),
            "secret|NULL|NULL");
  EXPECT_EQ(monitor.value("SELECT status, message, result FROM cron.job_run"), "failed|NULL|NULL");
  EXPECT_EQ(monitor.error("CALL cron.run_job('secret', 'alice')").sqlstate, "42501");
}

TEST_F(JobRights, NothingPlantedIsAdopted) {
  db.exec("CREATE DATABASE hers OWNER alice");
  Connection owner = cluster.connect("hers", "alice");
  Connection root = cluster.connect("hers");
  owner.exec("CREATE SCHEMA cron; CREATE TABLE cron.store_job (job_id bigint)");
  EXPECT_EQ(root.error("CREATE EXTENSION pg_cron_cpp").sqlstate, "42P06");
  owner.exec(
      "DROP SCHEMA cron CASCADE;"
      "CREATE FUNCTION format(text, regclass) RETURNS text LANGUAGE sql AS 'SELECT (1/0)::text'");
  root.exec(
      "ALTER DEFAULT PRIVILEGES GRANT ALL ON SCHEMAS TO alice;"
      "ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO PUBLIC; CREATE EXTENSION pg_cron_cpp");
  EXPECT_EQ(owner.error("CALL cron.create_job('new', 'SELECT 1')").sqlstate, "42501");
  root.exec("GRANT USAGE ON SCHEMA cron TO alice");
  EXPECT_EQ(owner.error("TABLE cron.store_job").sqlstate, "42501");
  EXPECT_EQ(root.value("SELECT relname FROM pg_class WHERE relnamespace = 'cron'::regnamespace "
                       "AND relname ~ '^store_' AND relkind IN ('r', 'v') AND "
                       "has_table_privilege('alice', oid, 'TRIGGER')"),
            "");
}

TEST_F(JobRights, AJobsCommitIsAsDurableAsItsRoleAsks) {
  db.exec("ALTER ROLE alice SET synchronous_commit = remote_apply");
  for (int i = 0; i < 2; ++i) {
    EXPECT_EQ(outcome_of_action("SELECT current_setting('synchronous_commit') AS s"),
              R"(succeeded|NULL|{"s": "remote_apply"})");
  }
}

}  // namespace
}  // namespace cron::test
