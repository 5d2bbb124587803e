// Arguments and results of SQL-callable functions.
#pragma once

#include "pg/datum.hpp"
#include "pg/scope.hpp"

extern "C" {
#include <funcapi.h>
}

namespace cron::pg {

// Empty if the argument is NULL.
template <class T>
std::optional<T> argument(FunctionCallInfo fcinfo, int position) {
  std::optional<T> value;
  get(fcinfo->args[position], value);
  return value;
}

// Throws 22023 if the argument is NULL.
template <class T>
T required_argument(FunctionCallInfo fcinfo, int position, std::string_view name) {
  if (fcinfo->args[position].isnull) {
    throw Error(ERRCODE_INVALID_PARAMETER_VALUE, std::string(name) + " must not be null");
  }
  return Codec<T>::get(fcinfo->args[position].value);
}

inline bool flag_argument(FunctionCallInfo fcinfo, int position) {
  return argument<bool>(fcinfo, position).value_or(false);
}

// What the function returns for `value`, which may be an empty optional.
template <class T>
Datum result(FunctionCallInfo fcinfo, const T& value) {
  const NullableDatum datum = put(value);
  fcinfo->isnull = datum.isnull;
  return datum.value;
}

// The result of a set-returning function, built whole. The function returns 0 afterwards.
class Rows {
 public:
  explicit Rows(FunctionCallInfo fcinfo);

  template <class... Values>
  void add(const Values&... values) {
    const Scratch scratch(scratch_);
    const std::array<NullableDatum, sizeof...(values)> row{put(values)...};
    add_row(row);
  }

 private:
  void add_row(std::span<const NullableDatum> row);

  ReturnSetInfo* result_;
  MemoryContext scratch_ = nullptr;
};

Datum make_record(FunctionCallInfo fcinfo, std::span<const NullableDatum> row);

// The result of a function that returns one row of several columns.
template <class... Values>
Datum record(FunctionCallInfo fcinfo, const Values&... values) {
  const std::array<NullableDatum, sizeof...(values)> row{put(values)...};
  return make_record(fcinfo, row);
}

}  // namespace cron::pg
