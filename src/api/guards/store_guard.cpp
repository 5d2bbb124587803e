// The trigger that sees every SQL statement which writes one of our tables. Our own code uses none.

#include "api/changes.hpp"
#include "worker/control.hpp"

extern "C" {
#include <commands/trigger.h>
#include <replication/logicalworker.h>
#include <storage/ipc.h>
#include <utils/rel.h>
}

namespace cron::api {
namespace {

using catalog::Member;

// So that no job fires into half-loaded tables.
void hold_jobs_until_exit(const catalog::Installation& installation) {
  static bool will_wake = false;
  installation.begin_restore();
  if (!worker::has_board() || std::exchange(will_wake, true)) return;
  // These callbacks run after the session's locks have been released.
  pg::call(
      on_shmem_exit, [](int, Datum) { worker::summon_scheduler({}); }, Datum{0});
}

}  // namespace

CRON_FUNCTION(cron_guard_store) {
  if (!CALLED_AS_TRIGGER(fcinfo)) {
    throw pg::Error(ERRCODE_E_R_I_E_TRIGGER_PROTOCOL_VIOLATED,
                    "guard_store must be called as a trigger");
  }
  const auto* trigger = reinterpret_cast<TriggerData*>(fcinfo->context);
  if (IsLogicalWorker()) return PointerGetDatum(nullptr);
  if (!pg::call(superuser)) {
    throw pg::Error(
        ERRCODE_INSUFFICIENT_PRIVILEGE,
        "permission denied for table " + std::string(RelationGetRelationName(trigger->tg_relation)),
        "Only superusers may write the scheduler's tables.", "Use the procedures in schema cron.");
  }
  const auto installation = catalog::Installation::require();
  if (TRIGGER_FIRED_BY_INSERT(trigger->tg_event)) hold_jobs_until_exit(installation);
  const Oid table = RelationGetRelid(trigger->tg_relation);
  if (table == installation[Member::job] || table == installation[Member::state] ||
      table == installation[Member::history]) {
    changes::tables_loaded();
  } else {
    changes::wake_scheduler();
  }
  return PointerGetDatum(nullptr);
}

}  // namespace cron::api
