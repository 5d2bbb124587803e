// How long after its time a run starts.

#include <thread>

#include "bench/options.hpp"
#include "bench/report.hpp"
#include "bench/scenarios.hpp"

namespace cron::bench {
namespace {

const std::string kCountSink = "SELECT count(*) FROM sink";

Samples column(Connection& db, const std::string& sql) {
  Samples samples;
  for (const test::Row& row : db.rows(sql)) samples.push_back(std::stod(row.at(0)));
  return samples;
}

// Of every insert but the first, which pays for caches that later runs find warm.
Samples lateness_since(Server& server, const std::string& unit) {
  return column(server.db, "SELECT extract(epoch FROM at - date_trunc('" + unit +
                               "', at)) * 1000 FROM sink ORDER BY at OFFSET 1");
}

// The stop in the middle of each minute lets idle workers leave, as they would in real time.
Samples minutely_lateness(Product product, std::int64_t other_jobs) {
  Server server(product);
  create_jobs(server.db, {.schedule = "* * * * *", .api = server.own_api(), .prefix = "lone"});
  create_jobs(server.db, {.count = other_jobs, .api = server.own_api()});
  // The restart must write out the new jobs' state. Each step of the clock would otherwise hurry a
  // checkpoint along, just before the fire.
  server.wait_until_idle();
  server.restart_at(std::chrono::floor<std::chrono::minutes>(server.now()) + 30s);
  server.db.exec("TRUNCATE sink");
  for (int run = 1; run <= 3 * repeats() + 1; ++run) {
    const Instant due = std::chrono::ceil<std::chrono::minutes>(server.now());
    server.step_to(std::max(server.now(), due - 30s));
    server.wait_until_idle();
    // A varying lead keeps the steps out of phase with pg_cron's one-second naps.
    const auto lead = 1500ms + run % 8 * 70ms;
    server.step_to(due - lead);
    std::this_thread::sleep_for(lead + 300ms);
    wait_for_count(server.db, kCountSink, run);
  }
  return lateness_since(server, "minute");
}

Samples secondly_lateness() {
  Server server(Product::kPgCronCpp);
  create_jobs(server.db, {.schedule = "* * * * * *", .api = Api::kCreateJob});
  const int runs = 3 * repeats() + 1;
  std::this_thread::sleep_for(runs * 1s);
  wait_for_count(server.db, kCountSink, runs);
  return lateness_since(server, "second");
}

// From just before the commit, so its flush counts.
double request_once(Server& server) {
  const std::int64_t before = server.db.number(kCountSink);
  server.db.exec(R"(BEGIN; CALL cron.run_job('job1');
                    SELECT set_config('bench.sent', clock_timestamp()::text, false); COMMIT)");
  std::this_thread::sleep_for(50ms);
  wait_for_count(server.db, kCountSink, before + 1);
  return real(server.db, R"(SELECT extract(epoch FROM max(at) -
                                     current_setting('bench.sent')::timestamptz) * 1000 FROM sink)");
}

double percentile(Connection& db, double fraction, Instant from, Instant until) {
  return real(db, "SELECT percentile_cont(" + std::to_string(fraction) +
                      ") WITHIN GROUP (ORDER BY extract(epoch FROM started_at - scheduled_at))"
                      " * 1000 FROM cron.job_run WHERE scheduled_at >= " +
                      timestamp(from) + " AND scheduled_at < " + timestamp(until));
}

}  // namespace

void lateness() {
  print_heading("Lateness of a lone job that runs every minute");
  const Samples ours = minutely_lateness(Product::kPgCronCpp, 0);
  print("pg_cron_cpp", ours, "ms");
  const Samples theirs = minutely_lateness(peer(), 0);
  print(name_of(peer()), theirs, "ms");
  judge_ratio("against pg_cron", ours, theirs, {Bound::kAtMost, 1.0 / 3});
  print("pg_cron_cpp, a job that runs every second", secondly_lateness(), "ms");

  const std::int64_t others = scaled(100'000);
  print_heading("The same beside " + count_of(others, "other jobs"));
  const Samples crowded = minutely_lateness(Product::kPgCronCpp, others);
  print("pg_cron_cpp", crowded, "ms");
  print(name_of(peer()), minutely_lateness(peer(), others), "ms");
  judge_ratio("against pg_cron_cpp with none", crowded, ours, {Bound::kAtMost, 1});
}

void request_latency() {
  print_heading("From the COMMIT of run_job to the action's start");
  Server server(Product::kPgCronCpp);
  create_jobs(server.db, {.schedule = "", .api = Api::kCreateJob});
  request_once(server);
  Samples warm(15 * repeats());
  for (double& sample : warm) sample = request_once(server);
  print("warm", warm, "ms");
  judge("  median", median(warm), "ms", {Bound::kAtMost, 2});

  // Only to shorten the wait for a cold start.
  server.cluster.reload({{"cron.worker_idle_timeout", "1s"}});
  Samples cold(3 * repeats());
  for (double& sample : cold) {
    server.wait_until_idle();
    sample = request_once(server);
  }
  print("cold: no scheduler, no executor", cold, "ms");
  judge("  median", median(cold), "ms", {Bound::kAtMost, 15});
}

void steady_load() {
  const std::int64_t count = scaled(2000);
  const std::chrono::seconds length(scaled(300));
  print_heading(count_of(count, "jobs every second for ") + count_of(length.count(), "seconds"));
  Server server(Product::kPgCronCpp);
  create_jobs(server.db, {.count = count, .schedule = "* * * * * *", .api = Api::kCreateJob});
  // The first whole second after the commit.
  const Instant start = std::chrono::ceil<std::chrono::seconds>(server.now());
  const Instant end = start + length;
  std::this_thread::sleep_for(length + 2s);
  server.db.exec("CALL cron.pause()");

  const std::int64_t succeeded = server.db.number(
      "SELECT count(*) FROM cron.job_run WHERE status = 'succeeded'"
      " AND scheduled_at >= " +
      timestamp(start) + " AND scheduled_at < " + timestamp(end));
  judge("fires missed, skipped or failed", static_cast<double>(count * length.count() - succeeded),
        "", {Bound::kAtMost, 0});
  print("lateness, median", {percentile(server.db, 0.5, start, end)}, "ms");
  judge("lateness, 99th percentile", percentile(server.db, 0.99, start, end), "ms",
        {Bound::kAtMost, 250});
  judge_ratio("median lateness, last fifth against first",
              {percentile(server.db, 0.5, end - length / 5, end)},
              {percentile(server.db, 0.5, start, start + length / 5)}, {Bound::kAtMost, 1});
}

}  // namespace cron::bench
