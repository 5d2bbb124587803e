// What jobs cost when they are not running: making them, and keeping them.

#include <list>
#include <map>
#include <thread>

#include "bench/options.hpp"
#include "bench/report.hpp"
#include "bench/scenarios.hpp"

namespace cron::bench {
namespace {

struct Usage {
  std::map<std::string, double> cpu_ms;  // by process
  double private_mb = 0;
};

Usage usage_of(Server& server) {
  Usage usage;
  const auto processes =
      server.db.rows("SELECT pid FROM pg_stat_activity WHERE backend_type LIKE 'pg\\_cron%'");
  if (processes.empty()) throw std::runtime_error("the launcher is not running");
  for (const test::Row& row : processes) {
    const std::string directory = "/proc/" + row[0];
    usage.cpu_ms[row[0]] = std::stod(test::read_file(directory + "/schedstat")) / 1e6;
    const std::string status = test::read_file(directory + "/status");
    usage.private_mb += std::stod(status.substr(status.find("RssAnon:") + 8)) / 1024;
  }
  return usage;
}

struct Resting {
  Resting(Product product, std::int64_t count) : server(product), jobs(count) {
    create_jobs(server.db, {.count = count});
    server.restart_at(server.now());
  }

  Server server;
  std::int64_t jobs;
  Usage before;
};

void report(Resting& resting, std::chrono::seconds period) {
  const Usage after = usage_of(resting.server);
  double cpu_ms = 0;
  for (const auto& [pid, total] : after.cpu_ms) cpu_ms += total - resting.before.cpu_ms[pid];
  cpu_ms *= 30.0s / period;
  const std::string label =
      name_of(resting.server.product()) + ", " + count_of(resting.jobs, "jobs");
  if (resting.server.product() == Product::kPgCronCpp) {
    judge(label + ": CPU", cpu_ms, "ms/30 s", {Bound::kAtMost, 5});
    judge(label + ": memory", after.private_mb, "MB", {Bound::kAtMost, 10});
  } else {
    print(label + ": CPU", {cpu_ms}, "ms/30 s");
    print(label + ": memory", {after.private_mb}, "MB");
  }
}

Samples creation_times(Product product, const Jobs& jobs) {
  Samples samples(repeats());
  for (double& sample : samples) {
    Server server(product);
    sample = milliseconds_of([&] { create_jobs(server.db, jobs); });
  }
  return samples;
}

}  // namespace

// The servers rest side by side, for a whole minute so that work done once a minute counts.
void at_rest() {
  const Product other = peer();
  print_heading("At rest: the scheduler's processes, and their private memory");
  std::list<Resting> all;
  all.emplace_back(other, scaled(100'000));
  all.emplace_back(Product::kPgCronCpp, scaled(1'000'000));
  all.emplace_back(Product::kPgCronCpp, scaled(100'000));
  std::this_thread::sleep_for(2s);  // for the work of starting up, which pg_cron does not announce
  for (Resting& each : all) each.server.wait_until_idle();
  for (Resting& each : all) each.before = usage_of(each.server);
  const std::chrono::seconds period(scaled(60, 3));
  std::this_thread::sleep_for(period);
  for (Resting& each : all) report(each, period);
}

void creation() {
  const Jobs jobs{.count = scaled(100'000)};
  print_heading("Creating " + count_of(jobs.count, "jobs in one statement with cron.schedule"));
  const Samples ours = creation_times(Product::kPgCronCpp, jobs);
  print("pg_cron_cpp", ours, "ms");
  const Samples theirs = creation_times(Product::kPgCronConnections, jobs);
  print("pg_cron", theirs, "ms");
  judge_ratio("against pg_cron", ours, theirs, {Bound::kAtMost, 0.5});
  print("pg_cron_cpp, with create_job in a loop",
        creation_times(Product::kPgCronCpp, {.count = jobs.count, .api = Api::kCreateJob}), "ms");
}

}  // namespace cron::bench
