// pg_upgrade: from the outer stage's version under "make test-upgrade", else within one version.

#include <cstdlib>

#include "harness/testing.hpp"

namespace cron::test {
namespace {

constexpr const char* kDefinitions = R"(
    SELECT job_id, job_name, user_name, job_action, repeat_interval, enabled, time_zone, max_retries
    FROM cron.job_definition ORDER BY job_id)";
constexpr const char* kManualRuns = R"(
    SELECT run_id, job_name, user_name, status, sqlstate, started_at, finished_at
    FROM cron.job_run WHERE triggered_by = 'manual' ORDER BY run_id)";

// The default differs between versions, and pg_upgrade wants them alike.
void enable_checksums(const Cluster& cluster) {
  const Stage& stage = cluster.stage();
  run(stage.as_server_user(
      {stage.path("bin/pg_checksums"), "--enable", "--no-sync", cluster.data_directory()}));
}

// PostgreSQL 15.20 gives every new column the option pg_attver, which 18.6 and other releases made
// before it refuse, with or without this extension. Columns made by an earlier release have none.
void remove_column_versions(const Cluster& cluster) {
  for (const char* database : {"postgres", "shop"}) {
    cluster.connect(database).exec(
        "UPDATE pg_attribute SET attoptions = NULL WHERE attoptions[1] LIKE 'pg_attver=%'");
  }
}

void upgrade(const Cluster& from, const Cluster& to) {
  enable_checksums(from);
  enable_checksums(to);
  const char* preload = std::getenv("CRON_SERVER_PRELOAD");
  Outcome outcome = run(to.stage().as_server_user(
      {"env", "-C", to.directory(),
       std::string("LD_PRELOAD=") + (preload != nullptr ? preload : ""),
       to.stage().path("bin/pg_upgrade"), "-U", "postgres", "-b", from.stage().path("bin"), "-B",
       to.stage().path("bin"), "-d", from.data_directory(), "-D", to.data_directory()}));
  // Its logs hold the cause of a failure, and go with the cluster.
  outcome.output +=
      run({"grep", "-rh", "-A8", "--include=pg_upgrade*.log", "ERROR:", to.directory()}).output;
  checked(outcome);
}

class PgUpgrade : public ClusterTest {
 protected:
  PgUpgrade() : ClusterTest({.stage = Stage::outer().value_or(Stage::current())}) {}
};

TEST_F(PgUpgrade, KeepsJobsAndHistoryRunsNothingMeanwhileAndCarriesOn) {
  Connection shop = create_database("shop");
  create_user("alice", "shop").exec(R"(
      CREATE TABLE ticks (at timestamptz DEFAULT clock_timestamp(), who name DEFAULT current_user);
      CALL cron.create_job('tick', 'INSERT INTO ticks DEFAULT VALUES',
                           repeat_interval => '@every 1s', enabled => true);
      CALL cron.create_job('broken', 'SELECT 1 / 0', repeat_interval => '30 3 * * *',
                           time_zone => 'Asia/Tokyo');
      CALL cron.run_job('broken'))");
  ASSERT_EVENTUALLY(shop, "SELECT count(*) >= 2 FROM ticks", "t");
  ASSERT_EVENTUALLY(shop, "SELECT cron.get_job_state('broken', 'alice')", "failed");
  const std::string definitions = shop.value(kDefinitions);
  const std::string manual_runs = shop.value(kManualRuns);
  if (Stage::outer()) remove_column_versions(cluster);
  cluster.stop();
  const auto stopped_at = std::chrono::system_clock::now().time_since_epoch() / 1us;

  Cluster upgraded({.start = false});
  upgrade(cluster, upgraded);
  upgraded.start();

  shop = upgraded.connect("shop");
  EXPECT_EQ(shop.value(kDefinitions), definitions);
  EXPECT_EQ(shop.value(kManualRuns), manual_runs);
  EXPECT_EVENTUALLY(shop, R"(SELECT count(*) >= 2, min(who::text) FROM ticks
                             WHERE at > pg_postmaster_start_time())",
                    "t|alice");
  EXPECT_EQ(shop.number(R"(SELECT count(*) FROM ticks WHERE at < pg_postmaster_start_time()
                           AND extract(epoch FROM at) * 1e6 > $1)",
                        {stopped_at}),
            0);
  EXPECT_EQ(shop.value(R"(SELECT count(DISTINCT run_id) - (SELECT count(*) FROM ticks)
                          FROM cron.job_run WHERE status = 'succeeded')"),
            "0");

  shop.exec("CALL cron.create_job('new', 'SELECT 1')");
  EXPECT_EQ(shop.value("SELECT cron.wait_for_run($1, '30s')",
                       {shop.number("SELECT cron.start_job('new')")}),
            "succeeded");
}

}  // namespace
}  // namespace cron::test
