// A table whose rows are one of the structs in rows.hpp.
#pragma once

#include "pg/table.hpp"

namespace cron::catalog {

// A row as it was read, and where.
template <class Row>
struct Stored : Row {
  ItemPointerData position{};
};

// `brief` leaves out bulky columns. `identity` leaves out a job's options, which a damaged row may
// not yield.
enum class Detail { full, brief, identity };

template <class Row>
class Table {
 public:
  Table(Oid table, pg::Access access, const pg::ScopedSnapshot& snapshot)
      : table_(table, access, snapshot, kLengths) {}

  // Calls `visit` with each Stored<Row>. If it returns a bool, false ends the scan.
  template <class Visit>
  void scan(const pg::Range& range, Visit&& visit, Detail detail = Detail::brief) {
    table_.scan(range, [&](pg::Tuple tuple) {
      Stored<Row> row = decode(tuple, detail);
      if constexpr (std::is_void_v<decltype(visit(row))>) {
        visit(row);
        return true;
      } else {
        return visit(row);
      }
    });
  }

  std::optional<Stored<Row>> first(const pg::Range& range, Detail detail = Detail::brief) {
    std::optional<Stored<Row>> found;
    table_.scan(range, [&](pg::Tuple tuple) {
      found = decode(tuple, detail);
      return false;
    });
    return found;
  }

  // The last row with that leading key. Going backward meets a row's live version before the dead
  // ones that a long transaction may be keeping.
  template <class Id>
  std::optional<Stored<Row>> find(Id id, Detail detail = Detail::brief) {
    return first({Row::kById, {pg::equals(id)}, BackwardScanDirection}, detail);
  }

  std::vector<Stored<Row>> all(const pg::Range& range, Detail detail = Detail::brief) {
    std::vector<Stored<Row>> rows;
    scan(
        range, [&](Stored<Row>& row) { rows.push_back(std::move(row)); }, detail);
    return rows;
  }

  // A fixed-length column of each row, without reading the rest.
  template <class T>
  std::vector<T> column(const pg::Range& range, std::size_t position, std::size_t most = SIZE_MAX) {
    std::vector<T> values;
    table_.scan(range, [&](pg::Tuple tuple) {
      pg::get(tuple[position], values.emplace_back());
      return values.size() < most;
    });
    return values;
  }

  // Returns how many it removed.
  std::size_t remove_all(const pg::Range& range, pg::Wait wait) {
    std::size_t removed = 0;
    table_.scan(range, [&](pg::Tuple tuple) {
      removed += table_.remove(tuple.position(), wait) ? 1 : 0;
      return true;
    });
    return removed;
  }

  void prepare_to_write() { table_.prepare_to_write(); }

  void insert(const Row& row) {
    const pg::Scratch scratch(table_.scratch());
    table_.insert(encode(row));
  }

  bool insert_unless_taken(const Row& row) {
    const pg::Scratch scratch(table_.scratch());
    return table_.insert_unless_taken(encode(row));
  }

  // The row must have been read in full.
  void update(const Stored<Row>& row) {
    const pg::Scratch scratch(table_.scratch());
    table_.update(row.position, encode(row));
  }

  bool lock(const Stored<Row>& row, pg::Wait wait) { return table_.lock(row.position, wait); }
  bool remove(const Stored<Row>& row, pg::Wait wait) { return table_.remove(row.position, wait); }

  // For what must work on a row that cannot be read.
  pg::Table& untyped() { return table_; }

  // Where a member of Row is among the columns.
  static std::size_t position_of(const Row& row, const void* member) {
    std::size_t found = 0;
    for_each_column(
        row, [&](const auto& value, std::size_t i) { found = &value == member ? i : found; });
    return found;
  }

 private:
  using Columns = decltype(Row::columns(std::declval<Row&>()));
  static constexpr std::size_t kCount = std::tuple_size_v<Columns>;
  static constexpr auto kLengths = []<std::size_t... I>(std::index_sequence<I...>) {
    return std::array<int, kCount>{
        pg::kLengthOf<std::remove_cvref_t<std::tuple_element_t<I, Columns>>>...};
  }
  (std::make_index_sequence<kCount>{});

  template <class Self, class Visit>
  static void for_each_column(Self& row, Visit visit) {
    std::size_t position = 0;
    std::apply([&](auto&... value) { (visit(value, position++), ...); }, Row::columns(row));
  }

  Stored<Row> decode(pg::Tuple tuple, Detail detail) {
    std::uint64_t left_out = 0;
    if constexpr (requires { Row::bulky(); }) left_out = detail == Detail::brief ? Row::bulky() : 0;
    if constexpr (requires { Row::kOptionColumns; }) {
      if (detail == Detail::identity) left_out = Row::kOptionColumns;
    }
    const pg::Scratch scratch(table_.scratch());
    Stored<Row> row;
    row.position = tuple.position();
    for_each_column(row, [&](auto& value, std::size_t i) {
      if ((left_out >> i & 1) == 0) pg::get(tuple[i], value);
    });
    return row;
  }

  static std::array<NullableDatum, kCount> encode(const Row& row) {
    std::array<NullableDatum, kCount> values;
    for_each_column(row, [&](const auto& value, std::size_t i) { values[i] = pg::put(value); });
    return values;
  }

  pg::Table table_;
};

}  // namespace cron::catalog
