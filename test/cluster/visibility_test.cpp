// What job_status, health(), forecast(), timeline() and metrics() say when jobs are held up.
// sql/status.sql covers their results on a healthy server.

#include "harness/testing.hpp"

namespace cron::test {
namespace {

using testing::HasSubstr;
using testing::MatchesRegex;
using testing::Not;

const char* const kFailedChecks = R"(SELECT "check" FROM cron.health() WHERE NOT ok)";

// Runs until the test lets go of the lock.
const char* const kBlocks = "SELECT pg_advisory_xact_lock_shared(1)";

std::string status(const std::string& columns, const std::string& job = "job") {
  return "SELECT " + columns + " FROM cron.job_status WHERE job_name = '" + job + "'";
}

std::string detail(const std::string& check) {
  return R"(SELECT detail FROM cron.health() WHERE NOT ok AND "check" = ')" + check + "'";
}

std::string sample(const std::string& prefix) {
  return "SELECT regexp_replace(line, '.* ', '') FROM string_to_table(cron.metrics(), E'\\n') line "
         "WHERE starts_with(line, '" +
         prefix + "')";
}

// A job that is enabled, and does not come due.
void create_idle_job(Connection& owner, const std::string& name = "job") {
  owner.exec("CALL cron.create_job($1, 'SELECT 1', '2100-01-01', '@daily', enabled => true)",
             {name});
}

Connection create_monitor(const Cluster& cluster) {
  cluster.connect().exec(
      "CREATE ROLE monitor LOGIN IN ROLE pg_monitor; GRANT USAGE ON SCHEMA cron TO monitor");
  return cluster.connect("postgres", "monitor");
}

// For a server with one idle job that has run once.
void expect_all_to_work(Connection& session) {
  EXPECT_EQ(session.value(status("state, runs, recent, next_run = '2100-01-01'")),
            "succeeded|1|+|t");
  EXPECT_EQ(session.value("SELECT count(*) FROM cron.forecast('2100-01-01', '2100-01-04')"), "3");
  EXPECT_THAT(session.value("SELECT timeline FROM cron.timeline() WHERE job_name = 'job'"),
              HasSubstr("+"));
  EXPECT_EQ(session.value(sample("pg_cron_job_runs_total")), "1");
  EXPECT_EQ(session.value(sample(R"(pg_cron_health_ok{check="scheduler alive")")), "0");
}

class Visibility : public ClusterTest {
 protected:
  explicit Visibility(ClusterOptions options = {}) : ClusterTest(std::move(options)) {}

  // That this check alone fails, and that it and the job's problem both give the cause.
  void expect_cause(const std::string& check, const std::string& cause) {
    EXPECT_EVENTUALLY(monitor, kFailedChecks, check);
    EXPECT_THAT(monitor.value(detail(check)), HasSubstr(cause));
    EXPECT_THAT(monitor.value(status("problem")), HasSubstr(cause));
    EXPECT_EQ(monitor.value(sample("pg_cron_job_problem")), "1");
  }

  void expect_no_trouble() {
    EXPECT_EVENTUALLY(monitor, kFailedChecks, "");
    EXPECT_EVENTUALLY(monitor, status("problem"), "NULL");
  }

  void restart_with(const Settings& settings) {
    cluster.configure(settings);
    restart();
    monitor.reconnect();
  }

