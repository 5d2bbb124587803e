#pragma once

#include <chrono>
#include <cstdint>
#include <string>

#include "harness/cluster.hpp"

namespace cron::bench {

using namespace std::chrono_literals;
using test::Connection;
using Instant = std::chrono::system_clock::time_point;

enum class Product { kPgCronCpp, kPgCronConnections, kPgCronWorkers };

std::string name_of(Product product);

enum class Api { kCreateJob, kSchedule };

// The action of every job. Table "sink" records when it ran.
inline const std::string kInsert = "INSERT INTO sink DEFAULT VALUES";
inline const std::string kAtNoon = "0 12 * * *";
// A server's clock starts here, so its jobs at noon wait until it is stepped.
inline constexpr Instant kMorning = std::chrono::sys_days(2040y / 1 / 2) + 6h;

struct Jobs {
  std::int64_t count = 1;
  std::string schedule = kAtNoon;
  Api api = Api::kSchedule;
  std::string prefix = "job";  // they are named job1, job2 and so on
  std::string action = kInsert;
};

void create_jobs(Connection& connection, const Jobs& jobs);

// A cluster on stock settings with one product in it, and a clock that can be stepped so that no
// time goes on waiting for a minute to end.
class Server {
 public:
  explicit Server(Product product);

  // Adds the extension and table "sink" to a database, for every role to use.
  static void prepare(Connection& connection, Product product);

  Product product() const { return product_; }
  Api own_api() const { return product_ == Product::kPgCronCpp ? Api::kCreateJob : Api::kSchedule; }
  Instant now();
  // Also makes sure of pg_cron, which can overlook jobs that are added while it loads others.
  void restart_at(Instant now);
  void step_to(Instant now);
  // Returns once pg_cron_cpp has only its launcher left.
  void wait_until_idle();

  test::Cluster cluster;
  Connection db;

 private:
  Product product_;
};

std::string timestamp(Instant instant);  // as SQL
double real(Connection& connection, const std::string& sql);

// Waits for a query to count at least so many, asking seldom enough to leave the processors alone.
// Throws if the count stands still for long.
void wait_for_count(Connection& connection, const std::string& sql, std::int64_t count);

}  // namespace cron::bench
