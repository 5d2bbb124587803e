// Timing single statements.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "bench/report.hpp"
#include "bench/server.hpp"

namespace cron::bench {

struct Probe {
  std::string label;
  std::string sql;
  std::optional<double> target_ms{};
};

// A query that computes every column of every row, and sends none to the client.
std::string read_all(const std::string& source);

// Runs the probes in order, so many times over, and prints their times.
void time_probes(Connection& connection, const std::vector<Probe>& probes, int rounds);

// Gets the work that follows a bulk load out of the way.
void settle(Server& server);

}  // namespace cron::bench
