// Conversions between C++ values and Datums. What they allocate is in the current memory context.
#pragma once

#include "pg/error.hpp"
#include "policy/types.hpp"

namespace cron::pg {

// Codec<T> has kLength, the SQL type's length in bytes (-1 if it varies), and put and get.
template <class T>
struct Codec;

template <class T>
concept Scalar = std::is_integral_v<T> ||(std::is_enum_v<T> && !policy::Named<T>);

template <Scalar T>
struct Codec<T> {
  static constexpr int kLength = sizeof(T);
  static Datum put(T value) { return static_cast<Datum>(value); }
  static T get(Datum datum) { return static_cast<T>(datum); }
};
static_assert(sizeof(Datum) == sizeof(std::int64_t), "pg_cron_cpp needs a 64-bit server");

// timestamptz. The infinities are Instant's least and greatest values.
template <>
struct Codec<Instant> {
  static constexpr int kLength = 8;
  static Datum put(Instant value);
  static Instant get(Datum datum);
};

// interval. A month is 30 days, and what Span cannot hold becomes its least or greatest value.
template <>
struct Codec<Span> {
  static constexpr int kLength = 16;
  static Datum put(Span value);
  static Span get(Datum datum);
};

template <>
struct Codec<std::string> {
  static constexpr int kLength = -1;
  static Datum put(std::string_view value);
  static std::string get(Datum datum);
};

template <>
struct Codec<policy::Json> {
  static constexpr int kLength = -1;
  static Datum put(const policy::Json& value) { return Codec<std::string>::put(value.stored); }
  static policy::Json get(Datum datum) { return {Codec<std::string>::get(datum)}; }
};

template <>
struct Codec<policy::Identifier> {
  static constexpr int kLength = NAMEDATALEN;
  static Datum put(const policy::Identifier& value);
  static policy::Identifier get(Datum datum) { return {DatumGetCString(datum)}; }
};

// bigint[]
template <>
struct Codec<std::vector<std::int64_t>> {
  static constexpr int kLength = -1;
  static Datum put(const std::vector<std::int64_t>& values);
  static std::vector<std::int64_t> get(Datum datum);
};

// date[]. Reading throws 22023 for an infinite date.
template <>
struct Codec<std::vector<std::chrono::sys_days>> {
  static constexpr int kLength = -1;
  static Datum put(const std::vector<std::chrono::sys_days>& days);
  static std::vector<std::chrono::sys_days> get(Datum datum);
};

// Without spaces, tabs and line ends at either end.
std::string_view trimmed(std::string_view text);

// The position of `word` among `names`, ignoring case and spaces around it. Throws 22023.
std::size_t choose(std::string_view word, std::span<const std::string_view> names,
                   std::string_view what);

// An enumeration with names is text.
template <policy::Named T>
struct Codec<T> {
  static constexpr int kLength = -1;
  static Datum put(T value) { return Codec<std::string>::put(policy::name_of(value)); }
  static T get(Datum datum) {
    return static_cast<T>(
        choose(Codec<std::string>::get(datum), policy::Names<T>::kAll, policy::Names<T>::kWhat));
  }
};

template <class T>
inline constexpr int kLengthOf = Codec<T>::kLength;
template <class T>
inline constexpr int kLengthOf<std::optional<T>> = Codec<T>::kLength;

template <class T>
NullableDatum put(const T& value) {
  return {Codec<T>::put(value), false};
}

template <class T>
NullableDatum put(const std::optional<T>& value) {
  return value ? put(*value) : NullableDatum{0, true};
}

// Leaves `value` as it is if the datum is NULL.
template <class T>
void get(NullableDatum datum, T& value) {
  if (!datum.isnull) value = Codec<T>::get(datum.value);
}

template <class T>
void get(NullableDatum datum, std::optional<T>& value) {
  if (!datum.isnull) value = Codec<T>::get(datum.value);
}

// The elements of an array of any shape. Throws 22004 if one is NULL.
std::span<const Datum> elements(Datum array);

// A one-dimensional array.
Datum make_array(std::span<Datum> values, Oid element_type);

// The wall clock, and the time at which the transaction began.
Instant clock_now();
Instant transaction_start();

}  // namespace cron::pg
