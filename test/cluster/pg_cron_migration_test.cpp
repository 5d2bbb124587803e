// Moving a database from pg_cron and back, restoring its dumps, and the stand-in extension.

#include <filesystem>
#include <fstream>

#include "harness/testing.hpp"

namespace cron::test {
namespace {

using testing::HasSubstr;
using testing::Not;

constexpr auto kNoon = std::chrono::sys_days(std::chrono::year(2031) / 1 / 6) + 12h;

constexpr const char* kJobs =
    "SELECT jobid, jobname, command, database, username FROM cron.job ORDER BY 1";
constexpr const char* kRuns = "SELECT * FROM cron.job_run_details ORDER BY runid";

// A pg_cron server on a Monday, just before noon.
class FromPgCron : public testing::Test {
 protected:
  void SetUp() override {
    if (!Stage::current().has_extension("pg_cron")) GTEST_SKIP() << "needs pg_cron";
    cluster.configure(
        {{"shared_preload_libraries", "pg_cron"}, {"cron.host", cluster.directory()}});
    cluster.set_clock(kNoon - 4min);
    cluster.start();
    db.emplace(cluster.connect());
    db->exec("CREATE DATABASE away");
    db->exec(R"(
        CREATE EXTENSION pg_cron;
        CREATE ROLE ann LOGIN; CREATE ROLE "Bob ""B" LOGIN; CREATE ROLE gone LOGIN;
        GRANT USAGE ON SCHEMA cron TO ann, "Bob ""B";
        GRANT EXECUTE ON FUNCTION cron.alter_job TO ann WITH GRANT OPTION;
        GRANT TRUNCATE ON cron.job_run_details TO "Bob ""B";
        SELECT cron.unschedule(cron.schedule('@daily', 'SELECT 0'));
        SELECT cron.schedule('0 12 * * *', 'SELECT 1/0');
        SELECT cron.schedule_in_database('same', '0 12 * * 1', 'SELECT 1', 'away', 'ann');
        SELECT cron.schedule_in_database('same', '0 12 6 1 *', 'SELECT ''\''', NULL, 'Bob "B');
        SELECT cron.schedule_in_database('off', '* * * * *', 'VACUUM', NULL, 'ann', false);
        SELECT cron.schedule('six', '0 12 * * * 5', 'SELECT 6');
        SELECT cron.schedule('colon', '0 12:30 * * 1#2', 'SELECT 7');
        SELECT cron.schedule('reversed', '0 12 * * MON-SUN', 'SELECT 8');
        SELECT cron.schedule('yearly', '@yearly', 'SELECT 9');
        SELECT cron.schedule_in_database('orphan', '0 0 1 1 *', 'SELECT 10', NULL, 'gone');
        INSERT INTO cron.job (jobname, schedule, command, nodename, nodeport)
        VALUES ('remote', '0 0 30 2 *', 'SELECT 11', 'db.invalid', 1),
               ('refused', '0 12 L * *', 'SELECT 12', '', 1);
        SELECT cron.unschedule(cron.schedule('@daily', 'SELECT 13')))");
  }

  void preload(const std::string& library) {
    cluster.configure({{"shared_preload_libraries", library}});
    cluster.restart();
    db->reconnect();
  }

  Outcome migrate(const std::string& database = "postgres", const std::string& user = "postgres") {
    return cluster.run({"psql", "-XAt", "-d", database, "-U", user, "-f",
                        cluster.stage().path("share/extension/pg_cron_cpp_from_pg_cron.sql")});
  }

  // The jobs that ran, and how.
  std::string fire_at(std::chrono::system_clock::time_point time, int runs) {
    EXPECT_EVENTUALLY(*db,
                      "SELECT count(*) FROM pg_stat_activity "
                      "WHERE backend_type ~ '^pg_cron.*launcher' AND wait_event_type = 'Extension'",
                      "1");
    cluster.set_clock(time - 1s);
    cluster.reload();
    const std::string finished =
        " FROM cron.job_run_details WHERE end_time > now() - interval '1h'";
    EXPECT_EVENTUALLY(*db, "SELECT count(*)" + finished, std::to_string(runs));
    return db->value("SELECT jobid, database, username, status, rtrim(return_message, E'\\n')" +
                     finished + " ORDER BY 1");
  }

  std::string dump(const Arguments& options = {}) {
    Arguments command{"pg_dump"};
    command.insert(command.end(), options.begin(), options.end());
    return checked(run({"grep", "-vE", R"(^\\(un)?restrict )"}, {}, checked(cluster.run(command))));
  }

  void expect_refusal(const std::string& error, const std::string& database = "postgres",
                      const std::string& user = "postgres") {
    const std::string before = dump();
    const Outcome outcome = migrate(database, user);
    EXPECT_NE(outcome.status, 0);
    EXPECT_THAT(outcome.errors, HasSubstr(error));
    EXPECT_EQ(dump(), before);
  }

  // Runs the block of docs/from-pg-cron.md that starts with that comment.
  void follow_manual(const std::string& comment) {
    const std::string page = read_file("docs/from-pg-cron.md");
    const std::size_t start = page.find(comment);
    db->exec(page.substr(start, page.find("```", start) - start));
  }

  Cluster cluster{{.shim = true, .start = false}};
  std::optional<Connection> db;
};

TEST_F(FromPgCron, KeepsJobsHistoryAndGrantsThereAndBack) {
  const std::string outcomes = fire_at(kNoon, 5);
  const std::string jobs =
      db->value("SELECT * FROM (" + std::string(kJobs) + ") j WHERE jobid <> 10");
  const std::string runs = db->value(kRuns);
  preload("pg_cron_cpp");
  db->exec("DROP ROLE gone");
  const Outcome outcome = migrate();
  EXPECT_EQ(outcome.errors, "");
  EXPECT_EQ(outcome.output,
            R"(6|six|t|schedule "0 12 * * * 5" is now "0 12 * * *", as pg_cron read it
7|colon|t|schedule "0 12:30 * * 1#2" is now "0 12 * * 1", as pg_cron read it
8|reversed|f|loaded inactive: pg_cron fires on none of a reversed range or on an arbitrary part of it
9|yearly|f|loaded inactive: pg_cron 1.6.7 never fires @yearly
10|orphan|t|role "gone" does not exist or cannot log in
11|remote|f|loaded inactive: it is for another server, "db.invalid"
12|refused|f|it named port 1, and now runs on this server
12|refused|f|loaded inactive: pg_cron cannot read its schedule, so it never ran there
|||scripts that create or look for extension "pg_cron" need "make install-marker"
Moved 11 jobs and 5 runs to pg_cron_cpp.
)");
  EXPECT_EQ(db->value("SELECT * FROM (" + std::string(kJobs) + ") j WHERE jobid <> 10"), jobs);
  EXPECT_EQ(db->value(kRuns), runs);
  EXPECT_EVENTUALLY(*db,
                    "SELECT string_agg(job_id || to_char(next_run, ' YY-MM-DD HH24:MI'), ', ' "
                    "ORDER BY job_id) FROM cron.job_status WHERE job_id <> 10",
                    "2 31-01-07 12:00, 3 31-01-13 12:00, 4 32-01-06 12:00, 6 31-01-07 12:00, "
                    "7 31-01-13 12:00");

  Connection ann = cluster.connect("postgres", "ann");
  Connection bob = cluster.connect("postgres", "Bob \"B");
  EXPECT_EQ(ann.value("SELECT cron.schedule('new', '0 0 30 2 *', '')"), "14");
  ann.exec("SELECT cron.alter_job(14, active => false)");
  EXPECT_EQ(bob.error("SELECT cron.alter_job(4, active => false)").sqlstate, "42501");
  EXPECT_EQ(ann.error("TRUNCATE cron.job_run_details").sqlstate, "42501");
  bob.exec("BEGIN; TRUNCATE cron.job_run_details; ROLLBACK");

  // The next 6 January that is a Monday.
  const auto later = std::chrono::sys_days(std::chrono::year(2042) / 1 / 6) + 12h;
  EXPECT_EQ(fire_at(later, 5), outcomes);
  EXPECT_EQ(db->value("SELECT count(*) FROM cron_archive.job_run_details"), "5");
  expect_refusal("already has pg_cron_cpp");

  const std::string last_jobs =
      db->value("SELECT * FROM (" + std::string(kJobs) + ") j WHERE username IS NOT NULL");
  follow_manual("-- While pg_cron_cpp is preloaded");
  preload("pg_cron");
  follow_manual("-- With pg_cron preloaded");
  EXPECT_EQ(db->value(kJobs), last_jobs);
  EXPECT_EQ(db->value("SELECT cron.schedule('0 0 30 2 *', '')"), "15");
  db->exec("TRUNCATE cron.job_run_details");
  cluster.set_clock(later + 24h - 4min);
  preload("pg_cron");
  EXPECT_THAT(fire_at(later + 24h, 2), HasSubstr("6|postgres|postgres|succeeded|1 row"));
}

TEST_F(FromPgCron, FailureChangesNothing) {
  expect_refusal("pg_cron_cpp is not preloaded");
  preload("pg_cron_cpp");
  expect_refusal("only a superuser", "postgres", "ann");
  expect_refusal("Connect to database \"postgres\"", "away");

  db->exec(
      "CREATE TRIGGER alert BEFORE UPDATE ON cron.job_run_details FOR EACH ROW "
      "EXECUTE FUNCTION suppress_redundant_updates_trigger()");
  expect_refusal("trigger alert on table cron.job_run_details");
  db->exec("DROP TRIGGER alert ON cron.job_run_details");

  // These two are found only once every job has been loaded.
  db->exec("CREATE TABLE mine (jobid bigint REFERENCES cron.job)");
  expect_refusal("constraint mine_jobid_fkey on table public.mine depends on table cron.job");
  db->exec("DROP TABLE mine; CREATE VIEW mine AS SELECT ctid AS position FROM cron.job");
  expect_refusal("could not move view public.mine");
  db->exec("DROP VIEW mine");

  const std::string jobs = db->value(kJobs);
  preload("pg_cron");
  EXPECT_EQ(db->value(kJobs), jobs);
  EXPECT_THAT(fire_at(kNoon, 5), HasSubstr("3|away|ann|succeeded"));
}

TEST_F(FromPgCron, KeepsUsersObjectsAndRestrictions) {
  db->exec(R"(
      CREATE VIEW failures WITH (security_barrier) AS
          SELECT jobid, j.command FROM cron.job j JOIN cron.job_run_details r USING (jobid);
      CREATE FUNCTION cron.drop_it(id bigint) RETURNS boolean RETURN cron.unschedule(id);
      CREATE TABLE cron.notes (id serial, note text);
      CREATE POLICY everything ON cron.job USING (true);
      REVOKE ALL ON FUNCTION cron.schedule(text, text), cron.schedule(text, text, text) FROM PUBLIC;
      GRANT ALL ON FUNCTION cron.schedule(text, text, text) TO ann;
      REVOKE ALL ON cron.job_run_details FROM PUBLIC;
      GRANT SELECT (runid) ON cron.job_run_details TO ann;
      INSERT INTO cron.job_run_details (jobid, username, status, end_time)
      VALUES (2, 'postgres', 'failed', '2020-01-01');
      INSERT INTO cron.job_run_details (jobid, start_time) VALUES (9, '2031-01-01 00:00:01'))");
  preload("pg_cron_cpp");
  const std::string report = checked(migrate());
  for (const char* line : {"view public.failures now sees", "policy \"everything\" no longer",
                           "runs older than cron.history_retention", "9|yearly|t|schedule"}) {
    EXPECT_THAT(report, HasSubstr(line));
  }
  db->exec("DROP SCHEMA cron_archive CASCADE; INSERT INTO cron.notes (note) VALUES ('kept')");
  EXPECT_EQ(db->value("TABLE failures ORDER BY 1"), "2|SELECT 1/0\n9|SELECT 9");
  EXPECT_EQ(db->value("SELECT reloptions FROM pg_class WHERE relname = 'failures'"),
            "{security_barrier=true}");
  EXPECT_EQ(db->value("SELECT cron.drop_it(2)"), "t");

  Connection ann = cluster.connect("postgres", "ann");
  ann.exec("SELECT cron.schedule('a', '@daily', ''), count(runid) FROM cron.job_run_details");
  ann.exec("CALL cron.create_job('b', 'SELECT 1')");
  Connection bob = cluster.connect("postgres", "Bob \"B");
  for (const char* sql :
       {"SELECT cron.schedule('a', '@daily', '')", "CALL cron.create_job('b', 'SELECT 1')",
        "INSERT INTO cron.job (schedule, command) VALUES ('@daily', '')",
        "CALL cron.update_job('same', 'SELECT 2')", "TABLE cron.job_run_details"}) {
    EXPECT_EQ(bob.error(sql).sqlstate, "42501") << sql;
  }
}

// Not pg_cron_helper itself, but an extension of that name with the tables that the script reads.
constexpr const char* kHelperTables = R"(
    CREATE TABLE job_definition (
        pk bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, database_name name, user_name name,
        job_name varchar(128), job_action text, repeat_interval text, cron_pattern text,
        jobid bigint REFERENCES cron.job, start_date timestamptz DEFAULT '2031-01-01',
        end_date timestamptz, comments text DEFAULT '');
    CREATE TABLE job_run (job_definition_pk bigint REFERENCES job_definition,
                          job_run_details_runid bigint REFERENCES cron.job_run_details);
    CREATE FOREIGN DATA WRAPPER nothing;
    CREATE SERVER cron_ctrl_server FOREIGN DATA WRAPPER nothing;
    CREATE USER MAPPING FOR CURRENT_USER SERVER cron_ctrl_server)";

TEST_F(FromPgCron, UnwrapsTheHelpersJobs) {
  const std::string files = cluster.stage().path("share/extension/pg_cron_helper");
  if (std::filesystem::is_symlink(files + ".control"))
    GTEST_SKIP() << "pg_cron_helper is installed";
  std::ofstream(files + ".control") << "default_version = '0.3'\nschema = 'cron'\n";
  std::ofstream(files + "--0.3.sql") << kHelperTables;
  db->exec(R"(
      CREATE EXTENSION pg_cron_helper;
      DELETE FROM cron.job; DROP ROLE gone;
      SELECT cron.schedule(name, '0 0 1 1 *', 'call cron._cron_job_execution(1);')
      FROM unnest('{postgres:rule, away:plain, postgres:dropped}'::text[]) name;
      INSERT INTO cron.job_definition VALUES
          (DEFAULT, 'postgres', 'ann', 'rule', 'SELECT 1', 'FREQ=DAILY;BYHOUR=21', '=0 0 1 1 *', 14,
           '2031-01-01 00:00:59', '2032-01-01', 'note'),
          (DEFAULT, 'away', 'ann', 'plain', 'SELECT 2', '0 12 * * *', '0 12 * * *', 15,
           DEFAULT, NULL, ''),
          (DEFAULT, 'postgres', 'ann', 'manual', 'SELECT 3', '', '', NULL, DEFAULT, NULL, ''),
          (DEFAULT, 'postgres', 'gone', 'lost', 'SELECT 4', '', '', NULL, DEFAULT, NULL, '');
      INSERT INTO cron.job_run_details (jobid, username, status, start_time, end_time)
      VALUES (1, 'ann', 'succeeded', '2031-01-05', '2031-01-05');
      INSERT INTO cron.job_run VALUES (3, 1))");
  cluster.configure({{"log_timezone", "Asia/Tokyo"}});
  preload("pg_cron_cpp");
  const std::string report = checked(migrate());
  EXPECT_THAT(report, HasSubstr("18|lost|f|left inactive"));
  EXPECT_THAT(report, HasSubstr("drop pg_cron_helper and schema cron in database \"away\""));
  EXPECT_THAT(report, Not(HasSubstr("cannot read")));
  EXPECT_EQ(db->value("SELECT job_id, job_name, database, job_action, enabled, end_date::date, "
                      "comments FROM cron.job_definition WHERE user_name = 'ann' ORDER BY 1"),
            "14|rule|postgres|SELECT 1|t|2032-01-01|note\n"
            "15|away:plain|away|SELECT 2|t|NULL|\n"
            "17|manual|postgres|SELECT 3|f|NULL|");
  EXPECT_EQ(db->value("SELECT cron.get_job_state('manual', 'ann')"), "succeeded");
  EXPECT_EQ(fire_at(kNoon, 2), "14|postgres|ann|succeeded|1 row\n15|away|ann|succeeded|1 row");
}

TEST_F(FromPgCron, RestoresItsDump) {
  fire_at(kNoon, 5);
  const std::string jobs = db->value(kJobs);
  const std::string runs = db->value(kRuns);
  const std::string data = dump({"--data-only"});
  preload("pg_cron_cpp");
  db->exec("DROP EXTENSION pg_cron; CREATE EXTENSION pg_cron_cpp");

  Process psql({"psql", "-Xq", "-v", "ON_ERROR_STOP=1"}, cluster.client_environment());
  psql.write(data + "\\echo loaded\n");
  ASSERT_TRUE(wait_until([&] { return psql.output().ends_with("loaded\n"); }));
  EXPECT_EQ(db->value(kJobs), jobs);
  EXPECT_EQ(db->value(kRuns), runs);
  db->exec("SELECT cron.schedule('tick', '@every 100ms', 'SELECT 1')");
  const std::string has_run = "SELECT count(*) > 0 FROM cron.job_run_details WHERE jobid = 14";
  EXPECT_STAYS(*db, has_run, "f", 500ms);
  EXPECT_THAT(psql.finish().errors, HasSubstr("WARNING:  job \"six\" was loaded inactive"));
  EXPECT_EVENTUALLY(*db, has_run, "t");
}

using PgCronMarker = ClusterTest;

TEST_F(PgCronMarker, NeverReplacesTheRealFiles) {
  const std::string directory = cluster.directory() + "/extension";
  const std::string control = directory + "/pg_cron.control";
  const auto manage = [&](const char* action) {
    return run({"compat/marker/manage", action, directory});
  };
  checked(manage("install"));
  checked(manage("install"));

  // Under another name, as the real one may be installed.
  const std::string copy = cluster.stage().path("share/extension/marker");
  std::ofstream(copy + ".control") << read_file(control);
  std::ofstream(copy + "--1.6.sql") << read_file(directory + "/pg_cron--1.6.sql");
  db.exec("DROP EXTENSION pg_cron_cpp; CREATE EXTENSION marker WITH SCHEMA pg_catalog CASCADE");
  EXPECT_EQ(db.value("SELECT cron.schedule('@daily', 'SELECT 1')"), "1");

  checked(manage("uninstall"));
  EXPECT_TRUE(std::filesystem::is_empty(directory));
  std::ofstream(control) << "real";
  EXPECT_THAT(manage("install").errors, HasSubstr("belongs to pg_cron"));
  EXPECT_NE(manage("uninstall").status, 0);
  EXPECT_EQ(read_file(control), "real");
}

}  // namespace
}  // namespace cron::test
