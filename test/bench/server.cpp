#include "bench/server.hpp"

#include <thread>

#include "bench/options.hpp"
#include "bench/report.hpp"

namespace cron::bench {
namespace {

using std::chrono::microseconds;

test::Cluster& started(test::Cluster& cluster, Product product) {
  if (product != Product::kPgCronCpp) {
    cluster.configure(
        {{"shared_preload_libraries", "pg_cron"},
         {"cron.host", cluster.directory()},
         {"cron.use_background_workers", product == Product::kPgCronWorkers ? "on" : "off"}});
  }
  cluster.set_clock(kMorning);
  cluster.set_flush_delay(flush_delay());
  cluster.start();
  return cluster;
}

}  // namespace

std::string name_of(Product product) {
  if (product == Product::kPgCronCpp) return "pg_cron_cpp";
  return product == Product::kPgCronWorkers ? "pg_cron, background workers"
                                            : "pg_cron, connections";
}

void create_jobs(Connection& connection, const Jobs& jobs) {
  const std::string name = connection.literal(jobs.prefix) + " || n";
  const std::string action = connection.literal(jobs.action);
  const std::string schedule = connection.literal(jobs.schedule);
  const std::string count = std::to_string(jobs.count);
  if (jobs.api == Api::kSchedule) {
    connection.exec("SELECT count(cron.schedule(" + name + ", " + schedule + ", " + action +
                    ")) FROM generate_series(1, " + count + ") n");
  } else {
    connection.exec("DO $do$ BEGIN FOR n IN 1.." + count + " LOOP CALL cron.create_job(" + name +
                    ", " + action + ", repeat_interval => " + schedule + ", enabled => " +
                    (jobs.schedule.empty() ? "false" : "true") + "); END LOOP; END $do$");
  }
}

Server::Server(Product product)
    : cluster({.shim = true, .durable = true, .start = false}),
      db(started(cluster, product).connect()),
      product_(product) {
  prepare(db, product);
}

void Server::prepare(Connection& connection, Product product) {
  connection.exec(product == Product::kPgCronCpp ? "CREATE EXTENSION pg_cron_cpp"
                                                 : "CREATE EXTENSION pg_cron");
  connection.exec(R"(
      CREATE TABLE sink (at timestamptz NOT NULL DEFAULT clock_timestamp());
      GRANT INSERT ON sink TO PUBLIC;
      GRANT USAGE ON SCHEMA cron TO PUBLIC)");
}

Instant Server::now() {
  return Instant(microseconds(db.number("SELECT (extract(epoch FROM now()) * 1e6)::bigint")));
}

void Server::restart_at(Instant now) {
  cluster.stop();
  cluster.set_clock(now);
  cluster.start();
  db.reconnect();
}

// pg_cron looks at the clock every second. pg_cron_cpp sleeps longer, and a reload wakes it.
void Server::step_to(Instant now) {
  cluster.set_clock(now);
  if (product_ == Product::kPgCronCpp) cluster.reload();
}

void Server::wait_until_idle() {
  const auto idle = [this] {
    return db.number(R"(SELECT count(*) FROM pg_stat_activity WHERE backend_type IN
                          ('pg_cron_cpp scheduler', 'pg_cron_cpp executor'))") == 0;
  };
  if (!test::wait_until(idle, 5min)) throw std::runtime_error("the workers did not leave");
}

std::string timestamp(Instant instant) {
  const auto since_epoch = std::chrono::floor<std::chrono::seconds>(instant).time_since_epoch();
  return "to_timestamp(" + std::to_string(since_epoch.count()) + ")";
}

double real(Connection& connection, const std::string& sql) {
  return std::stod(connection.value(sql));
}

void wait_for_count(Connection& connection, const std::string& sql, std::int64_t count) {
  using Clock = std::chrono::steady_clock;
  auto last_progress = Clock::now();
  for (std::int64_t seen = 0, before = 0;; before = seen) {
    const double cost = milliseconds_of([&] { seen = connection.number(sql); });
    if (seen >= count) return;
    if (seen != before) last_progress = Clock::now();
    if (Clock::now() - last_progress > test::kPatience) {
      throw std::runtime_error("stuck at " + std::to_string(seen) + " of " + std::to_string(count) +
                               ": " + sql);
    }
    std::this_thread::sleep_for(std::clamp(200 * cost, 100.0, 2000.0) * 1ms);
  }
}

}  // namespace cron::bench
