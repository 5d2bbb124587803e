#include "api/pg_cron/commands.hpp"

#include "api/pg_cron/jobs.hpp"
#include "api/pg_cron/run_view.hpp"

extern "C" {
#include <utils/acl.h>
#include <utils/lsyscache.h>
}

namespace cron::api::pg_cron {
namespace {

using catalog::own_relation;

// The right to write a relation includes the right to lock everyone else out of it.
void check_lock(const LockStmt* command) {
  if (command->mode <= RowExclusiveLock || pg::call(superuser)) return;
  for (int i = 0; i < list_length(command->relations); ++i) {
    const auto* name = list_nth_node(RangeVar, command->relations, i);
    if (!OidIsValid(own_relation(name))) continue;
    throw pg::Error(ERRCODE_INSUFFICIENT_PRIVILEGE,
                    "permission denied to lock " + pg::quoted(name->relname),
                    "That would hold up every role's jobs, so only superusers may.",
                    "An advisory lock can keep your own sessions apart.");
  }
}

void unschedule_all(const Caller& caller) {
  catalog::Store store(caller.installation, pg::Access::write);
  for (const JobId id : store.jobs.column<JobId>({Job::kById}, 0)) unschedule(caller, id);
}

// Returns false if it is neither of the views.
bool truncate_view(const RangeVar* name) {
  const std::string_view table = name->relname;
  const Oid view = table == "job" || table == "job_run_details" ? own_relation(name) : InvalidOid;
  if (!OidIsValid(view)) return false;
  const Caller caller(Caller::Intent::write);
  if (pg::call(pg_class_aclcheck, view, caller.role, AclMode{ACL_TRUNCATE}) != ACLCHECK_OK) {
    pg::call(aclcheck_error, ACLCHECK_NO_PRIV, OBJECT_VIEW, name->relname);
  }
  (table == "job" ? unschedule_all : clear_history)(caller);
  return true;
}

// The statement may be a cached plan's, so it is not changed.
PlannedStmt* truncate_views(PlannedStmt* statement) {
  const List* names = castNode(TruncateStmt, statement->utilityStmt)->relations;
  List* others = NIL;
  for (int i = 0; i < list_length(names); ++i) {
    auto* name = list_nth_node(RangeVar, names, i);
    if (!truncate_view(name)) others = pg::call(lappend, others, name);
  }
  if (list_length(others) == list_length(names)) return statement;
  auto* rest = static_cast<PlannedStmt*>(pg::call(copyObjectImpl, statement));
  castNode(TruncateStmt, rest->utilityStmt)->relations = others;
  return rest;
}

}  // namespace

PlannedStmt* handle_view_command(PlannedStmt* statement) {
  Node* node = statement->utilityStmt;
  if (IsA(node, LockStmt)) check_lock(castNode(LockStmt, node));
  return IsA(node, TruncateStmt) ? truncate_views(statement) : statement;
}

}  // namespace cron::api::pg_cron
