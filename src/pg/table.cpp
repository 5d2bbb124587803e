#include "pg/table.hpp"

#include "pg/compat.hpp"

extern "C" {
#include <access/table.h>
#include <access/xact.h>
#include <storage/lmgr.h>
#include <utils/fmgroids.h>
#include <utils/lsyscache.h>
#include <utils/memutils.h>
#include <utils/rel.h>
#include <utils/snapmgr.h>
}

namespace cron::pg {
namespace {

constexpr std::size_t kMaxKeys = 3;

// By Key's alternative, then by strategy number.
constexpr std::array<std::array<RegProcedure, BTMaxStrategyNumber>, 3> kComparators{{
    {F_INT8LT, F_INT8LE, F_INT8EQ, F_INT8GE, F_INT8GT},
    {F_TIMESTAMPTZ_LT, F_TIMESTAMPTZ_LE, F_TIMESTAMPTZ_EQ, F_TIMESTAMPTZ_GE, F_TIMESTAMPTZ_GT},
    {F_TEXT_LT, F_TEXT_LE, F_TEXTEQ, F_TEXT_GE, F_TEXT_GT},
}};

Datum key_datum(std::int64_t value) {
  return Codec<std::int64_t>::put(value);
}
Datum key_datum(Instant value) {
  return Codec<Instant>::put(value);
}
Datum key_datum(std::string_view value) {
  return Codec<std::string>::put(value);
}

void to_scan_key(const Key& key, ScanKey out) {
  const auto strategy = static_cast<StrategyNumber>(key.comparison);
  const Datum value = std::visit([](auto held) { return key_datum(held); }, key.value);
  call(ScanKeyInit, out, static_cast<AttrNumber>(key.column), strategy,
       kComparators[key.value.index()][strategy - 1], value);
}

bool has_columns(TupleDesc shape, std::span<const int> lengths) {
  if (shape->natts < static_cast<int>(lengths.size())) return false;
  for (std::size_t i = 0; i < lengths.size(); ++i) {
    const auto* column = TupleDescAttr(shape, static_cast<int>(i));
    if (column->attisdropped || column->attlen != lengths[i]) return false;
  }
  return true;
}

LOCKMODE lock_for(Access access) {
  return access == Access::write ? RowExclusiveLock : AccessShareLock;
}

}  // namespace

Table::Table(Oid table, Access access, const ScopedSnapshot& snapshot, std::span<const int> lengths)
    : oid_(table), access_(access), snapshot_(snapshot), lengths_(lengths) {}

void Table::open() {
  if (relation_ != nullptr) return;
  call([&] {
    relation_ = table_open(oid_, lock_for(access_));
    memory_ = AllocSetContextCreate(CurTransactionContext, "cron table", ALLOCSET_DEFAULT_SIZES);
    scratch_ = AllocSetContextCreate(memory_, "cron row", ALLOCSET_DEFAULT_SIZES);
  });
  if (!has_columns(RelationGetDescr(relation_), lengths_)) {
    throw Error(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                "table " + quoted(RelationGetRelationName(relation_)) +
                    " does not have the columns that pg_cron_cpp expects");
  }
}

MemoryContext Table::scratch() {
  open();
  return scratch_;
}

Table::~Table() noexcept(false) {
  if (relation_ == nullptr || unwinding_) return;
  call([&] {
    for (const auto& cursor : cursors_) {
      ExecDropSingleTupleTableSlot(cursor->slot);
      index_endscan(cursor->scan);
      index_close(cursor->index, AccessShareLock);
    }
    if (target_ != nullptr) {
      ExecDropSingleTupleTableSlot(row_);
      ExecCloseIndices(target_);
      FreeExecutorState(state_);
    }
    // As in SQL, a writer's lock lasts until the transaction ends.
    table_close(relation_, target_ != nullptr ? NoLock : lock_for(access_));
    MemoryContextDelete(memory_);
  });
}

Table::Cursor& Table::free_cursor(const Range& range) {
  open();
  Snapshot snapshot = snapshot_.current();
  for (const auto& cursor : cursors_) {
    if (!cursor->in_use && cursor->name == range.index && cursor->key_count == range.keys.size()) {
      return *cursor;
    }
  }
  auto cursor = std::make_unique<Cursor>(Cursor{range.index, range.keys.size(), {}, {}, {}, false});
  call([&] {
    const Oid index = get_relname_relid(range.index, RelationGetNamespace(relation_));
    if (!OidIsValid(index)) elog(ERROR, "index \"%s\" of pg_cron_cpp is missing", range.index);
    MemoryContext previous = MemoryContextSwitchTo(memory_);
    cursor->index = index_open(index, AccessShareLock);
    cursor->scan = compat::begin_index_scan(relation_, cursor->index, snapshot,
                                            static_cast<int>(range.keys.size()));
    cursor->slot = table_slot_create(relation_, nullptr);
    MemoryContextSwitchTo(previous);
  });
  return *cursors_.emplace_back(std::move(cursor));
}

void Table::scan(const Range& range, const std::function<bool(Tuple)>& visit) {
  Cursor& cursor = free_cursor(range);
  std::array<ScanKeyData, kMaxKeys> keys;
  std::size_t count = 0;
  for (const Key& key : range.keys) to_scan_key(key, &keys.at(count++));

  bool first = true;
  const auto step = [&] {
    CHECK_FOR_INTERRUPTS();
    // A scan allocates on first use, and keeps that for its next use.
    MemoryContext previous = MemoryContextSwitchTo(memory_);
    if (first) index_rescan(cursor.scan, keys.data(), static_cast<int>(count), nullptr, 0);
    first = false;
    const bool found = index_getnext_slot(cursor.scan, range.direction, cursor.slot);
    if (found) slot_getallattrs(cursor.slot);
    MemoryContextSwitchTo(previous);
    return found;
  };
  cursor.in_use = true;
  while (call(step) && visit(Tuple(cursor.slot))) {
  }
  cursor.in_use = false;
}

void Table::prepare_to_write() {
  if (target_ != nullptr) return;
  open();
  call([&] {
    MemoryContext previous = MemoryContextSwitchTo(memory_);
    state_ = CreateExecutorState();
    target_ = makeNode(ResultRelInfo);
    InitResultRelInfo(target_, relation_, 0, nullptr, 0);
    ExecOpenIndices(target_, false);
    row_ = table_slot_create(relation_, nullptr);
    MemoryContextSwitchTo(previous);
  });
}

// Columns that an administrator has added are left NULL.
void Table::fill(Values values) {
  prepare_to_write();
  call(ExecStoreAllNullTuple, row_);
  for (std::size_t i = 0; i < values.size(); ++i) {
    row_->tts_values[i] = values[i].value;
    row_->tts_isnull[i] = values[i].isnull;
  }
}

void Table::insert(Values values) {
  fill(values);
  call([&] {
    simple_table_tuple_insert(relation_, row_);
    compat::insert_index_entries(target_, row_, state_, false, nullptr);
    ResetPerTupleExprContext(state_);
  });
}

// The speculative insertion of INSERT ... ON CONFLICT.
bool Table::insert_unless_taken(Values values) {
  fill(values);
  return call([&] {
    const TransactionId self = GetCurrentTransactionId();
    const uint32 token = SpeculativeInsertionLockAcquire(self);
    bool conflict = false;
    table_tuple_insert_speculative(relation_, row_, GetCurrentCommandId(true), 0, nullptr, token);
    compat::insert_index_entries(target_, row_, state_, false, &conflict);
    table_tuple_complete_speculative(relation_, row_, token, !conflict);
    SpeculativeInsertionLockRelease(self);
    if (conflict) {
      MemoryContext previous = MemoryContextSwitchTo(memory_);
      ExecCloseIndices(target_);
      InitResultRelInfo(target_, relation_, 0, nullptr, 0);
      ExecOpenIndices(target_, true);
      MemoryContextSwitchTo(previous);
      compat::await_conflicting_rows(target_, row_, state_);
    }
    return !conflict;
  });
}

bool Table::lock(ItemPointerData position, Wait wait) {
  prepare_to_write();
  Snapshot snapshot = snapshot_.current();
  TM_FailureData failure;
  return call(table_tuple_lock, relation_, &position, snapshot, row_,
              call(GetCurrentCommandId, true), LockTupleExclusive,
              wait == Wait::block ? LockWaitBlock : LockWaitSkip, uint8{0}, &failure) == TM_Ok;
}

bool Table::remove(ItemPointerData position, Wait wait) {
  prepare_to_write();
  Snapshot snapshot = snapshot_.current();
  TM_FailureData failure;
  const TM_Result result = call([&] {
    return table_tuple_delete(relation_, &position, GetCurrentCommandId(true), snapshot,
                              InvalidSnapshot, wait == Wait::block, &failure, false);
  });
  // Unless it may wait, PostgreSQL gives up at any lock, even this transaction's own.
  if (result == TM_BeingModified) return lock(position, wait) && remove(position, Wait::block);
  return result == TM_Ok;
}

void Table::write_update(ItemPointerData position) {
  Snapshot snapshot = snapshot_.current();
  call([&] {
    if (compat::update_row(relation_, &position, row_, snapshot)) {
      // The executor's hint for an update needs a range table, which this has none of.
      compat::insert_index_entries(target_, row_, state_, false, nullptr);
    }
    ResetPerTupleExprContext(state_);
  });
}

void Table::update(ItemPointerData position, Values values) {
  fill(values);
  write_update(position);
}

void Table::update_columns(ItemPointerData position, Changes changes) {
  TupleTableSlot* old = call(table_slot_create, relation_, nullptr);
  call([&] {
    if (!table_tuple_fetch_row_version(relation_, &position, SnapshotAny, old)) {
      elog(ERROR, "could not fetch a row of \"%s\"", RelationGetRelationName(relation_));
    }
    slot_getallattrs(old);
  });
  std::vector<NullableDatum> values(old->tts_nvalid);
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = Tuple(old)[i];
  for (const auto& [column, value] : changes) values.at(column) = value;
  update(position, values);
  call(ExecDropSingleTupleTableSlot, old);
}

}  // namespace cron::pg
