#include <exception>
#include <iostream>
#include <sstream>
#include <thread>

#include "bench/options.hpp"
#include "bench/report.hpp"
#include "bench/scenarios.hpp"

namespace cron::bench {
namespace {

struct Scenario {
  std::string name;
  void (*run)();
};

const std::vector<Scenario> kScenarios{{"burst", small_burst},       {"bursts", large_bursts},
                                       {"steady", steady_load},      {"lateness", lateness},
                                       {"run_job", request_latency}, {"rest", at_rest},
                                       {"create", creation},         {"calls", calls},
                                       {"history", history},         {"flow", long_flow},
                                       {"disk", slow_disk}};

// Those that ONLY names, with commas between them, or all.
std::vector<Scenario> chosen_scenarios() {
  const char* only = std::getenv("ONLY");
  if (only == nullptr || *only == '\0') return kScenarios;
  std::vector<Scenario> chosen;
  std::istringstream names(only);
  for (std::string name; std::getline(names, name, ',');) {
    const auto found = std::find_if(kScenarios.begin(), kScenarios.end(),
                                    [&](const Scenario& each) { return each.name == name; });
    if (found == kScenarios.end()) {
      std::string message = "no scenario \"" + name + "\"; there are:";
      for (const Scenario& each : kScenarios) message += " " + each.name;
      throw std::runtime_error(message);
    }
    chosen.push_back(*found);
  }
  return chosen;
}

void describe_machine() {
  Server server(Product::kPgCronCpp);
  std::cout << "PostgreSQL " << server.db.value("SHOW server_version") << ", pg_cron "
            << server.db.value(
                   "SELECT default_version FROM pg_available_extensions WHERE name = 'pg_cron'")
            << ", stock settings\n"
            << std::thread::hardware_concurrency() << " processors: "
            << test::run({"sed", "-n", "/^model name/{s/.*: //p;q}", "/proc/cpuinfo"}).output;
  Samples commits(200);
  for (double& sample : commits) sample = milliseconds_of([&] { server.db.exec(kInsert); });
  print("the job's INSERT from a client, with its flush", commits, "ms");
}

bool succeeds(const std::string& name, const std::function<void()>& work) {
  try {
    work();
    return true;
  } catch (const std::exception& error) {
    std::cout << name << " failed: " << error.what() << std::endl;
    return false;
  }
}

void run_all(bool& all_ran) {
  const auto scenarios = chosen_scenarios();
  describe_machine();
  const double total = milliseconds_of([&] {
    for (const Scenario& each : scenarios) all_ran &= succeeds(each.name, each.run);
  });
  print_heading("The scenarios took " + figure(total / 1000) + " s.");
}

}  // namespace
}  // namespace cron::bench

// A missed target is a finding, and only a scenario that cannot run is a failure.
int main() {
  bool all_ran = true;
  const bool started = cron::bench::succeeds("bench", [&] { cron::bench::run_all(all_ran); });
  return started && all_ran ? 0 : 1;
}
