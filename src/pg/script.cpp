#include "pg/script.hpp"

extern "C" {
#include <catalog/namespace.h>
#include <catalog/pg_class.h>
#include <commands/defrem.h>
#include <tcop/tcopprot.h>
#include <utils/lsyscache.h>
}

namespace cron::pg {
namespace {

// The functions down to stands_alone run inside pg::call.

DefElem* find_option(const List* options, const char* name) {
  for (int i = 0; i < list_length(options); ++i) {
    auto* option = list_nth_node(DefElem, options, i);
    if (strcmp(option->defname, name) == 0) return option;
  }
  return nullptr;
}

bool is_partitioned(const RangeVar* relation) {
  const char kind = get_rel_relkind(RangeVarGetRelid(relation, NoLock, true));
  return kind == RELKIND_PARTITIONED_TABLE || kind == RELKIND_PARTITIONED_INDEX;
}

bool stands_alone(const ReindexStmt* reindex) {
  DefElem* concurrently = find_option(reindex->params, "concurrently");
  return (concurrently != nullptr && defGetBoolean(concurrently)) || reindex->relation == nullptr ||
         is_partitioned(reindex->relation);
}

bool stands_alone(const AlterTableStmt* alter) {
  const auto* command = linitial_node(AlterTableCmd, alter->cmds);
  return command->subtype == AT_DetachPartition && castNode(PartitionCmd, command->def)->concurrent;
}

bool stands_alone(const AlterSubscriptionStmt* alter) {
  return alter->kind == ALTER_SUBSCRIPTION_REFRESH || alter->publication != NIL ||
         find_option(alter->options, "failover") != nullptr ||
         find_option(alter->options, "two_phase") != nullptr;
}

// Follows PostgreSQL's callers of PreventInTransactionBlock.
bool stands_alone(Node* node) {
  switch (nodeTag(node)) {
    case T_AlterSystemStmt:
    case T_CreatedbStmt:
    case T_CreateSubscriptionStmt:
    case T_CreateTableSpaceStmt:
    case T_DropdbStmt:
    case T_DropSubscriptionStmt:
    case T_DropTableSpaceStmt:
      return true;
    case T_AlterDatabaseStmt:
      return find_option(castNode(AlterDatabaseStmt, node)->options, "tablespace") != nullptr;
    case T_AlterSubscriptionStmt:
      return stands_alone(castNode(AlterSubscriptionStmt, node));
    case T_AlterTableStmt:
      return stands_alone(castNode(AlterTableStmt, node));
    case T_ClusterStmt:
      return castNode(ClusterStmt, node)->relation == nullptr ||
             is_partitioned(castNode(ClusterStmt, node)->relation);
    case T_DiscardStmt:
      return castNode(DiscardStmt, node)->target == DISCARD_ALL;
    case T_DropStmt:
      return castNode(DropStmt, node)->concurrent;
    case T_IndexStmt:
      return castNode(IndexStmt, node)->concurrent;
    case T_ReindexStmt:
      return stands_alone(castNode(ReindexStmt, node));
    case T_TransactionStmt:
      return castNode(TransactionStmt, node)->kind == TRANS_STMT_COMMIT_PREPARED ||
             castNode(TransactionStmt, node)->kind == TRANS_STMT_ROLLBACK_PREPARED;
    case T_VacuumStmt:
      return castNode(VacuumStmt, node)->is_vacuumcmd;
    default:
      return false;
  }
}

void refuse_unsupported(Node* node) {
  if (IsA(node, CopyStmt) && castNode(CopyStmt, node)->filename == nullptr) {
    throw Error(ERRCODE_FEATURE_NOT_SUPPORTED, "a job cannot COPY to or from the client", {},
                "Name a file or a program on the server.");
  }
  if (IsA(node, TransactionStmt) && castNode(TransactionStmt, node)->kind == TRANS_STMT_PREPARE) {
    throw Error(ERRCODE_FEATURE_NOT_SUPPORTED, "a job cannot run PREPARE TRANSACTION");
  }
}

}  // namespace

std::vector<Stretch> parse_script(const std::string& text, bool autocommit) {
  const List* statements = call(pg_parse_query, text.c_str());
  std::vector<Stretch> stretches;
  for (int i = 0; i < list_length(statements); ++i) {
    auto* statement = list_nth_node(RawStmt, statements, i);
    refuse_unsupported(statement->stmt);
    const bool alone = call([&] { return stands_alone(statement->stmt); });
    if (stretches.empty() || alone || autocommit || stretches.back().stands_alone) {
      stretches.push_back({{}, alone});
    }
    stretches.back().statements.push_back(statement);
  }
  return stretches;
}

std::string stretch_text(const std::string& text, const Stretch& stretch) {
  const RawStmt* last = stretch.statements.back();
  const std::size_t begin = stretch.statements.front()->stmt_location;
  const std::size_t end = last->stmt_len == 0 ? text.size() : last->stmt_location + last->stmt_len;
  return text.substr(begin, end - begin);
}

}  // namespace cron::pg
