// Logical replication of a database that has jobs.

#include "cluster/fault_fixture.hpp"

namespace cron::test {
namespace {

const std::string kJobs = "SELECT job_name, enabled FROM cron.job_definition ORDER BY 1";
const std::string kTick = enabled_on("@every 100ms");

// "db" is the publisher's session. Table "effects" is each server's own.
class Subscription : public FaultTest {
 protected:
  explicit Subscription(Settings settings = {})
      : FaultTest({.settings = {{"wal_level", "logical"}}}),
        subscriber({.settings = quick_to_start(std::move(settings))}) {
    there.exec("CREATE EXTENSION pg_cron_cpp");
    create_effects(there);
    for (Connection* session : {&db, &there}) {
      session->exec("ALTER TABLE effects SET UNLOGGED; CREATE TABLE sentinel (id int PRIMARY KEY)");
    }
    db.exec("CREATE PUBLICATION everything FOR ALL TABLES");
  }

  static Settings quick_to_start(Settings settings) {
    settings["wal_retrieve_retry_interval"] = "20ms";
    return settings;
  }

  // A new slot waits for a record of the running transactions, which a checkpoint writes at once.
  bool await_slots(const std::function<bool()>& is_done) {
    return wait_until([&] {
      db.exec("CHECKPOINT");
      return wait_until(is_done, 200ms);
    });
  }

  void subscribe(const std::string& options = "binary = false") {
    there.send("CREATE SUBSCRIPTION everything CONNECTION " + there.literal(cluster.conninfo()) +
               " PUBLICATION everything WITH (" + options + ")");
    ASSERT_TRUE(await_slots([&] { return !there.busy(); }));
    there.receive();
    catch_up();
  }

  // Returns once the subscriber has applied all that is committed, without an error.
  void catch_up() {
    ASSERT_TRUE(await_slots([&] {
      return there.number("SELECT count(*) FROM pg_subscription_rel WHERE srsubstate <> 'r'") == 0;
    }));
    const std::string id =
        db.value("INSERT INTO sentinel SELECT count(*) FROM sentinel RETURNING id");
    ASSERT_EVENTUALLY(there, "SELECT max(id) FROM sentinel", id);
    ASSERT_THAT(subscriber.log(), testing::Not(testing::HasSubstr("ERROR:")));
  }

