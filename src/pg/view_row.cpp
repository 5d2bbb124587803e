#include "pg/view_row.hpp"

namespace cron::pg {

const TriggerData& instead_of_trigger(FunctionCallInfo fcinfo, Oid schema, std::string_view name) {
  const auto* trigger = reinterpret_cast<const TriggerData*>(fcinfo->context);
  if (CALLED_AS_TRIGGER(fcinfo) && TRIGGER_FIRED_INSTEAD(trigger->tg_event) &&
      RelationGetNamespace(trigger->tg_relation) == schema &&
      RelationGetRelationName(trigger->tg_relation) == name) {
    return *trigger;
  }
  throw Error(ERRCODE_E_R_I_E_TRIGGER_PROTOCOL_VIOLATED,
              "function must be called as a trigger of view " + quoted(name));
}

}  // namespace cron::pg
