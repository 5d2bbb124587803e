// Direct access to a table through its access method: no SQL, privileges, triggers or constraints
// other than unique indexes. Nothing that a session can set changes what it does.
#pragma once

#include "pg/datum.hpp"
#include "pg/scope.hpp"

extern "C" {
#include <access/genam.h>
#include <access/sdir.h>
#include <access/skey.h>
#include <nodes/execnodes.h>
#include <storage/itemptr.h>
}

namespace cron::pg {

enum class Access { read, write };

// What to do about a row that another open transaction has changed or locked.
enum class Wait { block, skip };

enum class Comparison : StrategyNumber {
  less = BTLessStrategyNumber,
  at_most = BTLessEqualStrategyNumber,
  equal = BTEqualStrategyNumber,
  at_least = BTGreaterEqualStrategyNumber,
  greater = BTGreaterStrategyNumber,
};

// A condition on a bigint, timestamptz or text column of an index, counted from 1.
struct Key {
  template <Scalar T>
  Key(int index_column, Comparison how, T id)
      : column(index_column), comparison(how), value(static_cast<std::int64_t>(id)) {}
  Key(int index_column, Comparison how, Instant time)
      : column(index_column), comparison(how), value(time) {}
  Key(int index_column, Comparison how, std::string_view text)
      : column(index_column), comparison(how), value(text) {}

  int column;
  Comparison comparison;
  std::variant<std::int64_t, Instant, std::string_view> value;
};

template <class T>
Key equals(const T& value, int column = 1) {
  return {column, Comparison::equal, value};
}

// A walk along part of an index.
struct Range {
  const char* index;
  std::initializer_list<Key> keys{};
  ScanDirection direction = ForwardScanDirection;
};

// A row that a scan is on.
class Tuple {
 public:
  explicit Tuple(TupleTableSlot* slot) : slot_(slot) {}
  NullableDatum operator[](std::size_t column) const {
    return {slot_->tts_values[column], slot_->tts_isnull[column]};
  }
  ItemPointerData position() const { return slot_->tts_tid; }

 private:
  TupleTableSlot* slot_;
};

class Table : Pinned {
 public:
  using Values = std::span<const NullableDatum>;

  // Opens on first use, and throws then if `lengths` are not those of the leading columns' types.
  Table(Oid table, Access access, const ScopedSnapshot& snapshot, std::span<const int> lengths);
  ~Table() noexcept(false);

  // Calls `visit` for each row until it returns false. It may write, and start other scans.
  void scan(const Range& range, const std::function<bool(Tuple)>& visit);

  // Opens the indexes. Every write does so itself; doing it earlier fills a new process's caches.
  void prepare_to_write();

  void insert(Values values);

  // Returns false, once that row's transaction has ended, if another row has one of its keys.
  bool insert_unless_taken(Values values);

  // Returns false if the row has changed since the snapshot, or is skipped.
  bool lock(ItemPointerData position, Wait wait);
  bool remove(ItemPointerData position, Wait wait);

  // The caller has locked the row, or is its only writer.
  void update(ItemPointerData position, Values values);

  // The same for some columns, without reading the others.
  using Changes = std::initializer_list<std::pair<std::size_t, NullableDatum>>;
  void update_columns(ItemPointerData position, Changes changes);

  // For the Datums of one read or write.
  MemoryContext scratch();

 private:
  // Kept between scans, as a point look-up costs less than setting one up.
  struct Cursor {
    const char* name;
    std::size_t key_count;
    Relation index;
    IndexScanDesc scan;
    TupleTableSlot* slot;
    bool in_use;
  };

  void open();
  Cursor& free_cursor(const Range& range);
  void fill(Values values);
  void write_update(ItemPointerData position);

  Oid oid_;
  Access access_;
  const ScopedSnapshot& snapshot_;
  std::span<const int> lengths_;
  Relation relation_ = nullptr;
  MemoryContext memory_ = nullptr;
  MemoryContext scratch_ = nullptr;
  std::vector<std::unique_ptr<Cursor>> cursors_;
  EState* state_ = nullptr;
  ResultRelInfo* target_ = nullptr;
  TupleTableSlot* row_ = nullptr;
  Unwinding unwinding_;
};

}  // namespace cron::pg
