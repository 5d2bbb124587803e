#include "bench/probe.hpp"

namespace cron::bench {

std::string read_all(const std::string& source) {
  return "SELECT count(t.*) FROM " + source + " t";
}

void time_probes(Connection& connection, const std::vector<Probe>& probes, int rounds) {
  std::vector<Samples> samples(probes.size());
  for (int round = 0; round < rounds; ++round) {
    for (std::size_t i = 0; i < probes.size(); ++i) {
      samples[i].push_back(milliseconds_of([&] { connection.exec(probes[i].sql); }));
    }
  }
  for (std::size_t i = 0; i < probes.size(); ++i) {
    print(probes[i].label, samples[i], "ms");
    if (const auto target = probes[i].target_ms) {
      judge("  median", median(samples[i]), "ms", {Bound::kAtMost, *target});
    }
  }
}

void settle(Server& server) {
  server.wait_until_idle();
  server.db.exec("VACUUM ANALYZE");
  server.db.exec("CHECKPOINT");
}

}  // namespace cron::bench
