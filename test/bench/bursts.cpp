// Throughput: many jobs that are due at the same instant.

#include <map>

#include "bench/options.hpp"
#include "bench/report.hpp"
#include "bench/scenarios.hpp"

namespace cron::bench {
namespace {

constexpr auto kHeadStart = 3s;
const std::string kRate = "runs/s";

struct Burst {
  std::int64_t jobs = 0;
  std::vector<std::string> databases{"postgres"};  // which share the jobs equally
  bool beside_open_transaction = false;
  int repeats = bench::repeats();
};

// The server starts just before noon, so no worker or cache is warm. The time runs from noon to
// the last insert.
double rate_at(Server& server, const Burst& burst, Instant noon) {
  const auto share = burst.jobs / static_cast<std::int64_t>(burst.databases.size());
  for (const auto& database : burst.databases)
    server.cluster.connect(database).exec("TRUNCATE sink");
  server.restart_at(noon - kHeadStart);
  Connection bystander = server.cluster.connect();
  if (burst.beside_open_transaction) {
    bystander.exec("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT pg_current_xact_id()");
  }
  double seconds = 0;
  for (const auto& database : burst.databases) {
    Connection db = server.cluster.connect(database);
    wait_for_count(db, "SELECT count(*) FROM sink", share);
    if (db.value("SELECT count(*), min(at) >= " + timestamp(noon) + " FROM sink") !=
        std::to_string(share) + "|t") {
      throw std::runtime_error("a job ran early or twice");
    }
    seconds = std::max(seconds, real(db, "SELECT extract(epoch FROM max(at) - " + timestamp(noon) +
                                             ") FROM sink"));
  }
  return burst.jobs / seconds;
}

Samples rates(Server& server, const Burst& burst) {
  Samples samples;
  for (int i = 0; i < burst.repeats; ++i) {
    const Instant next_noon = std::chrono::ceil<std::chrono::days>(server.now() - 12h) + 12h;
    samples.push_back(rate_at(server, burst, next_noon));
  }
  return samples;
}

Samples rates(Product product, const Jobs& jobs, Burst burst = {}) {
  Server server(product);
  create_jobs(server.db, jobs);
  burst.jobs = jobs.count;
  return rates(server, burst);
}

Samples shown(const std::string& label, const Samples& samples) {
  print(label, samples, kRate);
  return samples;
}

const std::map<Product, Samples>& peer_modes() {
  static const auto kModes = [] {
    std::map<Product, Samples> modes;
    for (const Product mode : {Product::kPgCronConnections, Product::kPgCronWorkers}) {
      modes[mode] = rates(mode, {.count = scaled(1000)});
    }
    return modes;
  }();
  return kModes;
}

Samples spread_rates(std::int64_t count) {
  constexpr int kDatabases = 5;
  constexpr int kRoles = 10;
  Server server(Product::kPgCronCpp);
  Burst burst{.jobs = count / kRoles * kRoles, .databases = {}};
  for (int i = 0; i < kDatabases; ++i) {
    burst.databases.push_back("database" + std::to_string(i));
    server.db.exec("CREATE DATABASE " + burst.databases.back());
    Connection db = server.cluster.connect(burst.databases.back());
    Server::prepare(db, server.product());
  }
  for (int i = 0; i < kRoles; ++i) {
    const std::string role = "role" + std::to_string(i);
    server.db.exec("CREATE ROLE " + role + " LOGIN");
    Connection db = server.cluster.connect(burst.databases[i % kDatabases], role);
    create_jobs(db, {.count = count / kRoles, .api = Api::kCreateJob});
  }
  return rates(server, burst);
}

// What a client gets for the least that a scheduler must do.
Samples pgbench_rates() {
  Server server(Product::kPgCronCpp);
  server.db.exec("CREATE TABLE history (id bigserial PRIMARY KEY, status text, at timestamptz)");
  const std::string script =
      kInsert + "\\; INSERT INTO history (status, at) VALUES ('succeeded', now());\nDISCARD ALL;\n";
  Samples samples;
  for (int i = 0; i < repeats(); ++i) {
    const std::string output = test::checked(server.cluster.run(
        {"pgbench", "-n", "-c4", "-t" + std::to_string(scaled(2500)), "-f-"}, script));
    samples.push_back(std::stod(output.substr(output.find("tps = ") + 6)));
  }
  return samples;
}

void variations(const Jobs& jobs, const Samples& plain) {
  const auto compare = [&](const std::string& label, const Samples& samples, double least) {
    judge_ratio("  against the plain burst", shown(label, samples), plain,
                {Bound::kAtLeast, least});
  };
  const Product ours = Product::kPgCronCpp;
  const Jobs many{.count = 10 * jobs.count, .api = jobs.api};
  compare(count_of(many.count, "jobs"), rates(ours, many), 1);
  compare("made by cron.schedule", rates(ours, {.count = jobs.count}), 0.5);
  compare("over 10 roles and 5 databases", spread_rates(jobs.count), 0.5);
  shown("beside an open transaction", rates(ours, jobs, {.beside_open_transaction = true}));
  shown("a PL/pgSQL action", rates(ours, {.count = jobs.count,
                                          .api = jobs.api,
                                          .action = "DO $$ BEGIN " + kInsert + "; END $$"}));
}

}  // namespace

Product peer() {
  const auto& modes = peer_modes();
  return std::max_element(modes.begin(), modes.end(),
                          [](const auto& left, const auto& right) {
                            return median(left.second) < median(right.second);
                          })
      ->first;
}

void small_burst() {
  const Jobs jobs{.count = scaled(1000), .api = Api::kCreateJob};
  print_heading(count_of(jobs.count, "jobs due at once, from a cold start"));
  const Samples ours = shown("pg_cron_cpp", rates(Product::kPgCronCpp, jobs));
  for (const auto& [mode, samples] : peer_modes()) shown(name_of(mode), samples);
  judge_ratio("against pg_cron", ours, peer_modes().at(peer()), {Bound::kAtLeast, 20});
}

void large_bursts() {
  const Jobs jobs{.count = scaled(10'000), .api = Api::kCreateJob};
  print_heading(count_of(jobs.count, "jobs due at once, from a cold start"));
  const Samples ours = shown("pg_cron_cpp", rates(Product::kPgCronCpp, jobs));
  const Samples theirs = shown(name_of(peer()), rates(peer(), {.count = jobs.count}));
  judge_ratio("against pg_cron", ours, theirs, {Bound::kAtLeast, 30});
  shown("4 pgbench clients: insert, history row, DISCARD ALL", pgbench_rates());
  variations(jobs, ours);
}

void slow_disk() {
  const std::int64_t count = scaled(1000);
  print_heading(count_of(count, "jobs due at once, on a slower disk"));
  for (const Product product : {Product::kPgCronCpp, peer()}) {
    Server server(product);
    create_jobs(server.db, {.count = count, .api = server.own_api()});
    for (const auto delay : {1ms, 4ms}) {
      server.cluster.set_flush_delay(flush_delay() + delay);
      shown(name_of(product) + ", " + count_of(delay.count(), "ms more per flush"),
            rates(server, {.jobs = count, .repeats = 1}));
    }
  }
}

}  // namespace cron::bench
