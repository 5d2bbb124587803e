#include "worker/session.hpp"

#include "pg/roles.hpp"
#include "pg/scope.hpp"

extern "C" {
#include <commands/discard.h>
#include <postmaster/bgworker.h>
#include <utils/builtins.h>
#include <utils/inval.h>
#include <utils/memutils.h>
#include <utils/syscache.h>
}

namespace cron::worker {
namespace {

bool catalogs_changed = false;

}  // namespace

Session::Session(Oid database, Oid role) : role_(role), seeds_(std::random_device()()) {
  pg::call([&] {
    for (const int cache : {AUTHOID, AUTHMEMROLEMEM, DATABASEOID}) {
      CacheRegisterSyscacheCallback(
          cache, [](Datum, int, uint32) { catalogs_changed = true; }, 0);
    }
    BackgroundWorkerInitializeConnectionByOid(database, role, 0);
    MemoryContextSwitchTo(MessageContext);
  });
  pg::in_relaxed_transaction([&] {
    settings_version_ = pg::login_settings_version(database, role);
    pg::call(process_session_preload_libraries);
  });
}

bool Session::is_outdated() const {
  return catalogs_changed || settings_version_ != pg::login_settings_version(MyDatabaseId, role_);
}

void Session::reset() {
  const double seed = std::uniform_real_distribution<double>(-1, 1)(seeds_);
  pg::in_relaxed_transaction([&] {
    const pg::ScopedSnapshot snapshot(pg::Sight::latest);
    pg::call([&] {
      DiscardStmt discard{T_DiscardStmt, DISCARD_ALL};
      DiscardCommand(&discard, true);
      DirectFunctionCall1(setseed, Float8GetDatum(seed));
    });
  });
}

}  // namespace cron::worker
