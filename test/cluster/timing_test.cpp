// When jobs fire: each form of schedule, and the options that move a fire.

#include "cluster/job_fixture.hpp"

namespace cron::test {
namespace {

using Timing = JobTest;

TEST_F(Timing, JitterDelaysScheduledRunsOnly) {
  for (int i = 0; i < 30; ++i) {
    define_hourly("job " + std::to_string(i), "SELECT 1", "jitter => '30 min'");
  }
  EXPECT_EQ(run("job 0"), "succeeded");
  const std::string done =
      "FROM cron.job_run WHERE triggered_by = 'schedule' AND status = 'succeeded'";
  advance(75min);
  EXPECT_EVENTUALLY(alice, "SELECT count(*) > 5 " + done, "t");
  EXPECT_STAYS(alice, "SELECT count(*) < 25 " + done, "t", 300ms);
  advance(15min);
  EXPECT_EVENTUALLY(alice, "SELECT count(*) " + done, "30");
  EXPECT_EQ(alice.value(R"(SELECT DISTINCT scheduled_at - start_date FROM cron.job_run
                JOIN cron.job_definition USING (job_id) WHERE triggered_by = 'schedule')"),
            "01:00:00");
}

TEST_F(Timing, DelayCountsFromTheEndOfAScheduledRun) {
  define("job", "SELECT gate()", "repeat_interval => '@delay 1h', enabled => true");
  advance(1h);
  await_at_gate();
  advance(5h);
  open_gate();
  await_quiet();
  advance(30min);
  run("job");
  advance(30min);
  ASSERT_EVENTUALLY(alice, history("job", "triggered_by, status"),
                    "schedule succeeded, manual succeeded, schedule succeeded");
  EXPECT_EQ(alice.value("SELECT max(scheduled_at) - min(finished_at) FROM cron.job_run"),
            "01:00:00");
}

TEST_F(Timing, NothingFiresForThePastExceptARecentSingleTimeOrAfterLastRun) {
  const std::string on = "enabled => true, auto_drop => false, ";
  define_hourly("old start", "SELECT 1",
                "start_date => now() - interval '330 min', on_missed => 'run_all'");
  define_hourly("late start", "SELECT 1", "start_date => now() + interval '1 day'");
  define_hourly("resumed", "SELECT 1", "on_missed => 'run_all'");
  alice.exec("CALL cron.disable_job('resumed')");
  advance(10min);
  define("just now", "SELECT 1", on + "repeat_interval => '@at ' || now() - interval '10s'");
  define("tolerant", "SELECT 1",
         on + "repeat_interval => '@at ' || now() - interval '1h', missed_tolerance => '2h'");
  define_hourly("moved", "SELECT 1",
                "last_run => now() - interval '150 min', on_missed => 'run_all'");
  const std::string counts = "SELECT job_name, count(*) FROM cron.job_run GROUP BY 1 ORDER BY 1";
  EXPECT_EVENTUALLY(alice, counts, "just now|1\nmoved|2\ntolerant|1");

  alice.exec("CALL cron.drop_job('old start'); CALL cron.drop_job('moved')");
  advance(3h);
  alice.exec("CALL cron.enable_job('resumed')");
  advance(0s);
  EXPECT_EQ(alice.value(counts), "just now|1\nmoved|2\ntolerant|1");
}

TEST_F(Timing, NothingFiresForThePastOfAJobMadeDuringASchedulersRound) {
  cluster.reload({{"cron.worker_idle_timeout", "1h"}});
  advance(0s);
  // A round reads the clock, and then looks for the extension.
  db.exec("BEGIN; LOCK pg_extension; SELECT pg_reload_conf()");
  await("SELECT count(*) > 0 FROM pg_locks WHERE NOT granted", "t");
  cluster.step_clock(10min);
  db.exec(R"(CALL cron.create_job('job', 'SELECT 1', clock_timestamp() - interval '1s', '@every 1h',
                                  enabled => true);
             COMMIT)");
  advance(0s);
  EXPECT_EQ(db.value(history("job")), "");
}

TEST_F(Timing, OnlyAChangeOfTimingMovesTheNextFire) {
  for (const char* job : {"commented", "rescheduled", "replaced"}) define_hourly(job, "SELECT 1");
  advance(40min);
  alice.exec(R"(CALL cron.update_job('commented', 'SELECT 2', comments => 'new', timeout => '1h');
                CALL cron.enable_job('commented');
                CALL cron.update_job('rescheduled', repeat_interval => '@every 90m'))");
  define_hourly("replaced", "SELECT 1");
  for (const auto step : {20min, 30min, 10min}) {
    advance(step);
    await_quiet();
  }
  EXPECT_EQ(alice.value("SELECT job_name FROM cron.job_run ORDER BY scheduled_at"),
            "commented\nrescheduled\nreplaced");
}

// The clock starts at midnight UTC on Friday, 25 March 2050. Berlin's goes forward that Sunday.
class Forms : public JobTest {
 protected:
  Forms() {
    using std::chrono::March;
    cluster.set_clock(std::chrono::sys_days(2050y / March / 25) + 1s);
    alice.exec("SET timezone = 'UTC'");
  }

