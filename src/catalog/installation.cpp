#include "catalog/installation.hpp"

#include "pg/datum.hpp"

extern "C" {
#include <access/genam.h>
#include <access/htup_details.h>
#include <access/table.h>
#include <catalog/dependency.h>
#include <catalog/namespace.h>
#include <catalog/pg_class.h>
#include <catalog/pg_depend.h>
#include <catalog/pg_extension.h>
#include <commands/sequence.h>
#include <storage/lmgr.h>
#include <utils/builtins.h>
#include <utils/fmgroids.h>
#include <utils/lsyscache.h>
#include <utils/rel.h>
}

namespace cron::catalog {
namespace {

constexpr std::string_view kVersion = CRON_VERSION;

// In the order of Member.
constexpr auto kMemberNames =
    policy::words("store_job", "store_state", "store_queue", "store_mark", "store_history",
                  "store_request", "store_dependency", "store_arrival", "store_calendar",
                  "store_calendar_use", "store_pause", "store_upkeep", "jobid_seq", "runid_seq");
static_assert(kMemberNames.size() == kMemberCount);

struct ExtensionRow {
  Oid oid = InvalidOid;
  TransactionId written_by = InvalidTransactionId;
  const char* version = nullptr;
};

ExtensionRow read_extension() {
  ExtensionRow found;
  ScanKeyData key;
  ScanKeyInit(&key, Anum_pg_extension_extname, BTEqualStrategyNumber, F_NAMEEQ,
              CStringGetDatum("pg_cron_cpp"));
  Relation table = table_open(ExtensionRelationId, AccessShareLock);
  SysScanDesc scan = systable_beginscan(table, ExtensionNameIndexId, true, nullptr, 1, &key);
  if (HeapTuple row = systable_getnext(scan)) {
    bool is_null = false;
    found.oid = reinterpret_cast<Form_pg_extension>(GETSTRUCT(row))->oid;
    found.written_by = HeapTupleHeaderGetRawXmin(row->t_data);
    found.version = TextDatumGetCString(
        heap_getattr(row, Anum_pg_extension_extversion, RelationGetDescr(table), &is_null));
  }
  systable_endscan(scan);
  table_close(table, AccessShareLock);
  return found;
}

List* member_relations(Oid extension) {
  List* relations = NIL;
  std::array<ScanKeyData, 2> keys;
  ScanKeyInit(&keys[0], Anum_pg_depend_refclassid, BTEqualStrategyNumber, F_OIDEQ,
              ObjectIdGetDatum(ExtensionRelationId));
  ScanKeyInit(&keys[1], Anum_pg_depend_refobjid, BTEqualStrategyNumber, F_OIDEQ,
              ObjectIdGetDatum(extension));
  Relation table = table_open(DependRelationId, AccessShareLock);
  SysScanDesc scan =
      systable_beginscan(table, DependReferenceIndexId, true, nullptr, 2, keys.data());
  while (HeapTuple row = systable_getnext(scan)) {
    const auto* dependency = reinterpret_cast<Form_pg_depend>(GETSTRUCT(row));
    if (dependency->classid == RelationRelationId && dependency->deptype == 'e') {
      relations = lappend_oid(relations, dependency->objid);
    }
  }
  systable_endscan(scan);
  table_close(table, AccessShareLock);
  return relations;
}

// SQL's advisory locks end in 1 or 2.
LockAcquireResult acquire(Topic topic, std::uint32_t key, LOCKMODE mode, bool session, bool wait) {
  constexpr uint16 kOurs = 0xC20;
  LOCKTAG tag;
  SET_LOCKTAG_ADVISORY(tag, MyDatabaseId, static_cast<uint32>(topic), key, kOurs);
  return pg::call(LockAcquire, &tag, mode, session, !wait);
}

}  // namespace

Installation Installation::read_members(Oid extension) {
  Installation found;
  found.extension_ = extension;
  const List* relations = pg::call(member_relations, extension);
  for (int i = 0; i < list_length(relations); ++i) {
    const Oid relation = list_nth_oid(relations, i);
    const char* name = pg::call(get_rel_name, relation);
    const auto known = std::find(kMemberNames.begin(), kMemberNames.end(), name ? name : "");
    if (known != kMemberNames.end()) found.members_[known - kMemberNames.begin()] = relation;
  }
  for (std::size_t i = 0; i < kMemberCount; ++i) {
    if (OidIsValid(found.members_[i])) continue;
    throw pg::Error(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                    "extension \"pg_cron_cpp\" lacks its relation " + pg::quoted(kMemberNames[i]));
  }
  found.schema_ = pg::call(get_rel_namespace, found[Member::job]);
  return found;
}

std::optional<Installation> Installation::find() {
  static Installation cached;
  static TransactionId cached_row = InvalidTransactionId;
  const ExtensionRow row = pg::call(read_extension);
  if (!OidIsValid(row.oid)) return std::nullopt;
  if (row.version != kVersion) {
    throw pg::Error(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                    "extension \"pg_cron_cpp\" has version " + pg::quoted(row.version) +
                        " in this database, but the library has version " + pg::quoted(kVersion),
                    "No job runs in this database until they agree.",
                    "Run ALTER EXTENSION pg_cron_cpp UPDATE, or install the matching library and "
                    "restart the server.");
  }
  if (cached.extension_ != row.oid || cached_row != row.written_by) {
    cached = read_members(row.oid);
    cached_row = row.written_by;
  }
  return cached;
}

Installation Installation::require() {
  const auto found = find();
  if (!found) {
    throw pg::Error(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                    "extension \"pg_cron_cpp\" is not installed in this database");
  }
  pg::call(LockDatabaseObject, Oid{ExtensionRelationId}, found->extension_, uint16{0},
           AccessShareLock);
  return *found;
}

bool Installation::try_lock_tables() const {
  return std::all_of(members_.begin(), members_.end(), [](Oid table) {
    return pg::call(ConditionalLockRelationOid, table, RowExclusiveLock);
  });
}

// An advisory lock, because the other kinds of session lock go at the first failed statement.
void Installation::begin_restore() const {
  acquire(Topic::restore, extension_, ShareLock, true, true);
}

bool Installation::try_exclude_restores() const {
  return acquire(Topic::restore, extension_, ExclusiveLock, false, false) != LOCKACQUIRE_NOT_AVAIL;
}

policy::JobId Installation::new_job_id() const {
  return policy::JobId{pg::call(nextval_internal, (*this)[Member::job_ids], false)};
}

policy::RunId Installation::new_run_id() const {
  return policy::RunId{pg::call(nextval_internal, (*this)[Member::run_ids], false)};
}

Oid own_relation(const RangeVar* name) {
  return pg::call([&] {
    const Oid extension = read_extension().oid;
    const Oid relation = OidIsValid(extension) ? RangeVarGetRelid(name, NoLock, true) : InvalidOid;
    return getExtensionOfObject(RelationRelationId, relation) == extension ? relation : InvalidOid;
  });
}

void lock_topic(Topic topic, std::uint32_t key, Sharing sharing) {
  acquire(topic, key, sharing == Sharing::shared ? ShareLock : ExclusiveLock, false, true);
}

}  // namespace cron::catalog
