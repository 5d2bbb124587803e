#include "api/utility_hook.hpp"

#include "api/changes.hpp"
#include "api/guards/store_triggers.hpp"
#include "api/guards/subscriptions.hpp"
#include "api/pg_cron/commands.hpp"
#include "catalog/jobs.hpp"
#include "pg/roles.hpp"

extern "C" {
#include <commands/defrem.h>
#include <tcop/utility.h>
#include <utils/acl.h>
}

namespace cron::api {
namespace {

ProcessUtility_hook_type next_hook = nullptr;

const char* option_value(const List* options, std::string_view name) {
  for (int i = 0; i < list_length(options); ++i) {
    auto* option = list_nth_node(DefElem, options, i);
    if (option->defname == name && option->arg != nullptr) return pg::call(defGetString, option);
  }
  return nullptr;
}

// The database that the command needs nobody else to be connected to, or nullptr.
const char* database_to_vacate(Node* node) {
  if (IsA(node, DropdbStmt)) return castNode(DropdbStmt, node)->dbname;
  if (IsA(node, CreatedbStmt)) {
    const char* source = option_value(castNode(CreatedbStmt, node)->options, "template");
    return source != nullptr ? source : "template1";
  }
  if (IsA(node, RenameStmt) && castNode(RenameStmt, node)->renameType == OBJECT_DATABASE) {
    return castNode(RenameStmt, node)->subname;
  }
  if (IsA(node, AlterDatabaseStmt) &&
      option_value(castNode(AlterDatabaseStmt, node)->options, "tablespace")) {
    return castNode(AlterDatabaseStmt, node)->dbname;
  }
  return nullptr;
}

// This comes before the server's own permission check, so it needs one of its own.
void before_command(Node* node) {
  const char* name = database_to_vacate(node);
  const auto database =
      name != nullptr ? pg::find_database(pg::database_named(name)) : std::nullopt;
  if (database && ((IsA(node, CreatedbStmt) && database->is_template) ||
                   pg::call(has_privs_of_role, GetUserId(), database->owner))) {
    changes::evict_workers(database->oid);
  }
}

// Returns false if a row changed under it, and it must look again.
bool drop_owned(const catalog::Installation& installation, policy::Owner owner) {
  catalog::Store store(installation, pg::Access::write);
  bool is_complete = true;
  const auto drop = [&](const catalog::Stored<catalog::Job>& job) {
    if (job.owner != owner) return;
    is_complete &=
        store.jobs.lock(job, pg::Wait::block) && catalog::remove_job(store, job, pg::Wait::block);
    changes::job_changed(job);
  };
  store.jobs.scan({catalog::Job::kById}, drop, catalog::Detail::identity);
  store.calendars.scan({catalog::Calendar::kById},
                       [&](const catalog::Stored<catalog::Calendar>& calendar) {
                         if (calendar.owner == owner)
                           is_complete &= store.calendars.remove(calendar, pg::Wait::block);
                       });
  return is_complete;
}

void after_drop_owned(const DropOwnedStmt* command) {
  const auto installation = catalog::Installation::find();
  for (int i = 0; installation && i < list_length(command->roles); ++i) {
    const Oid role = pg::call(get_rolespec_oid, list_nth_node(RoleSpec, command->roles, i), false);
    while (!drop_owned(*installation, catalog::owner_of(role))) {
    }
  }
}

void after_command(Node* node) {
  if (IsA(node, DropOwnedStmt)) {
    after_drop_owned(castNode(DropOwnedStmt, node));
  } else if (IsA(node, AlterTableStmt)) {
    keep_store_triggers(castNode(AlterTableStmt, node));
  } else if (IsA(node, CreateSubscriptionStmt)) {
    unsubscribe_own_tables(castNode(CreateSubscriptionStmt, node)->subname);
  } else if (IsA(node, AlterSubscriptionStmt)) {
    unsubscribe_own_tables(castNode(AlterSubscriptionStmt, node)->subname);
  } else if (!IsA(node, AlterExtensionStmt)) {
    changes::databases_changed();
  } else if (strcmp(castNode(AlterExtensionStmt, node)->extname, "pg_cron_cpp") == 0) {
    changes::wake_scheduler();
  }
}

// PostgreSQL calls this, and it has no destructor to run.
void process_utility(PlannedStmt* statement, const char* text, bool read_only_tree,
                     ProcessUtilityContext context, ParamListInfo parameters,
                     QueryEnvironment* environment, DestReceiver* receiver,
                     QueryCompletion* completion) {
  Node* node = statement->utilityStmt;
  // Another command, such as COMMIT or CALL, may free its own parse tree.
  const bool follows_up = IsA(node, CreatedbStmt) || IsA(node, DropdbStmt) ||
                          IsA(node, AlterDatabaseStmt) || IsA(node, DropOwnedStmt) ||
                          IsA(node, AlterExtensionStmt) || IsA(node, CreateSubscriptionStmt) ||
                          IsA(node, AlterSubscriptionStmt) || IsA(node, AlterTableStmt);
  pg::entry([=] { before_command(node); });
  statement = pg::entry([=] { return pg_cron::handle_view_command(statement); });
  next_hook(statement, text, read_only_tree, context, parameters, environment, receiver,
            completion);
  if (follows_up) pg::entry([=] { after_command(node); });
}

}  // namespace

void install_utility_hook() {
  next_hook = ProcessUtility_hook != nullptr ? ProcessUtility_hook : standard_ProcessUtility;
  ProcessUtility_hook = process_utility;
}

}  // namespace cron::api
