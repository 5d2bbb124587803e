#include "pg/datum.hpp"

extern "C" {
#include <access/xact.h>
#include <catalog/pg_type.h>
#include <utils/array.h>
#include <utils/builtins.h>
#include <utils/date.h>
#include <utils/lsyscache.h>
#include <utils/timestamp.h>
}

namespace cron::pg {
namespace {

constexpr std::chrono::sys_days kEpoch{std::chrono::days(POSTGRES_EPOCH_JDATE - UNIX_EPOCH_JDATE)};
constexpr std::int64_t kEpochShift = Span(kEpoch.time_since_epoch()).count();

}  // namespace

Datum Codec<Instant>::put(Instant value) {
  if (value == Instant::max()) return TimestampTzGetDatum(DT_NOEND);
  if (value == Instant::min()) return TimestampTzGetDatum(DT_NOBEGIN);
  return TimestampTzGetDatum(value.time_since_epoch().count() - kEpochShift);
}

Instant Codec<Instant>::get(Datum datum) {
  const TimestampTz value = DatumGetTimestampTz(datum);
  if (value == DT_NOBEGIN) return Instant::min();
  if (value > DT_NOEND - kEpochShift) return Instant::max();
  return Instant(Span(value + kEpochShift));
}

Datum Codec<Span>::put(Span value) {
  auto* interval = static_cast<Interval*>(call(palloc, sizeof(Interval)));
  *interval = {.time = value.count() % USECS_PER_DAY,
               .day = static_cast<int32>(value.count() / USECS_PER_DAY),
               .month = 0};
  return PointerGetDatum(interval);
}

Span Codec<Span>::get(Datum datum) {
  const Interval* interval = DatumGetIntervalP(datum);
  const __int128 days = std::int64_t{interval->month} * DAYS_PER_MONTH + interval->day;
  const __int128 total = days * USECS_PER_DAY + interval->time;
  return Span(static_cast<std::int64_t>(std::clamp<__int128>(total, PG_INT64_MIN, PG_INT64_MAX)));
}

Datum Codec<std::string>::put(std::string_view value) {
  return PointerGetDatum(
      call(cstring_to_text_with_len, value.data(), static_cast<int>(value.size())));
}

std::string Codec<std::string>::get(Datum datum) {
  const varlena* value = call([&] { return PG_DETOAST_DATUM_PACKED(datum); });
  return {VARDATA_ANY(value), VARSIZE_ANY_EXHDR(value)};
}

Datum Codec<policy::Identifier>::put(const policy::Identifier& value) {
  return call([&] { return DirectFunctionCall1(namein, CStringGetDatum(value.text.c_str())); });
}

Datum Codec<std::vector<std::int64_t>>::put(const std::vector<std::int64_t>& values) {
  std::vector<Datum> datums(values.begin(), values.end());
  return make_array(datums, INT8OID);
}

std::vector<std::int64_t> Codec<std::vector<std::int64_t>>::get(Datum datum) {
  const auto values = elements(datum);
  return {values.begin(), values.end()};
}

Datum Codec<std::vector<std::chrono::sys_days>>::put(
    const std::vector<std::chrono::sys_days>& days) {
  std::vector<Datum> datums;
  for (const auto day : days) {
    datums.push_back(DateADTGetDatum(static_cast<DateADT>((day - kEpoch).count())));
  }
  return make_array(datums, DATEOID);
}

std::vector<std::chrono::sys_days> Codec<std::vector<std::chrono::sys_days>>::get(Datum datum) {
  std::vector<std::chrono::sys_days> days;
  for (const Datum element : elements(datum)) {
    const DateADT date = DatumGetDateADT(element);
    if (DATE_NOT_FINITE(date)) throw Error(ERRCODE_INVALID_PARAMETER_VALUE, "dates must be finite");
    days.push_back(kEpoch + std::chrono::days(date));
  }
  return days;
}

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(kSpace), text.size()));
  return text.substr(0, text.find_last_not_of(kSpace) + 1);
}

std::size_t choose(std::string_view word, std::span<const std::string_view> names,
                   std::string_view what) {
  word = trimmed(word);
  const auto found = std::find_if(names.begin(), names.end(), [&](std::string_view name) {
    return name.size() == word.size() && pg_strncasecmp(name.data(), word.data(), word.size()) == 0;
  });
  if (found != names.end()) return found - names.begin();
  std::string allowed;
  for (std::string_view name : names) allowed += (allowed.empty() ? "" : ", ") + std::string(name);
  throw Error(ERRCODE_INVALID_PARAMETER_VALUE,
              "invalid value for " + std::string(what) + ": " + quoted(word), {},
              "Valid values are: " + allowed + ".");
}

std::span<const Datum> elements(Datum array) {
  Datum* values = nullptr;
  int count = 0;
  call([&] {
    ArrayType* whole = DatumGetArrayTypeP(array);
    int16 length = 0;
    bool by_value = false;
    char alignment = 0;
    get_typlenbyvalalign(ARR_ELEMTYPE(whole), &length, &by_value, &alignment);
    deconstruct_array(whole, ARR_ELEMTYPE(whole), length, by_value, alignment, &values, nullptr,
                      &count);
  });
  return {values, static_cast<std::size_t>(count)};
}

Datum make_array(std::span<Datum> values, Oid element_type) {
  return call([&] {
    int16 length = 0;
    bool by_value = false;
    char alignment = 0;
    get_typlenbyvalalign(element_type, &length, &by_value, &alignment);
    return PointerGetDatum(construct_array(values.data(), static_cast<int>(values.size()),
                                           element_type, length, by_value, alignment));
  });
}

Instant clock_now() {
  return Codec<Instant>::get(TimestampTzGetDatum(GetCurrentTimestamp()));
}

Instant transaction_start() {
  return Codec<Instant>::get(TimestampTzGetDatum(GetCurrentTransactionStartTimestamp()));
}

}  // namespace cron::pg
