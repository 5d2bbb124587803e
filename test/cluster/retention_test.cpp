// What keeps tables small and damage local: retention, limits and corrupt rows.

#include "cluster/fault_fixture.hpp"

namespace cron::test {
namespace {

const std::string kRowsByJob = "SELECT job_name, count(*) FROM cron.job_run GROUP BY 1 ORDER BY 1";

class Bounds : public FaultTest {
 protected:
  Bounds() : FaultTest({.shim = true}) {}

  void run_times(const std::string& job, int times, const std::string& arguments = "NULL") {
    db.exec("SELECT cron.start_job($1, arguments => " + arguments + ") FROM generate_series(1, $2)",
            {job, times});
    ASSERT_EVENTUALLY(db, kUnfinished, "0");
  }

  void pass_days(int days) {
    cluster.step_clock(std::chrono::days(days));
    cluster.reload();
  }
};

TEST_F(Bounds, OldRunsGoButEachJobKeepsSixteen) {
  cluster.reload({{"cron.worker_idle_timeout", "100ms"}});
  for (const char* job : {"big", "dropped", "young"}) {
    add_job(db, job, "SELECT 1", "on_overlap => 'allow'");
  }
  run_times("big", 4500);
  run_times("dropped", 20);
  db.exec("CALL cron.drop_job('dropped')");
  pass_days(20);
  run_times("young", 40);
  EXPECT_EQ(db.value(kRowsByJob), "big|4500\ndropped|20\nyoung|40");
  ASSERT_EVENTUALLY(db, kWorkers, "0");
  pass_days(12);
  EXPECT_EVENTUALLY(db, kRowsByJob, "big|16\nyoung|40");
  EXPECT_EQ(db.value("SELECT min(run_id) FROM cron.job_run"), "4485");
  cluster.reload({{"cron.history_retention", "0"}});
  pass_days(400);
  run_times("young", 1);
  EXPECT_EQ(db.value(kRowsByJob), "big|16\nyoung|41");
  cluster.reload({{"cron.history_retention", "1d"}});
  EXPECT_EVENTUALLY(db, kRowsByJob, "big|16\nyoung|16");
}

TEST_F(Bounds, MaxRunsPrunesSuccessesFirstAndLogRunOffKeepsSixteen) {
  const std::string by_status = "SELECT status, count(*) FROM cron.job_run GROUP BY 1 ORDER BY 1";
  cluster.reload({{"cron.history_max_runs", "50"}});
  add_job(db, "job", "SELECT 1 / arguments::int FROM cron.current_run()");
  run_times("job", 10, "'0'");
  run_times("job", 200, "'1'");
  EXPECT_EVENTUALLY(db, by_status, "failed|10\nsucceeded|40");
  run_times("job", 100, "'0'");
  EXPECT_EVENTUALLY(db, by_status, "failed|50");
  cluster.reload({{"cron.log_run", "off"}});
  EXPECT_EVENTUALLY(db, by_status, "failed|16");
  run_times("job", 6, "'1'");
  EXPECT_EVENTUALLY(db, by_status, "failed|10\nsucceeded|6");
}

TEST_F(Bounds, PruningNeverLetsARunRepeat) {
  cluster.reload({{"cron.history_max_runs", "1"}});
  add_job(db, "job", kEffect + "SELECT pg_sleep(0.002)", "on_overlap => 'allow'");
  db.exec("SELECT cron.start_job('job') FROM generate_series(1, 1000)");
  ASSERT_EVENTUALLY(db, "SELECT count(*) > 300 FROM effects", "t");
  restart(Shutdown::kImmediate);
  ASSERT_EVENTUALLY(db, kUnfinished, "0");
  EXPECT_EQ(db.value("SELECT count(*), count(DISTINCT run_id) FROM effects"), "1000|1000");
}

TEST_F(Bounds, InputPastALimitIsRefusedAndOutputIsCut) {
  add_job(db, "job", "SELECT length(arguments #>> '{}') AS n FROM cron.current_run()");
  for (const char* call : {"create_job('big', 'SELECT 1' || repeat(' ', 16 << 20))",
                           "update_job('job', comments => repeat('x', (1 << 20) + 1))",
                           "update_job('job', arguments => to_jsonb(repeat('x', 1 << 20)))",
                           "run_job('job', arguments => to_jsonb(repeat('x', 1 << 20)))"}) {
    EXPECT_EQ(db.error(std::string("CALL cron.") + call).sqlstate, "54000") << call;
  }
  db.exec("CALL cron.create_job('big', 'SELECT 1 AS n' || repeat(' ', (16 << 20) - 13))");
  EXPECT_EQ(outcome_of_run(db, "big", "postgres"), R"(succeeded|NULL|{"n": 1})");
  db.exec("CALL cron.update_job('job', arguments => to_jsonb(repeat('x', 1000000)))");
  EXPECT_EQ(outcome_of_run(db, "job", "postgres"), R"(succeeded|NULL|{"n": 1000000})");

  add_job(db, "loud", "SELECT repeat('é', 100000)::int");
  EXPECT_EQ(outcome_of_run(db, "loud", "postgres"), "failed|22P02|NULL");
  EXPECT_LE(db.number("SELECT max(octet_length(message)) FROM cron.job_run"), 8192);

  db.exec("BEGIN; SELECT count(cron.start_job('job')) FROM generate_series(1, 100000)");
  EXPECT_EQ(db.error("CALL cron.run_job('job')").sqlstate, "54000");
}

TEST_F(Bounds, ACorruptJobIsDisabledAloneAndCanBeDropped) {
  const std::vector<std::string> damages{"on_missed = 'bogus'", "on_overlap = ''",
                                         "repeat_interval = 'whenever'", "time_zone = 'Mars/Base'"};
  add_job(db, "tick", kEffect, enabled_on("@every 100ms"));
  for (const std::string& damage : damages)
    add_job(db, damage, kEffect, enabled_on("@every 100ms"));
  for (const std::string& damage : damages) {
    db.exec("UPDATE cron.store_job SET " + damage + " WHERE job_name = $1", {damage});
  }
  EXPECT_EVENTUALLY(db, "SELECT job_name FROM cron.job_definition WHERE enabled", "tick");
  EXPECT_EQ(db.value("SELECT count(problem) FROM cron.store_job"), "4");
  EXPECT_TRUE(keeps_running(db, "tick"));
  restart(Shutdown::kImmediate);
  EXPECT_TRUE(keeps_running(db, "tick"));
  EXPECT_EQ(db.error("CREATE ROLE other; DROP OWNED BY other").message, "");
  for (const std::string& damage : damages) {
    EXPECT_EQ(db.error("CALL cron.drop_job($1)", {damage}).message, "") << damage;
  }
}

TEST_F(Bounds, AbsurdValuesInARowStopNoOtherJob) {
  const std::vector<std::string> damages{"start_date = 'infinity'",
                                         "start_date = '-infinity'",
                                         "start_date = NULL",
                                         "last_run = '-infinity', planned_at = now()",
                                         "planned_at = 'infinity'",
                                         "planned_at = '-infinity'",
                                         "jitter = '170000000 years'",
                                         "timeout = '-1s', max_retries = -1, max_runs = -1",
                                         "notify_channel = repeat('x', 100)",
                                         "notify_channel = ''",
                                         "job_action = ''",
                                         "database = 'absent'"};
  add_job(db, "tick", kEffect, enabled_on("@every 100ms"));
  for (const std::string& damage : damages) {
    SCOPED_TRACE(damage);
    add_job(db, "victim", "SELECT 1", enabled_on("@every 100ms") + ", auto_drop => false");
    db.exec("UPDATE cron.store_job SET " + damage + " WHERE job_name = 'victim'");
    ASSERT_TRUE(keeps_running(db, "tick"));
    ASSERT_TRUE(keeps_running(db, "tick"));
    db.exec("CALL cron.drop_job('victim', force => true)");
  }
  EXPECT_THAT(cluster.log(), testing::Not(testing::HasSubstr("scheduler: ERROR")));
}

}  // namespace
}  // namespace cron::test