  Cluster subscriber;
  Connection there = subscriber.connect();
};

TEST_F(Subscription, JobsArriveDisabledByCopyAndByApply) {
  add_job(db, "copied", kEffect, kTick);
  add_job(db, "queued", kGate + kEffect);
  close_gate(db);
  start_job(db, "queued");
  ASSERT_TRUE(keeps_running(db, "copied"));
  subscribe();
  add_job(db, "applied", kEffect, kTick);
  add_job(db, "boot", kEffect, enabled_on("@reboot"));
  db.exec("CALL cron.update_job('copied', priority => 7); CALL cron.run_job('applied')");
  ASSERT_TRUE(keeps_running(db, "applied"));
  catch_up();
  EXPECT_EQ(there.value(kJobs), "applied|f\nboot|f\ncopied|f\nqueued|f");
  EXPECT_EQ(there.value("SELECT max(priority) FROM cron.job_definition"), "7");

  subscriber.restart();
  there.reconnect();
  add_job(there, "own", kEffect, kTick);
  EXPECT_TRUE(keeps_running(there, "own"));
  db.exec("CALL cron.drop_job('applied')");
  catch_up();
  EXPECT_EQ(there.value(kJobs), "boot|f\ncopied|f\nown|t\nqueued|f");
  EXPECT_EQ(there.value("SELECT DISTINCT job_name FROM cron.job_run"), "own");
}

TEST_F(Subscription, AnEnabledJobRunsWithItsFlowAndNoLongerFollowsThePublisher) {
  db.exec("CALL cron.set_calendar('holidays', '{2040-01-01}')");
  add_job(db, "tick", kEffect,
          enabled_on("@every 100ms EXCEPT holidays") + ", last_run => now() - interval '1 hour'");
  add_job(db, "after", kEffect);
  db.exec("CALL cron.add_dependency('after', 'tick'); SELECT setval('cron.runid_seq', 1000000)");
  db.exec("CALL cron.disable_job('tick'); CALL cron.enable_job('tick')");
  subscribe("binary = true");
  db.exec("CALL cron.set_calendar('holidays', '{2041-01-01}')");
  catch_up();
  EXPECT_EQ(
      there.value("SELECT job_name FROM cron.job_status WHERE problem ~ 'logical replication'"),
      "tick");
  there.exec("CALL cron.enable_job('tick')");
  EXPECT_TRUE(keeps_running(there, "after"));
  EXPECT_EQ(
      there.value(
          "SELECT count(*) FROM cron.job_run WHERE scheduled_at < now() - '30 min'::interval"),
      "0");

  db.exec("CALL cron.pause(); CALL cron.disable_job('tick')");
  db.exec("CALL cron.drop_job('tick'); CALL cron.drop_calendar('holidays')");
  catch_up();
  EXPECT_TRUE(keeps_running(there, "after"));
  EXPECT_EQ(there.value("SELECT dates FROM cron.calendar"), "{2041-01-01}");
}

TEST_F(Subscription, TheSubscribersOwnJobsWin) {
  add_job(there, "first", kEffect, kTick);
  add_job(there, "shared name", kEffect, kTick);
  for (const char* name : {"same id", "also same id", "shared name", "free"}) {
    add_job(db, name, "SELECT 1", kTick);
  }
  db.exec("CALL cron.add_dependency('also same id', 'same id')");
  subscribe();
  EXPECT_EQ(there.value(kJobs), "first|t\nfree|f\nshared name|t");
  EXPECT_EQ(there.value("SELECT count(*) FROM cron.job_dependency"), "0");
  EXPECT_THAT(subscriber.log(), testing::HasSubstr("not copying the publisher's job \"same id\""));

  there.exec("ALTER SUBSCRIPTION everything REFRESH PUBLICATION");
  EXPECT_EQ(there.value("SELECT count(*) FROM pg_subscription_rel"), "5");
  db.exec("CALL cron.update_job('same id', 'SELECT 2'); CALL cron.drop_job('also same id')");
  db.exec("TRUNCATE cron.store_history");
  catch_up();
  EXPECT_TRUE(keeps_running(there, "first"));
  EXPECT_TRUE(keeps_running(there, "shared name"));
  EXPECT_EQ(there.value(kDisagreements), "0");
}

TEST_F(Subscription, ASecondCopyReplacesTheFirst) {
  db.exec("CALL cron.set_calendar('holidays', '{}')");
  add_job(db, "kept", "SELECT 1", enabled_on("@daily EXCEPT holidays"));
  add_job(db, "after", "SELECT 1");
  add_job(db, "remade", "SELECT 1");
  db.exec("CALL cron.add_dependency('after', 'kept')");
  subscribe();
  there.exec("DROP SUBSCRIPTION everything");
  there.exec("TRUNCATE sentinel");
  db.exec("CALL cron.update_job('kept', 'SELECT 2'); CALL cron.drop_job('remade')");
  add_job(db, "remade", "SELECT 3");
  subscribe();
  const std::string actions =
      "SELECT job_id, job_name, job_action FROM cron.job_definition ORDER BY 1";
  EXPECT_EQ(there.value(actions), db.value(actions));
  EXPECT_EQ(there.value("SELECT count(*) FROM cron.job_dependency"), "1");
}

TEST_F(Subscription, GoesOnWhileTheExtensionAwaitsItsUpdate) {
  subscribe();
  there.exec("UPDATE pg_extension SET extversion = '0.0.1' WHERE extname = 'pg_cron_cpp'");
  add_job(db, "tick", kEffect, kTick);
  there.exec("ALTER SUBSCRIPTION everything REFRESH PUBLICATION");
  db.exec("INSERT INTO sentinel VALUES (100)");
  EXPECT_EVENTUALLY(there, "SELECT max(id) FROM sentinel", "100");
  EXPECT_EQ(there.value("SELECT count(*) FROM cron.store_job"), "0");
}

TEST_F(Subscription, OneThatRunsAsAPlainRoleWritesNoJob) {
  if (there.server_major() < 16) GTEST_SKIP() << "needs PostgreSQL 16";
  add_job(db, "copied", "SELECT 1");
  there.exec("CREATE ROLE loader LOGIN IN ROLE pg_read_all_data, pg_write_all_data");
  subscribe("run_as_owner = true, password_required = false");
  there.exec("ALTER SUBSCRIPTION everything OWNER TO loader");
  catch_up();
  add_job(db, "applied", "SELECT 1");
  catch_up();
  EXPECT_EQ(there.value(kJobs), "copied|f");
}

class SubscriptionWithoutLibrary : public Subscription {
 protected:
  SubscriptionWithoutLibrary() : Subscription(Settings{{"shared_preload_libraries", ""}}) {}
};

TEST_F(SubscriptionWithoutLibrary, NothingRunsOnceItIsLoaded) {
  add_job(db, "tick", kEffect, kTick);
  add_job(db, "queued", kGate + kEffect);
  close_gate(db);
  start_job(db, "queued");
  ASSERT_TRUE(keeps_running(db, "tick"));
  there.reconnect();
  subscribe();
  ASSERT_EQ(there.value("SELECT count(*) > 5 FROM pg_subscription_rel"), "t");
  subscriber.configure({{"shared_preload_libraries", "pg_cron_cpp"}});
  subscriber.restart();
  there.reconnect();
  add_job(there, "own", kEffect);
  there.exec("CALL cron.run_job('own', wait => true)");
  catch_up();
  EXPECT_EQ(there.value("SELECT job_name FROM cron.job_run"), "own");
}

}  // namespace
}  // namespace cron::test
