#include "api/caller.hpp"

#include "catalog/jobs.hpp"
#include "pg/roles.hpp"
#include "worker/board.hpp"

extern "C" {
#include <catalog/pg_authid.h>
#include <tcop/utility.h>
#include <utils/acl.h>
}

namespace cron::api {
namespace {

bool is_monitor(Oid role) {
  return pg::call(has_privs_of_role, role, Oid{ROLE_PG_MONITOR});
}

}  // namespace

Caller::Caller(Intent intent) : installation(catalog::Installation::require()) {
  if (!pg::was_granted_usage(installation.schema(), role)) {
    throw pg::Error(ERRCODE_INSUFFICIENT_PRIVILEGE, "permission denied for schema cron", {},
                    "A superuser can allow it with GRANT USAGE ON SCHEMA cron.");
  }
  // Otherwise an index expression, say, could make jobs for whoever owns the table.
  if (intent != Intent::look && InSecurityRestrictedOperation()) {
    throw pg::Error(ERRCODE_INSUFFICIENT_PRIVILEGE,
                    "cannot manage jobs within a security-restricted operation");
  }
  if (intent != Intent::look) pg::call(PreventCommandDuringRecovery, "a change to jobs");
  if (intent == Intent::write) pg::call(PreventCommandIfReadOnly, "a change to jobs");
}

Owner Caller::owner_named(const std::optional<policy::Identifier>& user_name) const {
  return catalog::owner_of(user_name ? pg::call(get_role_oid, user_name->text.c_str(), false)
                                     : role);
}

Owner Caller::owner_to_manage(const std::optional<policy::Identifier>& user_name) const {
  const Owner owner = owner_named(user_name);
  if (!may_manage(owner)) throw permission_denied(owner);
  return owner;
}

bool Caller::may_manage(Owner owner) const {
  return pg::can_act_as(role, catalog::role_of(owner));
}
bool Caller::may_watch(Owner owner) const {
  return may_manage(owner) || is_monitor(role);
}

bool may_manage(const catalog::Installation& installation, Owner owner) {
  return pg::was_granted_usage(installation.schema(), GetUserId()) &&
         pg::can_act_as(GetUserId(), catalog::role_of(owner));
}

bool may_watch(const catalog::Installation& installation, Owner owner) {
  return may_manage(installation, owner) ||
         (is_monitor(GetUserId()) && pg::was_granted_usage(installation.schema(), GetUserId()));
}

void require_scheduler() {
  if (worker::has_board()) return;
  throw pg::Error(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                  "pg_cron_cpp must be loaded via shared_preload_libraries", {},
                  "Add pg_cron_cpp to shared_preload_libraries, and restart the server.");
}

pg::Error permission_denied(Owner owner) {
  const auto role = pg::find_role(catalog::role_of(owner));
  return {ERRCODE_INSUFFICIENT_PRIVILEGE,
          "permission denied for the jobs of " +
              (role ? "role " + pg::quoted(role->name) : "a dropped role"),
          "Only roles that may SET ROLE to it can manage them."};
}

pg::Error unknown_job(const std::string& name) {
  return {ERRCODE_UNDEFINED_OBJECT,
          "job " + pg::quoted(name) + " does not exist",
          {},
          "A job of another role needs its user_name; see cron.list_jobs()."};
}

}  // namespace cron::api
