#include "api/store_triggers.hpp"

#include "pg/error.hpp"

extern "C" {
#include <catalog/dependency.h>
#include <catalog/namespace.h>
#include <catalog/pg_class.h>
#include <commands/extension.h>
#include <executor/spi.h>
#include <utils/builtins.h>
#include <utils/lsyscache.h>
}

namespace cron::api {
namespace {

bool switches_all_triggers(const AlterTableStmt* command) {
  for (int i = 0; i < list_length(command->cmds); ++i) {
    const AlterTableType type = list_nth_node(AlterTableCmd, command->cmds, i)->subtype;
    if (type == AT_EnableTrigAll || type == AT_DisableTrigAll) return true;
  }
  return false;
}

bool is_store(Oid table) {
  const Oid extension = get_extension_oid("pg_cron_cpp", true);
  return OidIsValid(extension) && get_rel_relkind(table) == RELKIND_RELATION &&
         getExtensionOfObject(RelationRelationId, table) == extension;
}

void reset_triggers(Oid table) {
  const char* name =
      quote_qualified_identifier(get_namespace_name(get_rel_namespace(table)), get_rel_name(table));
  SPI_connect();
  SPI_execute(psprintf("ALTER TABLE %s ENABLE ALWAYS TRIGGER guard, "
                       "ENABLE REPLICA TRIGGER filter_replicated",
                       name),
              false, 0);
  SPI_finish();
}

}  // namespace

void keep_store_triggers(const AlterTableStmt* command) {
  if (!switches_all_triggers(command)) return;
  pg::call([&] {
    const Oid table = RangeVarGetRelid(command->relation, NoLock, true);
    if (is_store(table)) reset_triggers(table);
  });
}

}  // namespace cron::api