  Connection monitor = create_monitor(cluster);
};

TEST_F(Visibility, NamesWhatBarsAnOwner) {
  {
    Connection alice = create_user("alice");
    create_idle_job(alice);
  }
  expect_no_trouble();
  db.exec("ALTER ROLE alice NOLOGIN");
  expect_cause("barred jobs", R"(role "alice" is not permitted to log in)");
  db.exec("ALTER ROLE alice LOGIN; REVOKE CONNECT ON DATABASE postgres FROM PUBLIC");
  expect_cause("barred jobs", R"(role "alice" may not connect to database "postgres")");
  db.exec("ALTER ROLE alice SUPERUSER");
  expect_no_trouble();
  cluster.reload({{"cron.enable_superuser_jobs", "off"}});
  expect_cause("barred jobs", R"(role "alice" is a superuser)");
  db.exec("REVOKE ALL ON SCHEMA cron, public FROM alice; DROP ROLE alice");
  expect_cause("orphaned jobs", "its role does not exist");
  EXPECT_EQ(monitor.value(status("user_name")), "NULL");
}

TEST_F(Visibility, HealthNamesOnlyTheCallersJobs) {
  Connection alice = create_user("alice");
  Connection bob = create_user("bob");
  create_idle_job(alice, "one");
  create_idle_job(alice, "two");
  db.exec("ALTER ROLE alice NOLOGIN");
  EXPECT_EQ(alice.value(detail("barred jobs")),
            R"(job "one": role "alice" is not permitted to log in (and 1 more job))");
  EXPECT_EQ(bob.value(detail("barred jobs")), "");
}

TEST_F(Visibility, NamesWhatHoldsTheDatabase) {
  create_idle_job(db);
  db.exec("CALL cron.pause()");
  expect_cause("paused", "this database has been paused since ");
  db.exec("CALL cron.resume()");
  cluster.reload({{"cron.launch_active_jobs", "off"}});
  EXPECT_EVENTUALLY(monitor, detail("paused"), "cron.launch_active_jobs is off");
  expect_cause("paused", "cron.launch_active_jobs is off");
  cluster.reload({{"cron.launch_active_jobs", "on"}});
  expect_no_trouble();
  {
    Connection restore = cluster.connect();
    restore.exec("INSERT INTO cron.store_job SELECT * FROM cron.store_job WHERE false");
    expect_cause("scheduler alive", "a restore, in process " + std::to_string(restore.pid()));
  }
  expect_no_trouble();
  db.exec("BEGIN; LOCK cron.store_history IN SHARE MODE");
  expect_cause("scheduler alive", "locked by process " + std::to_string(db.pid()));
  db.exec("ROLLBACK; ALTER DATABASE postgres IS_TEMPLATE true");
  expect_cause("scheduler alive", "template database");
}

TEST_F(Visibility, NamesMissingWorkers) {
  create_idle_job(db);
  // The logical replication launcher takes the first slot.
  restart_with({{"max_worker_processes", "1"}});
  expect_cause("scheduler alive", "the launcher is not running");
  restart_with({{"max_worker_processes", "2"}});
  EXPECT_EVENTUALLY(monitor, detail("worker slots"), "there is no worker slot for jobs");
  EXPECT_EQ(monitor.value(status("problem")), "there is no worker slot for jobs");
  EXPECT_THAT(monitor.value("SELECT hint FROM cron.health() WHERE NOT ok"),
              HasSubstr("max_worker_processes (now 2)"));
}

TEST_F(Visibility, NamesASchedulerThatFailsOrLags) {
  db.exec("ALTER INDEX cron.store_upkeep_pkey RENAME TO mislaid");
  create_idle_job(db);
  expect_cause("scheduler alive", "the scheduler keeps failing");
  EXPECT_THAT(db.value(detail("scheduler alive")), HasSubstr("store_upkeep_pkey"));
  EXPECT_THAT(monitor.value(detail("scheduler alive")), Not(HasSubstr("store_upkeep_pkey")));
  db.exec("ALTER INDEX cron.mislaid RENAME TO store_upkeep_pkey");
  db.exec("CALL cron.update_job('job', start_date => now(), repeat_interval => '@every 1s')");
  expect_no_trouble();

  cluster.reload({{"synchronous_standby_names", "absent"}});
  EXPECT_EVENTUALLY(
      monitor, "SELECT detail LIKE '% seconds behind' FROM (" + detail("scheduler alive") + ") h",
      "t");
  EXPECT_EQ(monitor.value(status("problem, overdue > '4 s'")),
            "waiting for the scheduler, which is behind|t");
}

TEST_F(Visibility, NamesWhatARunWaitsFor) {
  cluster.reload({{"cron.max_running_jobs", "1"}});
  db.exec("SELECT pg_advisory_lock(1)");
  db.exec("CALL cron.create_job('slow', $1, concurrency_group => 'g')", {kBlocks});
  db.exec("CALL cron.create_job('peer', 'SELECT 1', concurrency_group => 'g')");
  db.exec("CALL cron.create_job('job', 'SELECT 1')");
  const std::string run = db.value("SELECT cron.start_job('slow')");
  ASSERT_EVENTUALLY(monitor, status("state, problem, overdue", "slow"), "running|NULL|NULL");
  db.exec("CALL cron.run_job('slow'); CALL cron.run_job('peer'); CALL cron.run_job('job')");

  EXPECT_EQ(monitor.value(status("problem", "slow")), "waiting behind its own run " + run);
  EXPECT_EQ(monitor.value(status("problem", "peer")),
            R"(waiting behind job "slow" in concurrency group "g")");
  EXPECT_EVENTUALLY(monitor, status("problem, overdue > '1 s'"),
                    "waiting for a worker slot: 1 of at most 1 executor busy in the cluster|t");
  EXPECT_EVENTUALLY(monitor, kFailedChecks, "worker slots\nbacklog");
  EXPECT_THAT(monitor.value(detail("backlog")), HasSubstr("3 runs waiting, the oldest for "));
  EXPECT_THAT(monitor.value("SELECT hint FROM cron.health()"), HasSubstr("cron.max_running_jobs"));
  EXPECT_THAT(monitor.value("SELECT timeline FROM cron.timeline() WHERE job_name = 'slow'"),
              MatchesRegex(R"(\.+>+)"));

  db.exec("SELECT pg_advisory_unlock(1)");
  expect_no_trouble();
  EXPECT_EVENTUALLY(
      monitor, "SELECT sum(runs), count(problem), count(overdue) FROM cron.job_status", "4|0|0");
}

TEST_F(Visibility, NamesSkippedFiresAndAwaitedRetries) {
  db.exec("SELECT pg_advisory_lock(1)");
  db.exec(
      "CALL cron.create_job('slow', $1, repeat_interval => '@every 1s', enabled => true, "
      "on_overlap => 'skip')",
      {kBlocks});
  db.exec("CALL cron.create_job('job', 'SELECT 1/0', max_retries => 1, retry_delay => '1 hour')");
  const std::string run = db.value("SELECT cron.start_job('job')");
  EXPECT_EVENTUALLY(db, status("split_part(problem, ' at ', 1), last_error, overdue, runs"),
                    "run " + run + " failed, and will be retried|division by zero|NULL|0");
  EXPECT_EVENTUALLY(db, status("problem LIKE 'skipping fires until its own run % ends'", "slow"),
                    "t");
}

TEST_F(Visibility, NamesWhyAJobWasDisabled) {
  db.exec(
      "CALL cron.create_job('job', 'SELECT ''secret''::int', repeat_interval => '@every 1s', "
      "enabled => true, max_failures => 1)");
  expect_cause("disabled jobs", "max_failures");
  EXPECT_THAT(db.value(status("last_error")), HasSubstr("secret"));
  EXPECT_THAT(monitor.value("SELECT (SELECT json_agg(s) FROM cron.job_status s), "
                            "(SELECT json_agg(h) FROM cron.health() h), cron.metrics()"),
              Not(HasSubstr("secret")));
  db.exec("CALL cron.update_job('job', 'SELECT 1', enabled => true)");
  expect_no_trouble();
}

TEST_F(Visibility, NamesWhyAPgCronJobNeverFires) {
  db.exec("SELECT cron.schedule('job', '0 0 30 2 *', 'SELECT 1')");
  db.exec("SELECT cron.schedule('boot', '@reboot', 'SELECT 1')");
  EXPECT_EQ(monitor.value("SELECT problem FROM cron.job_status"), "its schedule never fires\nNULL");
  db.exec("DELETE FROM cron.job");
  db.exec(
      "INSERT INTO cron.job (jobname, schedule, command, nodename, database) "
      "VALUES ('job', '0 0 * * *', 'SELECT 1', 'elsewhere', 'unknown here')");
  expect_cause("disabled jobs", "another server");
  db.exec("DELETE FROM cron.job");
  db.exec(
      "INSERT INTO cron.job (jobid, jobname, schedule, command) "
      "VALUES (100, 'job', '0 0 * * SAT-SUN', 'SELECT 1')");
  expect_cause("disabled jobs", "pg_cron");
}

TEST_F(Visibility, AnUnreadableJobHidesNoOther) {
  for (const char* name : {"before", "job", "after"}) create_idle_job(db, name);
  db.exec("UPDATE cron.store_job SET on_missed = 'nonsense' WHERE job_name = 'job'");
  EXPECT_EVENTUALLY(monitor, kFailedChecks, "disabled jobs");
  EXPECT_THAT(monitor.value(detail("disabled jobs")), HasSubstr("cannot be read"));
  EXPECT_EQ(monitor.value("SELECT job_name, state, problem FROM cron.job_status ORDER BY job_id"),
            "before|scheduled|NULL\njob|unknown|the job cannot be read\nafter|scheduled|NULL");
  EXPECT_THAT(db.value(status("problem")), HasSubstr("nonsense"));
  EXPECT_EQ(monitor.value("SELECT job_name FROM cron.forecast('2100-01-01')"), "before\nafter");
  EXPECT_EQ(monitor.value(sample("pg_cron_job_problem")), "0\n1\n0");
}

TEST_F(Visibility, AJobKeepsItsCountersWhenItsScheduleBreaks) {
  create_idle_job(db);
  db.exec("CALL cron.run_job('job', wait => true)");
  db.exec("UPDATE cron.store_job SET repeat_interval = '@daily EXCEPT lost'");
  expect_cause("disabled jobs", R"(unknown calendar "lost")");
  EXPECT_EQ(monitor.value(status("state, description, runs")), "succeeded|NULL|1");
}

TEST_F(Visibility, NamesAReplicatedJob) {
  const Cluster publisher({.settings = {{"wal_level", "logical"}}});
  Connection source = publisher.connect();
  source.exec("CREATE EXTENSION pg_cron_cpp; CREATE PUBLICATION everything FOR ALL TABLES");
  create_idle_job(source);
  db.exec("CREATE SUBSCRIPTION everything CONNECTION " + db.literal(publisher.conninfo()) +
          " PUBLICATION everything");
  expect_cause("replicated jobs", "it came by logical replication");
  db.exec("CALL cron.enable_job('job')");
  expect_no_trouble();
}

TEST_F(Visibility, WorksOnAStandby) {
  create_idle_job(db);
  db.exec("CALL cron.run_job('job', wait => true)");
  const auto standby = Cluster::standby_of(cluster);
  standby->wait_for_replay_of(cluster);
  monitor = standby->connect("postgres", "monitor");
  expect_all_to_work(monitor);
  EXPECT_EQ(monitor.value(kFailedChecks), "standby\nscheduler alive");
  EXPECT_EQ(monitor.value(status("problem")), "this server is a standby");
  standby->promote();
  expect_no_trouble();
}

TEST_F(Visibility, WorksWithoutThePreloadedLibrary) {
  create_idle_job(db);
  db.exec("CALL cron.run_job('job', wait => true)");
  restart_with({{"shared_preload_libraries", ""}});
  expect_all_to_work(monitor);
  EXPECT_EQ(monitor.value(kFailedChecks), "library preloaded\nscheduler alive");
  EXPECT_EQ(monitor.value(status("problem")), "pg_cron_cpp is not in shared_preload_libraries");
}

TEST_F(Visibility, HealthNamesAnUnknownVersion) {
  db.exec("UPDATE pg_extension SET extversion = '99' WHERE extname = 'pg_cron_cpp'");
  EXPECT_EQ(monitor.value(kFailedChecks), "extension version\nscheduler alive");
  EXPECT_THAT(monitor.value(detail("extension version")), HasSubstr(R"(has version "99")"));
  EXPECT_EQ(monitor.value(sample(R"(pg_cron_health_ok{check="scheduler alive")")), "0");
}

TEST_F(Visibility, ReadsEveryJobOnceInAnyOrder) {
  db.exec(R"(DO $$ BEGIN FOR i IN 1..1000 LOOP
               CALL cron.create_job('job' || i, 'SELECT 1', '2100-01-01'::date + i, '@every 1d',
                                    enabled => true, time_zone => 'UTC');
             END LOOP; END $$)");
  db.exec(R"(DO $$ BEGIN FOR i IN REVERSE 1000..1 BY 3 LOOP
               CALL cron.update_job('job' || i, comments => 'moved');
             END LOOP; END $$)");
  EXPECT_EQ(monitor.value("SELECT count(DISTINCT job_id) FROM cron.job_status "
                          "WHERE next_run = '2100-01-01'::date + substr(job_name, 4)::int"),
            "1000");
  EXPECT_EQ(monitor.value("SELECT count(*) FROM (" + sample("pg_cron_job_enabled") + ") s"),
            "1000");
  EXPECT_EQ(monitor.value("SELECT count(*), count(DISTINCT job_name) "
                          "FROM cron.forecast('2110-03-01', '2110-03-03')"),
            "2000|1000");
}

TEST_F(Visibility, AnEndlessForecastIsRefusedOrCancelled) {
  db.exec("CALL cron.create_job('job', 'SELECT 1', '2100-01-01', '@every 1s', enabled => true)");
  const std::string endless = "SELECT count(*) FROM cron.forecast(until => 'infinity')";
  EXPECT_EQ(db.error(endless).sqlstate, "54000");
  EXPECT_EQ(db.error("SET statement_timeout = 10; " + endless).sqlstate, "57014");
}

class SteppedVisibility : public Visibility {
 protected:
  SteppedVisibility() : Visibility({.shim = true}) {}
};

TEST_F(SteppedVisibility, DrawsRunsAndMissedFiresWhereTheyFell) {
  const auto noon = std::chrono::sys_days(std::chrono::year(2100) / 1 / 1) + 12h;
  cluster.set_clock(noon + 30s);
  db.exec(
      "CALL cron.create_job('job', 'SELECT 1', repeat_interval => '0 * * * *', enabled => true)");
  db.exec("CALL cron.create_job('bad', 'SELECT 1/0'); CALL cron.run_job('bad'); CALL cron.pause()");
  db.exec("CALL cron.run_job('job', wait => true)");
  ASSERT_EVENTUALLY(db, "SELECT sum(runs) FROM cron.job_status", "2");
  cluster.set_clock(noon + 4h + 45min);
  EXPECT_EQ(db.value(status("date_trunc('minute', overdue)")), "03:45:00");
  db.exec("CALL cron.resume()");
  ASSERT_EVENTUALLY(db, status("recent, overdue"), "+m+|NULL");
  EXPECT_EQ(monitor.value("SELECT job_name, timeline "
                          "FROM cron.timeline('2100-01-01 11:00', '2100-01-01 19:00', 16)"),
            "NULL||11:00          \n"
            "bad|..x.............\n"
            "job|..+.mmmmmmmm....");
}

}  // namespace
}  // namespace cron::test
