// Fires that pass while the server is down, and clocks that step.

#include "cluster/fault_fixture.hpp"

namespace cron::test {
namespace {

using std::chrono::hours;

constexpr std::chrono::sys_days kDay = std::chrono::year(2031) / 3 / 10;

// "status, fires, day and time" of each row of history.
std::string fires_of(const std::string& job) {
  return "SELECT string_agg(concat_ws(' ', status, fires, to_char(scheduled_at, 'DD HH24:MI')), "
         "', ' ORDER BY run_id) FROM cron.job_run WHERE job_name = '" +
         job + "'";
}

class Outage : public FaultTest {
 protected:
  Outage() : FaultTest({.settings = {{"timezone", "UTC"}}, .shim = true}) {
    cluster.set_clock(kDay + 9h + 30min);
  }

  void stay_down_until(std::chrono::system_clock::time_point time) {
    cluster.stop();
    cluster.set_clock(time);
    cluster.start();
    db.reconnect();
  }

  // Sleeping workers would take up to a minute to notice, so this wakes them.
  void set_clock(std::chrono::system_clock::time_point time) {
    cluster.set_clock(time);
    cluster.reload();
  }

  // Returns once a scheduler has seen the clock and every committed change.
  void settle() {
    db.exec("CALL cron.create_job('probe', 'SELECT 1', replace => true)");
    db.exec("CALL cron.run_job('probe', wait => true)");
  }
};

TEST_F(Outage, OnMissedDecidesWhatRuns) {
  const std::string hourly = enabled_on("0 * * * *");
  add_job(db, "once", kEffect, hourly);
  add_job(db, "all", kEffect, hourly + ", on_missed => 'run_all'");
  add_job(db, "skip", kEffect, hourly + ", on_missed => 'skip'");
  add_job(db, "tolerant", kEffect, hourly + ", on_missed => 'skip', missed_tolerance => '20 min'");
  add_job(db, "single", kEffect, enabled_on("@at 2031-03-10 11:15"));
  add_job(db, "ended", kEffect, hourly + ", end_date => '2031-03-10 11:30'");
  stay_down_until(kDay + 12h + 10min);
  EXPECT_EVENTUALLY(db, fires_of("once"), "missed 2 10 10:00, succeeded 1 10 12:00");
  EXPECT_EVENTUALLY(db, fires_of("all"),
                    "succeeded 1 10 10:00, succeeded 1 10 11:00, succeeded 1 10 12:00");
  EXPECT_EVENTUALLY(db, fires_of("skip"), "missed 3 10 10:00");
  EXPECT_EVENTUALLY(db, fires_of("tolerant"), "missed 2 10 10:00, succeeded 1 10 12:00");
  EXPECT_EVENTUALLY(db, fires_of("single"), "succeeded 1 10 11:15");
  EXPECT_EVENTUALLY(db, fires_of("ended"), "missed 1 10 10:00, succeeded 1 10 11:00");
  EXPECT_EQ(db.value(kDisagreements), "0");
}

TEST_F(Outage, CatchingUpIsBounded) {
  db.exec("CALL cron.pause()");
  add_job(db, "minutes", kEffect, enabled_on("* * * * *") + ", on_missed => 'run_all'");
  add_job(db, "seconds", kEffect, enabled_on("@every 1s"));
  stay_down_until(kDay + hours(24 * 20) + 9h + 30min + 10s);
  db.exec("CALL cron.resume()");
  EXPECT_EVENTUALLY(db,
                    "SELECT job_name, fires FROM cron.job_run WHERE status = 'missed' "
                    "AND fires > 1000 ORDER BY 1",
                    "minutes|27800\nseconds|1000000");
  EXPECT_EVENTUALLY(db, "SELECT (" + effects_of("minutes") + ") >= 1000", "t");
  EXPECT_EQ(db.value("SELECT min(scheduled_at) FROM effects WHERE job_name = 'minutes'"),
            "2031-03-29 16:51:00+00");
}

TEST_F(Outage, LastRunCatchesUpOnce) {
  const std::string moved = enabled_on("0 * * * *") + ", last_run => '2031-03-10 06:00'";
  add_job(db, "once", kEffect, moved);
  add_job(db, "all", kEffect, moved + ", on_missed => 'run_all'");
  add_job(db, "new", kEffect, enabled_on("0 * * * *"));
  EXPECT_EVENTUALLY(db, fires_of("once"), "missed 2 10 07:00, succeeded 1 10 09:00");
  EXPECT_EVENTUALLY(db, effects_of("all"), "3");
  db.exec("CALL cron.disable_job('all')");
  db.exec("CALL cron.enable_job('all')");
  restart(Shutdown::kImmediate);
  settle();
  EXPECT_EQ(db.value("SELECT count(*) FROM cron.job_run WHERE job_name <> 'probe'"), "5");
}

TEST_F(Outage, AClockSteppedBackStallsNothingAndRepeatsNoFixedTime) {
  add_job(db, "interval", kEffect, enabled_on("@every 200ms"));
  add_job(db, "continuous", kEffect, enabled_on("* * * * * *"));
  add_job(db, "daily", kEffect, enabled_on("0 10 * * *"));
  set_clock(kDay + 10h + 5s);
  ASSERT_EVENTUALLY(db, effects_of("daily"), "1");
  set_clock(kDay + 9h);
  EXPECT_EVENTUALLY(db,
                    "SELECT count(DISTINCT job_name) FROM effects "
                    "WHERE scheduled_at < '2031-03-10 09:10'",
                    "2");
  set_clock(kDay + 10h + 10s);
  settle();
  EXPECT_EQ(db.value(fires_of("daily")), "succeeded 1 10 10:00");
}

TEST_F(Outage, AClockADayAheadAndBackLosesNoFire) {
  cluster.reload({{"cron.worker_idle_timeout", "0"}});
  add_job(db, "daily", kEffect, enabled_on("0 10 * * *"));
  add_job(db, "afternoon", kEffect, enabled_on("0 15 * * *") + ", on_missed => 'skip'");
  set_clock(kDay + 24h + 11h);
  ASSERT_EVENTUALLY(db, fires_of("daily"), "missed 1 10 10:00, succeeded 1 11 10:00");
  ASSERT_EVENTUALLY(db, kWorkers, "0");
  set_clock(kDay + 9h + 59min + 57s);
  EXPECT_EVENTUALLY(db, "SELECT count(*) FROM effects WHERE scheduled_at = '2031-03-10 10:00'",
                    "1");
  set_clock(kDay + 15h);
  EXPECT_EVENTUALLY(db, effects_of("afternoon"), "1");
  set_clock(kDay + 24h + 10h + 5s);
  settle();
  EXPECT_EQ(db.value("SELECT count(*) FROM cron.job_run WHERE job_name = 'daily'"), "3");
}

TEST_F(Outage, AClockSetBackWhileTheServerIsDownStallsNothing) {
  add_job(db, "interval", kEffect, enabled_on("@every 200ms"));
  add_job(db, "retried", "SELECT 1 / (attempt - 1) FROM cron.current_run()",
          "max_retries => 1, retry_delay => '2s'");
  start_job(db, "retried");
  ASSERT_TRUE(keeps_running(db, "interval"));
  stay_down_until(kDay - 24h);
  EXPECT_TRUE(keeps_running(db, "interval"));
  EXPECT_EVENTUALLY(db, statuses_of("retried"), "failed succeeded");
}

TEST_F(Outage, ARunThatWaitsForAWorkerIsLateAndNotMissed) {
  cluster.reload({{"cron.max_running_jobs", "1"}});
  add_job(db, "hog", kGate);
  close_gate(db);
  start_job(db, "hog");
  ASSERT_EVENTUALLY(db, kAtGate, "1");
  add_job(db, "late", kEffect, enabled_on("0 10 * * *") + ", on_missed => 'skip'");
  set_clock(kDay + 10h);
  ASSERT_EVENTUALLY(db, statuses_of("late"), "queued");
  set_clock(kDay + 11h);
  open_gate(db);
  EXPECT_EVENTUALLY(db, fires_of("late"), "succeeded 1 10 10:00");
}

}  // namespace
}  // namespace cron::test
