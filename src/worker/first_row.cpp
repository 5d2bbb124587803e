#include "worker/first_row.hpp"

#include "pg/scope.hpp"
#include "pg/text.hpp"

extern "C" {
#include <access/detoast.h>
#include <access/htup_details.h>
#include <catalog/pg_type.h>
#include <executor/tuptable.h>
#include <funcapi.h>
#include <utils/builtins.h>
}

namespace cron::worker {
namespace {

// A value's binary form can be several times as long as its JSON.
constexpr std::size_t kMaxRowBytes = 16 * kMaxResultBytes;

std::size_t size_in_full(TupleTableSlot* slot) {
  std::size_t bytes = 0;
  slot_getallattrs(slot);
  for (int i = 0; i < slot->tts_nvalid; ++i) {
    if (!slot->tts_isnull[i] && TupleDescAttr(slot->tts_tupleDescriptor, i)->attlen == -1) {
      bytes += toast_raw_datum_size(slot->tts_values[i]);
    }
  }
  return bytes;
}

}  // namespace

policy::Json truncated_result() {
  return pg::parse_json(R"({"truncated": true})");
}

policy::Json result_from(const std::function<std::optional<std::string>()>& print) {
  std::optional<policy::Json> json;
  pg::try_in_subtransaction([&] {
    const auto printed = print();
    if (printed && printed->size() <= kMaxResultBytes) json = pg::parse_json(*printed);
  });
  return json ? *json : truncated_result();
}

FirstRow::FirstRow()
    : receiver_{receive, [](DestReceiver*, int, TupleDesc) {}, [](DestReceiver*) {},
                [](DestReceiver*) {}, DestTuplestore} {}

// PostgreSQL calls this, and it has no destructor to run.
bool FirstRow::receive(TupleTableSlot* slot, DestReceiver* self) {
  auto* first = reinterpret_cast<FirstRow*>(self);
  if (std::exchange(first->received_, true) || size_in_full(slot) > kMaxRowBytes) return true;
  MemoryContext previous = MemoryContextSwitchTo(first->memory_);
  TupleDesc shape = CreateTupleDescCopy(slot->tts_tupleDescriptor);
  shape->tdtypeid = RECORDOID;
  shape->tdtypmod = -1;
  first->row_ =
      HeapTupleGetDatum(heap_form_tuple(BlessTupleDesc(shape), slot->tts_values, slot->tts_isnull));
  MemoryContextSwitchTo(previous);
  return true;
}

std::optional<policy::Json> FirstRow::as_json() const {
  if (!received_) return std::nullopt;
  if (row_ == 0) return truncated_result();
  return result_from([&]() -> std::string {
    // A type's cast to json may run a query.
    const pg::ScopedSnapshot snapshot(pg::Sight::statement);
    return pg::call([&] { return TextDatumGetCString(DirectFunctionCall1(row_to_json, row_)); });
  });
}

}  // namespace cron::worker
