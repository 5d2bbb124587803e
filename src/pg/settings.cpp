#include "pg/settings.hpp"

#include "pg/error.hpp"

extern "C" {
#include <datatype/timestamp.h>
#include <pgtime.h>
#include <utils/guc.h>
}

namespace cron::pg {
namespace {

constexpr int kMaxWorkers = 262143;

Settings values{};

void define(const char* name, const char* purpose, bool& value, bool initial) {
  call(DefineCustomBoolVariable, name, purpose, nullptr, &value, initial, PGC_SIGHUP, 0, nullptr,
       nullptr, nullptr);
}

void define(const char* name, const char* purpose, int& value, int initial, int least, int most,
            int unit = 0) {
  call(DefineCustomIntVariable, name, purpose, nullptr, &value, initial, least, most, PGC_SIGHUP,
       unit, nullptr, nullptr, nullptr);
}

bool check_zone(char** name, void**, GucSource) {
  pg_tz* zone = pg_tzset(*name);
  return zone != nullptr && pg_tz_acceptable(zone);
}

}  // namespace

const Settings& settings() {
  return values;
}

void define_settings() {
  define("cron.max_running_jobs", "Sets the most runs at a time in the cluster.",
         values.max_running_jobs, 32, 0, kMaxWorkers);
  define("cron.reserved_worker_slots",
         "Sets the worker slots that are left for parallel query and replication.",
         values.reserved_worker_slots, 1, 0, kMaxWorkers);
  define("cron.launch_active_jobs", "Lets scheduled runs start.", values.launch_active_jobs, true);
  define("cron.enable_superuser_jobs", "Lets superusers own jobs.", values.enable_superuser_jobs,
         true);
  define("cron.match_dom_and_dow",
         "Makes jobs from pg_cron's functions need both their day and their weekday to match.",
         values.match_dom_and_dow, false);
  define("cron.log_run", "Keeps more than each job's last 16 runs.", values.log_run, true);
  define("cron.log_statement", "Writes each action to the server log.", values.log_statement,
         false);
  define("cron.history_retention", "Sets how long runs are kept; 0 keeps all.",
         values.history_retention_seconds, 30 * SECS_PER_DAY, 0, PG_INT32_MAX, GUC_UNIT_S);
  define("cron.history_max_runs", "Sets the most runs kept for one job; 0 keeps all.",
         values.history_max_runs, 100000, 0, PG_INT32_MAX);
  define("cron.worker_idle_timeout", "Sets how long an idle worker keeps its slot.",
         values.worker_idle_timeout_ms, 10000, 0, PG_INT32_MAX, GUC_UNIT_MS);
  call(DefineCustomStringVariable, "cron.timezone",
       "Sets the time zone of jobs from pg_cron's functions.", nullptr, &values.timezone, "GMT",
       PGC_SIGHUP, 0, check_zone, nullptr, nullptr);
  // Scripts written for pg_cron read it to decide whether to schedule their jobs.
  static char* database_name = nullptr;
  call(DefineCustomStringVariable, "cron.database_name",
       "Has no effect; kept for scripts written for pg_cron.", nullptr, &database_name, "postgres",
       PGC_SIGHUP, 0, nullptr, nullptr, nullptr);
}

std::string schedule_settings_version() {
  return std::string(values.timezone) + (values.match_dom_and_dow ? " and" : " or");
}

std::string history_settings_version() {
  return std::to_string(values.history_retention_seconds) + ' ' +
         (values.log_run ? std::to_string(values.history_max_runs) : "off");
}

}  // namespace cron::pg
