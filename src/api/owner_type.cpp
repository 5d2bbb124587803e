// The type cron.owner, and the tests on it that the views use.

#include <charconv>

#include "api/caller.hpp"
#include "catalog/jobs.hpp"
#include "pg/function.hpp"
#include "pg/roles.hpp"

extern "C" {
#include <common/hashfn.h>
#include <libpq/pqformat.h>
#include <utils/acl.h>
#include <utils/builtins.h>
#include <utils/varlena.h>
}

namespace cron::api {
namespace {

// Orphans of different roles stay different, so that their jobs' names still do not collide.
Owner parse_owner(const char* text) {
  std::int64_t number = 0;
  const char* end = text + strlen(text);
  if (std::from_chars(text, end, number).ptr == end && number < 0) return Owner{number};
  List* names = NIL;
  if (!pg::call(SplitIdentifierString, pg::call(pstrdup, text), '.', &names) ||
      list_length(names) != 1) {
    throw pg::Error(ERRCODE_INVALID_NAME, "invalid role name " + pg::quoted(text));
  }
  const auto* name = static_cast<const char*>(linitial(names));
  const Oid role = pg::call(get_role_oid, name, true);
  if (OidIsValid(role)) return catalog::owner_of(role);
  const uint64 hash = hash_bytes_extended(reinterpret_cast<const unsigned char*>(name),
                                          static_cast<int>(strlen(name)), 0);
  return Owner{-1 - static_cast<std::int64_t>(hash >> 2)};
}

// A role's name is quoted if need be, so it never looks like an orphan's negative number.
std::string format_owner(Owner owner) {
  if (const auto role = pg::find_role(catalog::role_of(owner))) {
    return pg::call(quote_identifier, role->name.c_str());
  }
  return std::to_string(-std::abs(static_cast<std::int64_t>(owner)));
}

Owner owner_argument(FunctionCallInfo fcinfo) {
  return pg::Codec<Owner>::get(PG_GETARG_DATUM(0));
}

// A view asks for each row, and nearly always about the same owner as for the row before.
Datum remembered(FunctionCallInfo fcinfo, bool (*test)(const catalog::Installation&, Owner)) {
  struct Answer {
    catalog::Installation installation;
    Oid asker = InvalidOid;
    Owner owner{};
    bool value = false;
  };
  void*& extra = fcinfo->flinfo->fn_extra;
  if (extra == nullptr) {
    const auto installation = catalog::Installation::find();
    if (!installation) PG_RETURN_BOOL(false);
    extra = new (pg::call(MemoryContextAlloc, fcinfo->flinfo->fn_mcxt, sizeof(Answer)))
        Answer{*installation};
  }
  Answer& last = *static_cast<Answer*>(extra);
  const Owner owner = owner_argument(fcinfo);
  if (last.asker != GetUserId() || last.owner != owner) {
    last = {last.installation, GetUserId(), owner, test(last.installation, owner)};
  }
  PG_RETURN_BOOL(last.value);
}

}  // namespace

CRON_FUNCTION(cron_owner_in) {
  return pg::result(fcinfo, parse_owner(PG_GETARG_CSTRING(0)));
}

CRON_FUNCTION(cron_owner_out) {
  const std::string text = format_owner(owner_argument(fcinfo));
  PG_RETURN_CSTRING(pg::call(pstrdup, text.c_str()));
}

CRON_FUNCTION(cron_owner_recv) {
  auto* message = reinterpret_cast<StringInfo>(PG_GETARG_POINTER(0));
  int length = 0;
  return pg::result(fcinfo, parse_owner(pg::call(pq_getmsgtext, message,
                                                 message->len - message->cursor, &length)));
}

CRON_FUNCTION(cron_owner_send) {
  const Datum text = pg::put(format_owner(owner_argument(fcinfo))).value;
  return pg::call([&] { return DirectFunctionCall1(textsend, text); });
}

CRON_FUNCTION(cron_owner_name) {
  const auto role = pg::find_role(catalog::role_of(owner_argument(fcinfo)));
  return pg::result(fcinfo, role ? std::optional(policy::Identifier{role->name}) : std::nullopt);
}

CRON_FUNCTION(cron_may_manage) {
  return remembered(fcinfo, may_manage);
}
CRON_FUNCTION(cron_may_watch) {
  return remembered(fcinfo, may_watch);
}

}  // namespace cron::api
