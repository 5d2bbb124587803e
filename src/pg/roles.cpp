#include "pg/roles.hpp"

#include "pg/compat.hpp"

extern "C" {
#include <access/htup_details.h>
#include <access/table.h>
#include <catalog/pg_authid.h>
#include <catalog/pg_db_role_setting.h>
#include <catalog/pg_namespace.h>
#include <commands/dbcommands.h>
#include <common/hashfn.h>
#include <utils/fmgroids.h>
#include <utils/snapmgr.h>
#include <utils/syscache.h>
}

namespace cron::pg {
namespace {

// Returns what `read` makes of the row, if there is one.
template <class Read>
auto read_cached(int cache, Oid oid, Read read) {
  std::optional<decltype(read(HeapTuple{}))> value;
  if (HeapTuple row = call(SearchSysCache1, cache, ObjectIdGetDatum(oid))) {
    value = read(row);
    call(ReleaseSysCache, row);
  }
  return value;
}

Database to_database(HeapTuple row) {
  auto* form = reinterpret_cast<Form_pg_database>(GETSTRUCT(row));
  return {form->oid, NameStr(form->datname), form->datdba, form->datistemplate,
          form->datallowconn && form->datconnlimit != DATCONNLIMIT_INVALID_DB};
}

}  // namespace

std::optional<Role> find_role(Oid role) {
  return read_cached(AUTHOID, role, [](HeapTuple row) {
    auto* form = reinterpret_cast<Form_pg_authid>(GETSTRUCT(row));
    return Role{NameStr(form->rolname), form->rolcanlogin, form->rolsuper};
  });
}

std::optional<Database> find_database(Oid database) {
  return read_cached(DATABASEOID, database, to_database);
}

std::vector<Database> all_databases() {
  std::vector<Database> databases;
  Relation table = call(table_open, Oid{DatabaseRelationId}, AccessShareLock);
  SysScanDesc scan = call(systable_beginscan, table, InvalidOid, false, nullptr, 0, nullptr);
  while (HeapTuple row = call(systable_getnext, scan)) databases.push_back(to_database(row));
  call(systable_endscan, scan);
  call(table_close, table, AccessShareLock);
  return databases;
}

Oid database_named(const std::string& name) {
  return call(get_database_oid, name.c_str(), true);
}

bool can_act_as(Oid member, Oid role) {
  return call(compat::can_set_role, member, role);
}

bool was_granted_usage(Oid schema, Oid role) {
  if (call(superuser_arg, role)) return true;
  const auto granted = read_cached(NAMESPACEOID, schema, [&](HeapTuple row) {
    return call([&] {
      const Oid owner = reinterpret_cast<Form_pg_namespace>(GETSTRUCT(row))->nspowner;
      bool is_default = false;
      const Datum acl = SysCacheGetAttr(NAMESPACEOID, row, Anum_pg_namespace_nspacl, &is_default);
      return !is_default && aclmask(DatumGetAclP(acl), role, owner, ACL_USAGE, ACLMASK_ANY) != 0;
    });
  });
  return granted.value_or(false);
}

std::uint64_t login_settings_version(Oid database, Oid role) {
  return call([&] {
    std::uint64_t version = 0;
    Relation table = table_open(DbRoleSettingRelationId, AccessShareLock);
    Relation index = index_open(DbRoleSettingDatidRolidIndexId, AccessShareLock);
    Snapshot snapshot = RegisterSnapshot(GetCatalogSnapshot(DbRoleSettingRelationId));
    TupleTableSlot* slot = table_slot_create(table, nullptr);
    // One scan serves all four keys: this comes before every run.
    IndexScanDesc scan = compat::begin_index_scan(table, index, snapshot, 2);
    for (int i = 0; i < 4; ++i) {
      std::array<ScanKeyData, 2> keys;
      ScanKeyInit(&keys[0], 1, BTEqualStrategyNumber, F_OIDEQ,
                  ObjectIdGetDatum(i / 2 == 0 ? database : InvalidOid));
      ScanKeyInit(&keys[1], 2, BTEqualStrategyNumber, F_OIDEQ,
                  ObjectIdGetDatum(i % 2 == 0 ? role : InvalidOid));
      index_rescan(scan, keys.data(), 2, nullptr, 0);
      if (!index_getnext_slot(scan, ForwardScanDirection, slot)) continue;
      HeapTuple row = ExecFetchSlotHeapTuple(slot, false, nullptr);
      version = hash_bytes_extended(reinterpret_cast<const unsigned char*>(GETSTRUCT(row)),
                                    static_cast<int>(row->t_len - row->t_data->t_hoff),
                                    version ^ HeapTupleHeaderGetRawXmin(row->t_data));
    }
    ExecDropSingleTupleTableSlot(slot);
    index_endscan(scan);
    UnregisterSnapshot(snapshot);
    index_close(index, AccessShareLock);
    table_close(table, AccessShareLock);
    return version;
  });
}

}  // namespace cron::pg
