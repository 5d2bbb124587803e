// Everything that differs between PostgreSQL 14 and 18. These are C calls: use them in pg::call.
#pragma once

#include "pg/postgres.hpp"

extern "C" {
#include <access/genam.h>
#include <access/tableam.h>
#include <catalog/pg_database.h>
#include <catalog/pg_foreign_server.h>
#include <executor/executor.h>
#include <storage/ipc.h>
#include <tcop/pquery.h>
#include <tcop/tcopprot.h>
#include <utils/acl.h>
}

#if PG_VERSION_NUM < 140000
#error "pg_cron_cpp needs PostgreSQL 14 or later"
#endif

namespace cron::pg::compat {

inline bool can_set_role(Oid member, Oid role) {
#if PG_VERSION_NUM >= 160000
  return member_can_set_role(member, role);
#else
  return is_member_of_role(member, role);
#endif
}

inline bool can_connect(Oid database, Oid role) {
#if PG_VERSION_NUM >= 160000
  return object_aclcheck(DatabaseRelationId, database, role, ACL_CONNECT) == ACLCHECK_OK;
#else
  return pg_database_aclcheck(database, role, ACL_CONNECT) == ACLCHECK_OK;
#endif
}

inline bool can_use_server(Oid server, Oid role) {
#if PG_VERSION_NUM >= 160000
  return object_aclcheck(ForeignServerRelationId, server, role, ACL_USAGE) == ACLCHECK_OK;
#else
  return pg_foreign_server_aclcheck(server, role, ACL_USAGE) == ACLCHECK_OK;
#endif
}

inline IndexScanDesc begin_index_scan(Relation table, Relation index, Snapshot snapshot, int keys) {
#if PG_VERSION_NUM >= 180000
  return index_beginscan(table, index, snapshot, nullptr, keys, 0);
#else
  return index_beginscan(table, index, snapshot, keys, 0);
#endif
}

// With `conflict`, a unique violation sets it instead of raising an error.
inline void insert_index_entries(ResultRelInfo* table, TupleTableSlot* row, EState* state,
                                 bool update, bool* conflict) {
#if PG_VERSION_NUM >= 160000
  ExecInsertIndexTuples(table, row, state, update, conflict != nullptr, conflict, NIL, false);
#else
  ExecInsertIndexTuples(table, row, state, update, conflict != nullptr, conflict, NIL);
#endif
}

// Waits for open transactions whose rows `row` would conflict with.
inline void await_conflicting_rows(ResultRelInfo* table, TupleTableSlot* row, EState* state) {
  ItemPointerData found;
#if PG_VERSION_NUM >= 180000
  ItemPointerData none;
  ItemPointerSetInvalid(&none);
  ExecCheckIndexConstraints(table, row, state, &found, &none, NIL);
#else
  ExecCheckIndexConstraints(table, row, state, &found, NIL);
#endif
}

// Returns whether the new version needs index entries.
inline bool update_row(Relation table, ItemPointer old, TupleTableSlot* row, Snapshot snapshot) {
#if PG_VERSION_NUM >= 160000
  TU_UpdateIndexes indexes = TU_None;
  simple_table_tuple_update(table, old, row, snapshot, &indexes);
  return indexes == TU_All;
#else
  bool indexes = false;
  simple_table_tuple_update(table, old, row, snapshot, &indexes);
  return indexes;
#endif
}

inline List* analyze_and_rewrite(RawStmt* statement, const char* text) {
#if PG_VERSION_NUM >= 150000
  return pg_analyze_and_rewrite_fixedparams(statement, text, nullptr, 0, nullptr);
#else
  return pg_analyze_and_rewrite(statement, text, nullptr, 0, nullptr);
#endif
}

inline void run_portal(Portal portal, DestReceiver* receiver, QueryCompletion* completion) {
#if PG_VERSION_NUM >= 180000
  PortalRun(portal, FETCH_ALL, true, receiver, receiver, completion);
#else
  PortalRun(portal, FETCH_ALL, true, true, receiver, receiver, completion);
#endif
}

// Arranges for `request` to be called when shared memory may be asked for.
template <void (*request)()>
void on_shared_memory_request() {
#if PG_VERSION_NUM >= 150000
  static shmem_request_hook_type previous = shmem_request_hook;
  shmem_request_hook = [] {
    if (previous != nullptr) previous();
    request();
  };
#else
  request();
#endif
}

}  // namespace cron::pg::compat
