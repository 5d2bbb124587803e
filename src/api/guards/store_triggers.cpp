#include "api/guards/store_triggers.hpp"

#include "catalog/installation.hpp"

extern "C" {
#include <catalog/pg_class.h>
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
  const Oid table = catalog::own_relation(command->relation);
  if (pg::call(get_rel_relkind, table) == RELKIND_RELATION) pg::call(reset_triggers, table);
}

}  // namespace cron::api
