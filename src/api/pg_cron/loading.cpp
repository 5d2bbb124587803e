#include "api/pg_cron/loading.hpp"

extern "C" {
#include <utils/builtins.h>
}

CRON_EXPORT Datum cron_owner_in(FunctionCallInfo fcinfo);

namespace cron::api::pg_cron {

void claim_id(const Caller& caller, catalog::Member sequence, std::int64_t id,
              const std::string& column) {
  if (!pg::call(superuser)) {
    throw pg::Error(ERRCODE_INSUFFICIENT_PRIVILEGE, "permission denied to choose a " + column,
                    "Only superusers may load rows with their ids.");
  }
  if (id < 1) throw pg::Error(ERRCODE_INVALID_PARAMETER_VALUE, column + " must be positive");
  const Datum relation = ObjectIdGetDatum(caller.installation[sequence]);
  pg::call([&] {
    LOCAL_FCINFO(last, 1);
    InitFunctionCallInfoData(*last, nullptr, 1, InvalidOid, nullptr, nullptr);
    last->args[0] = {relation, false};
    const std::int64_t highest = DatumGetInt64(pg_sequence_last_value(last));
    if (last->isnull || highest < id) DirectFunctionCall2(setval_oid, relation, Int64GetDatum(id));
  });
}

Owner owner_or_orphan(const std::string& username) {
  return pg::Codec<Owner>::get(pg::call([&] {
    return DirectFunctionCall1(cron_owner_in, CStringGetDatum(quote_identifier(username.c_str())));
  }));
}

}  // namespace cron::api::pg_cron
