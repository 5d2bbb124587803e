// What happens as the library loads.

#include "api/changes.hpp"
#include "api/utility_hook.hpp"
#include "pg/settings.hpp"
#include "worker/process.hpp"

extern "C" {
#include <utils/varlena.h>

PG_MODULE_MAGIC;
}

namespace cron::api {
namespace {

// Both would define the same settings, and run the same schema's jobs.
void refuse_pg_cron() {
  List* libraries = NIL;
  pg::call(SplitDirectoriesString, pg::call(pstrdup, shared_preload_libraries_string), ',',
           &libraries);
  for (int i = 0; i < list_length(libraries); ++i) {
    const auto* path = static_cast<const char*>(list_nth(libraries, i));
    const char* slash = last_dir_separator(path);
    const std::string_view file = slash != nullptr ? slash + 1 : path;
    if (file.substr(0, file.find('.')) != "pg_cron") continue;
    throw pg::Error(ERRCODE_CONFIG_FILE_ERROR, "pg_cron and pg_cron_cpp cannot both be preloaded",
                    {}, "Remove one of them from shared_preload_libraries.");
  }
}

void load() {
  refuse_pg_cron();
  pg::define_settings();
  changes::watch_transactions();
  install_utility_hook();
  if (!process_shared_preload_libraries_in_progress) return;
  worker::request_board();
  if (!IsBinaryUpgrade) worker::register_launcher();
}

}  // namespace
}  // namespace cron::api

CRON_EXPORT void _PG_init() {
  cron::pg::entry(cron::api::load);
}
