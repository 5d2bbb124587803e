// ALTER EXTENSION UPDATE, and a library that meets a version it does not know.

#include "harness/testing.hpp"

namespace cron::test {
namespace {

using testing::HasSubstr;

class ExtensionUpdate : public ClusterTest {
 protected:
  // Everything that the extension has defined in a database, which is of no further use: pg_dump
  // shows an extension's objects only once they are cut loose from it.
  std::string dissect(const std::string& database) {
    Connection connection = cluster.connect(database);
    const std::string members = connection.value(R"(
        SELECT pg_describe_object(classid, objid, 0) FROM pg_depend, pg_extension e
        WHERE deptype = 'e' AND refobjid = e.oid AND extname = 'pg_cron_cpp'
        UNION ALL
        SELECT concat('dumps ', unnest(extconfig)::regclass, ' ', unnest(extcondition))
        FROM pg_extension ORDER BY 1)");
    connection.exec(R"(
        DELETE FROM pg_init_privs WHERE privtype = 'e';
        DELETE FROM pg_depend USING pg_extension e
        WHERE deptype = 'e' AND refobjid = e.oid AND extname = 'pg_cron_cpp')");
    return members + dump(database, "--schema-only");
  }

  // Without the lines that hold pg_dump's random key.
  std::string dump(const std::string& database, const std::string& option) {
    const std::string text = checked(cluster.run({"pg_dump", option, database}));
    return checked(run({"grep", "-vE", R"(^\\(un)?restrict )"}, {}, text));
  }

  std::string table_contents() {
    return db.value(R"(
        SELECT relname, query_to_xml(format('SELECT xmin, * FROM %s t ORDER BY t::text',
                                            oid::regclass), true, false, '')
        FROM pg_class WHERE relnamespace = 'cron'::regnamespace AND relkind = 'r' ORDER BY 1)");
  }

  // The scheduler is held meanwhile, so that it is not at work when the version changes.
  void restart_with_version(const std::string& version) {
    cluster.configure({{"shared_preload_libraries", ""}});
    restart();
    db.exec("UPDATE pg_extension SET extversion = $1 WHERE extname = 'pg_cron_cpp'", {version});
    cluster.configure({{"shared_preload_libraries", "pg_cron_cpp"}});
    restart();
  }
};

TEST_F(ExtensionUpdate, FromEveryVersionEqualsANewInstallation) {
  create_database("new");
  const std::string expected = dissect("new");
  const Rows versions =
      db.rows("SELECT version FROM pg_available_extension_versions WHERE name = 'pg_cron_cpp'");
  ASSERT_FALSE(versions.empty());
  for (const Row& row : versions) {
    const std::string& version = row[0];
    db.exec("CREATE DATABASE " + db.identifier(version));
    Connection updated = cluster.connect(version);
    updated.exec("CREATE EXTENSION pg_cron_cpp VERSION " + db.literal(version));
    updated.exec("ALTER EXTENSION pg_cron_cpp UPDATE");
    EXPECT_EQ(dissect(version), expected) << "from " << version;
  }
}

TEST_F(ExtensionUpdate, TheComparisonSeesWhatAnUpdateScriptMightForget) {
  create_database("new");
  const std::string expected = dissect("new");
  int number = 0;
  for (const char* change :
       {"ALTER PROCEDURE cron.enable_job SET work_mem = '1MB'",
        "GRANT TRIGGER ON cron.job_run TO pg_monitor", "COMMENT ON VIEW cron.job_run IS 'other'",
        "ALTER EXTENSION pg_cron_cpp DROP FUNCTION cron.list_jobs"}) {
    const std::string database = "changed" + std::to_string(++number);
    create_database(database).exec(change);
    EXPECT_TRUE(dissect(database) != expected) << change;
  }
}

TEST_F(ExtensionUpdate, AnUnknownVersionIsReportedAndItsTablesAreLeftAlone) {
  const std::string own = db.value("SELECT extversion FROM pg_extension WHERE extname ~ 'cron'");
  const std::string tick = R"(
      CREATE TABLE ticks (at timestamptz DEFAULT now());
      CALL cron.create_job('tick', 'INSERT INTO ticks DEFAULT VALUES',
                           repeat_interval => '@every 1s', enabled => true))";
  const std::string ticks = "SELECT count(*) FROM ticks WHERE at > pg_postmaster_start_time()";
  db.exec(tick);
  create_database("other").exec(tick);

  restart_with_version("99.0.0");
  const std::string contents = table_contents();
  EXPECT_TRUE(wait_until([&] { return cluster.log().find("99.0.0") != std::string::npos; }));
  const Diagnostic error = db.error("CALL cron.create_job('more', 'SELECT 1')");
  EXPECT_THAT(error.message + error.detail, HasSubstr("99.0.0"));
  Connection other = cluster.connect("other");
  EXPECT_EVENTUALLY(other, "SELECT (" + ticks + ") >= 3", "t");
  EXPECT_EQ(db.number(ticks), 0);
  EXPECT_EQ(table_contents(), contents);

  restart_with_version(own);
  EXPECT_EVENTUALLY(db, "SELECT (" + ticks + ") > 0", "t");
}

}  // namespace
}  // namespace cron::test
