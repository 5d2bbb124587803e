// Every public function and view, on few jobs and on many.

#include "bench/options.hpp"
#include "bench/probe.hpp"
#include "bench/scenarios.hpp"

namespace cron::bench {
namespace {

// In this order they can be repeated: each round makes the jobs that it changes and drops.
const std::vector<Probe> kOneJob{
    {"create_job", "CALL cron.create_job('a', 'SELECT 1', repeat_interval => '@yearly')"},
    {"update_job", "CALL cron.update_job('a', repeat_interval => '@monthly')"},
    {"enable_job", "CALL cron.enable_job('a')"},
    {"disable_job", "CALL cron.disable_job('a')"},
    {"add_dependency", "CALL cron.add_dependency('a', 'job1')"},
    {"drop_dependency", "CALL cron.drop_dependency('a', 'job1')"},
    {"run_job, waiting", "CALL cron.run_job('a', wait => true)"},
    {"stop_job", "CALL cron.stop_job('a')"},
    {"get_job_state", "SELECT cron.get_job_state('a')"},
    {"job_status of one job", "SELECT * FROM cron.job_status WHERE job_name = 'a'"},
    {"job_definition of one job", "SELECT * FROM cron.job_definition WHERE job_name = 'a'"},
    {"drop_job", "CALL cron.drop_job('a')"},
    {"schedule", "SELECT cron.schedule('b', '0 13 * * *', 'SELECT 1')"},
    {"alter_job",
     "SELECT cron.alter_job(jobid, active => false) FROM cron.job WHERE jobname = 'b'"},
    {"UPDATE cron.job", "UPDATE cron.job SET active = true WHERE jobname = 'b'"},
    {"unschedule", "SELECT cron.unschedule('b')"},
    {"set_calendar", "CALL cron.set_calendar('holidays', '{2040-12-25}')"},
    {"drop_calendar", "CALL cron.drop_calendar('holidays')"},
    {"pause", "CALL cron.pause()"},
    {"resume", "CALL cron.resume()"},
    {"health", "SELECT * FROM cron.health()"}};

const std::vector<Probe> kAllJobs{
    {"list_jobs", read_all("cron.list_jobs()")},
    {"job_definition", read_all("cron.job_definition")},
    {"job_status", read_all("cron.job_status")},
    {"job", read_all("cron.job")},
    {"forecast of a day", read_all("cron.forecast(now(), now() + '1 day')")},
    {"metrics", read_all("cron.metrics()")}};

std::vector<Probe> schedule_probes(std::int64_t count) {
  const std::string n = std::to_string(count);
  const std::string schedule = "'*/5 9-17 * * MON-FRI'";
  const auto each = [&](const std::string& call) {
    return "SELECT count(cron." + call + ") FROM generate_series(1, " + n +
           ") n, LATERAL (SELECT now() + n * interval '1 hour') t(at)";
  };
  return {{"next_run", each("next_run(" + schedule + ", at)")},
          {"previous_run", each("previous_run(" + schedule + ", at)")},
          {"matches", each("matches(" + schedule + ", at)")},
          {"is_overdue", each("is_overdue(" + schedule + ", now(), at)")},
          {"describe", each("describe(n % 60 || ' 9-17 * * MON-FRI')")},
          {"next_runs", read_all("cron.next_runs(" + schedule + ", " + n + ")")},
          {"runs_between", read_all("cron.runs_between('* * * * *', now(), now() + " + n +
                                    " * interval '1 minute')")}};
}

// Step n follows the step that the expression names.
Samples flow_times(std::int64_t steps, const std::string& parent) {
  Server server(Product::kPgCronCpp);
  create_jobs(server.db, {.count = steps, .schedule = "", .api = Api::kCreateJob});
  time_probes(
      server.db,
      {{"adding the dependencies", "DO $$ BEGIN FOR n IN 2.." + std::to_string(steps) +
                                       " LOOP CALL cron.add_dependency('job' || n, 'job' || " +
                                       parent + "); END LOOP; END $$"}},
      1);
  Samples samples(repeats());
  for (double& sample : samples) {
    server.db.exec("TRUNCATE sink");
    server.db.exec("CALL cron.run_job('job1')");
    wait_for_count(server.db, "SELECT count(*) FROM sink", steps);
    sample = real(server.db, "SELECT extract(epoch FROM max(at) - min(at)) * 1000 FROM sink");
  }
  return samples;
}

}  // namespace

void calls() {
  Server server(Product::kPgCronCpp);
  std::int64_t jobs = 0;
  const auto grow_to = [&](std::int64_t count) {
    create_jobs(server.db,
                {.count = count - jobs,
                 .prefix = jobs == 0 ? "job" : "after " + std::to_string(jobs) + " job"});
    jobs = count;
    settle(server);
    print_heading("Calls among " + count_of(count, "jobs"));
    time_probes(server.db, kOneJob, repeats());
  };
  for (const std::int64_t count : {scaled(1000), scaled(100'000)}) {
    grow_to(count);
    time_probes(server.db, kAllJobs, repeats());
    print_heading("Schedule functions, " + count_of(count, "results each"));
    time_probes(server.db, schedule_probes(count), repeats());
  }
  grow_to(scaled(1'000'000));
}

void long_flow() {
  const std::int64_t steps = scaled(1000);
  print_heading("A flow of " + count_of(steps, "steps in a chain"));
  print("first step to last", flow_times(steps, "(n - 1)"), "ms");
  print_heading("A flow of " + count_of(steps, "steps that follow one root"));
  print("first step to last", flow_times(steps, "1"), "ms");
}

}  // namespace cron::bench
