// The rows that an INSTEAD OF trigger is given, with columns named by an enumeration.
#pragma once

#include "pg/datum.hpp"

extern "C" {
#include <access/htup_details.h>
#include <commands/trigger.h>
#include <utils/rel.h>
}

namespace cron::pg {

// Throws unless the function was called as an INSTEAD OF trigger of the view `name` in `schema`.
const TriggerData& instead_of_trigger(FunctionCallInfo fcinfo, Oid schema, std::string_view name);

// `Column` lists the view's columns in order, and ends with `count`.
template <class Column>
class ViewRow {
 public:
  ViewRow(const TriggerData& trigger, HeapTuple row)
      : shape_(RelationGetDescr(trigger.tg_relation)) {
    if (shape_->natts != kCount) {
      throw Error(ERRCODE_DATATYPE_MISMATCH, "view's columns do not match its trigger");
    }
    call(heap_deform_tuple, row, shape_, values_.data(), nulls_.data());
  }

  std::string name(Column column) const {
    return NameStr(TupleDescAttr(shape_, static_cast<int>(column))->attname);
  }

  template <class T = std::string>
  std::optional<T> get(Column column) const {
    const auto i = static_cast<std::size_t>(column);
    return nulls_[i] ? std::nullopt : std::optional(Codec<T>::get(values_[i]));
  }

  // Throws 23502 if the column is NULL.
  template <class T = std::string>
  T require(Column column) const {
    if (auto value = get<T>(column)) return std::move(*value);
    throw Error(ERRCODE_NOT_NULL_VIOLATION,
                "null value in column " + quoted(name(column)) + " violates not-null constraint");
  }

  template <class T>
  void set(Column column, const T& value) {
    const NullableDatum datum = put(value);
    values_[static_cast<std::size_t>(column)] = datum.value;
    nulls_[static_cast<std::size_t>(column)] = datum.isnull;
  }

  // What the trigger returns for a row that it has dealt with.
  Datum result() {
    return PointerGetDatum(call(heap_form_tuple, shape_, values_.data(), nulls_.data()));
  }

 private:
  static constexpr int kCount = static_cast<int>(Column::count);

  TupleDesc shape_;
  std::array<Datum, kCount> values_{};
  std::array<bool, kCount> nulls_{};
};

}  // namespace cron::pg
