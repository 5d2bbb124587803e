// The cron.* settings. All take effect on reload.
#pragma once

#include <string>

namespace cron::pg {

struct Settings {
  int max_running_jobs;
  int reserved_worker_slots;
  bool launch_active_jobs;
  bool enable_superuser_jobs;
  char* timezone;
  bool match_dom_and_dow;
  bool log_run;
  bool log_statement;
  int history_retention_seconds;
  int history_max_runs;
  int worker_idle_timeout_ms;
};

const Settings& settings();

// Once, as the library loads.
void define_settings();

// Changes with the settings that decide when jobs fire, and with those that bound history.
std::string schedule_settings_version();
std::string history_settings_version();

}  // namespace cron::pg