  void define_scheduled(const std::string& schedule, const std::string& options = {}) {
    define(schedule, "SELECT 1",
           "enabled => true, on_missed => 'run_all', repeat_interval => " +
               alice.literal(schedule) + options);
  }

  std::string fires(const std::string& schedule) {
    await_quiet();
    return alice.value(history(schedule, "to_char(scheduled_at, 'DD HH24:MI')"));
  }
};

TEST_F(Forms, EachFiresWhenItSays) {
  alice.exec("CALL cron.set_calendar('holidays', '{2050-03-28}')");
  const std::map<std::string, std::string> cases{
      {" 30  9 * * sat-Sun\r\n", "26 09:30, 27 09:30"},
      {"0 15 12 L * ?", "31 12:15"},
      {"0 0 6 ? * 2#4 2050", "28 06:00"},
      {"@weekly", "27 00:00"},
      {"CRON_TZ=Europe/Berlin 30 2 26-28 * *", "26 01:30, 27 01:00, 28 00:30"},
      {"freq=daily;interval=3;byhour=8;byminute=0", "25 08:00, 28 08:00, 31 08:00"},
      {"FREQ=DAILY;INTERVAL=2,BYDAY=MON,TUE,WED,THU,FRI;BYHOUR=18;BYMINUTE=0",
       "25 18:00, 28 18:00, 30 18:00"},
      {"DTSTART:20500301T070000Z\r\nRRULE:FREQ=WEEKLY;BYDAY=TU,TH\r\nEXDATE:20500331T070000Z\r\n",
       "29 07:00"},
      {"@every 60h", "27 12:00, 30 00:00"},
      {"3 days", "28 00:00, 31 00:00"},
      {"@aligned 1w", "31 00:00"},
      {"@at 2050-03-29 09:00+02", "29 07:00"},
      {"0 1 26 * * | @at 2050-03-26 01:00 | 0 2 * * WED", "26 01:00, 30 02:00"},
      {"0 9 * * MON,TUE EXCEPT holidays", "29 09:00"},
      {"FREQ=WEEKLY;BYDAY=MO,TU;BYSETPOS=1;BYHOUR=5;EXCLUDE=holidays", "29 05:00"},
      {"0 9 * * * EXCEPT * * * * MON-FRI", "26 09:00, 27 09:00"}};
  for (const auto& [schedule, expected] : cases) define_scheduled(schedule);
  define_scheduled("0 9 29 * *", ", time_zone => 'Asia/Tokyo'");
  alice.exec("SET timezone = 'America/New_York'");
  define_scheduled("0 9 30 * *");
  alice.exec("SET timezone = 'UTC'");
  define_scheduled("@reboot");
  for (int day = 0; day < 7; ++day) advance(23h + 55min);

  for (const auto& [schedule, expected] : cases) EXPECT_EQ(fires(schedule), expected) << schedule;
  EXPECT_EQ(fires("0 9 29 * *"), "29 00:00");
  EXPECT_EQ(fires("0 9 30 * *"), "30 13:00");
  EXPECT_EQ(fires("@reboot"), "");
  restart();
  EXPECT_EVENTUALLY(db, history("@reboot", "triggered_by, status"), "startup succeeded");
}

TEST_F(Forms, ShortOnesKeepToTheRealClockWithoutDrift) {
  const std::map<std::string, std::string> steps{
      {"@every 100ms", "00:00:00.1"}, {"1 seconds", "00:00:01"}, {"* * * * * *", "00:00:01"}};
  for (const auto& [schedule, step] : steps) define_scheduled(schedule, ", max_runs => 3");
  await("SELECT count(*) FROM cron.list_jobs()", "0");
  for (const auto& [schedule, step] : steps) {
    EXPECT_EQ(alice.value(R"(SELECT count(*), (max(scheduled_at) - min(scheduled_at)) / 2,
                                    bool_and(started_at >= scheduled_at)
                             FROM cron.job_run WHERE job_name = $1)",
                          {schedule}),
              "3|" + step + "|t");
  }
}

TEST_F(Forms, FollowAChangedCalendarAtOnce) {
  const std::string schedule = "0 12 * * * EXCEPT days_off";
  alice.exec("CALL cron.set_calendar('days_off', '{2050-03-25, 2050-03-26, 2050-03-27}')");
  define_scheduled(schedule);
  advance(24h);
  // The 25th is past, the 26th is freed, and the next fire but one is taken away.
  alice.exec("CALL cron.set_calendar('days_off', '{2050-03-28}')");
  alice.exec("BEGIN; CALL cron.set_calendar('days_off', '{2050-03-26}'); ROLLBACK");
  advance(24h);
  alice.exec("CALL cron.set_calendar('days_off', '{2050-03-27, 2050-03-28}')");
  advance(72h);
  EXPECT_EQ(fires(schedule), "26 12:00, 29 12:00");
}

}  // namespace
}  // namespace cron::test
