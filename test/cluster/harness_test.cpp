// The harness itself, on servers without the extension: other tests trust what it reports.

#include <filesystem>

#include "harness/testing.hpp"

namespace cron::test {
namespace {

const Settings kPlainServer{{"shared_preload_libraries", ""}};

TEST(Harness, ReportsResultsErrorsAndMessages) {
  const Cluster cluster({.settings = kPlainServer});
  Connection db = cluster.connect();
  EXPECT_EQ(db.value("VALUES ($1::int, $2), (2, $3)", {1, "it's", std::nullopt}), "1|it's\n2|NULL");

  const Diagnostic error =
      db.error("DO $$BEGIN RAISE NOTICE 'n'; RAISE 'e' USING HINT = 'h'; END$$");
  EXPECT_EQ(error.sqlstate + error.message + error.hint, "P0001eh");
  EXPECT_EQ(db.take_notices().at(0).message, "n");
  EXPECT_THROW(db.exec("SELECT 1 / 0; SELECT 1"), SqlError);

  db.exec("LISTEN news");
  EXPECT_EQ(cluster.run({"psql", "-c", "NOTIFY news, 'hello'"}).status, 0);
  EXPECT_EQ(db.next_notification().value().payload, "hello");
  EXPECT_FALSE(eventually(db, "SELECT 1", "2", 10ms));
  EXPECT_FALSE(stays(db, "SELECT 1", "2", 10ms));
}

TEST(Harness, CrashesReloadsAndFailsOver) {
  Cluster primary({.settings = kPlainServer});
  Connection db = primary.connect();
  db.exec("CREATE TABLE t AS SELECT 1 AS n");
  primary.crash(db.pid());
  primary.reload({{"work_mem", "7MB"}});
  db.reconnect();
  EXPECT_EQ(db.value("SHOW work_mem"), "7MB");

  const auto standby = Cluster::standby_of(primary);
  db.exec("INSERT INTO t VALUES (2)");
  standby->wait_for_replay_of(primary);
  primary.stop(Shutdown::kImmediate);
  standby->promote();
  EXPECT_EQ(standby->connect().value("INSERT INTO t VALUES (3); SELECT sum(n) FROM t"), "6");
}

TEST(Harness, StepsTheClock) {
  Cluster cluster({.settings = kPlainServer, .shim = true});
  Connection db = cluster.connect();
  cluster.set_clock(std::chrono::sys_days(2040y / 2 / 28));
  cluster.step_clock(24h);
  EXPECT_EQ(db.value("SELECT current_date"), "2040-02-29");
}

TEST(Harness, RemovesItsCluster) {
  const std::string directory = Cluster({.settings = kPlainServer}).directory();
  EXPECT_FALSE(std::filesystem::exists(directory));
}

}  // namespace
}  // namespace cron::test
