// Reading and pruning a long history.

#include <thread>

#include "bench/options.hpp"
#include "bench/probe.hpp"
#include "bench/scenarios.hpp"

namespace cron::bench {
namespace {

constexpr std::int64_t kKeptPerJob = 16;

// Real runs would take too long, so these go straight into the table, spread over the ten days
// that end two days ago. The scheduler takes that for a restore, until the session ends.
void add_history(Server& server, std::int64_t runs_per_job) {
  server.wait_until_idle();
  server.db.exec(R"(
      INSERT INTO cron.store_history (run_id, flow_id, job_id, owner, job_name, fires, attempt, pid,
                                      scheduled_at, started_at, finished_at,
                                      status, triggered_by, message)
      SELECT run_id, run_id, job_id, owner, job_name, 1, 1, 1, at, at, at + '1 ms',
             'succeeded', 'schedule', 'INSERT 0 1'
      FROM (SELECT nextval('cron.runid_seq') AS run_id, job_id, owner, job_name,
                   now() - interval '12 days' + interval '10 days' * n / $1::int AS at
            FROM generate_series(1, $1::int) n,
                 LATERAL (SELECT * FROM cron.store_job WHERE n > 0 OFFSET 0) job) run)",
                 {runs_per_job});
  server.db.exec("UPDATE cron.store_state SET history_rows = $1, runs = $1", {runs_per_job});
  server.db.reconnect();
  settle(server);
}

void read_history(std::int64_t jobs) {
  constexpr std::int64_t kRunsPerJob = 10;
  print_heading(count_of(jobs, "jobs with ") + count_of(jobs * kRunsPerJob, "runs in history"));
  Server server(Product::kPgCronCpp);
  create_jobs(server.db, {.count = jobs});
  add_history(server, kRunsPerJob);
  time_probes(
      server.db,
      {{"job_status of one job", "SELECT * FROM cron.job_status WHERE job_name = 'job7'", 5},
       {"last runs of one job",
        "SELECT * FROM cron.job_run WHERE job_name = 'job7' ORDER BY run_id DESC LIMIT 10", 5},
       {"the same in job_run_details",
        "SELECT * FROM cron.job_run_details WHERE jobid = 7 ORDER BY runid DESC LIMIT 10"},
       {"the last 20 runs of all", "SELECT * FROM cron.job_run ORDER BY run_id DESC LIMIT 20"},
       {"wait_for_run of a finished run", "SELECT cron.wait_for_run(7)"},
       {"job_status", read_all("cron.job_status"), 1000},
       {"job_run", read_all("cron.job_run")},
       {"job_run_details", read_all("cron.job_run_details")},
       {"metrics", read_all("cron.metrics()")},
       {"timeline of three days", read_all("cron.timeline(now() - interval '3 days')")}},
      repeats());
}

void prune_history(std::int64_t jobs, std::int64_t runs_per_job) {
  const std::int64_t rows = jobs * runs_per_job;
  print_heading("Pruning " + count_of(rows, "runs"));
  Server server(Product::kPgCronCpp);
  create_jobs(server.db, {.count = jobs});
  add_history(server, runs_per_job);
  create_jobs(server.db, {.schedule = "* * * * * *", .api = Api::kCreateJob, .prefix = "lone"});
  std::this_thread::sleep_for(1s);

  const std::int64_t excess = rows - jobs * kKeptPerJob;
  const double elapsed = milliseconds_of([&] {
    server.cluster.reload({{"cron.history_retention", "1d"}});
    wait_for_count(server.db,
                   "SELECT sum(runs - history_rows) FROM cron.store_state WHERE runs = " +
                       std::to_string(runs_per_job),
                   excess);
  });
  const std::int64_t left =
      server.db.number("SELECT count(*) FROM cron.job_run WHERE job_name <> 'lone1'");
  if (left != rows - excess) throw std::runtime_error(count_of(left, "runs are left"));
  print("time", {elapsed / 1000}, "s");
  print("rate", {excess / elapsed * 1000}, "rows/s");
  print("worst lateness of an every-second job meanwhile",
        {real(server.db, R"(SELECT extract(epoch FROM max(started_at - scheduled_at)) * 1000
                            FROM cron.job_run WHERE job_name = 'lone1')")},
        "ms");
}

}  // namespace

void history() {
  read_history(scaled(1000));
  read_history(scaled(100'000));
  prune_history(scaled(1000), 10'000);
}

}  // namespace cron::bench
