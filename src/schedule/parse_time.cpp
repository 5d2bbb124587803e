// Spans, and times as ISO 8601 and iCalendar write them.
#include <array>
#include <string>

#include "schedule/parse.hpp"
#include "schedule/text.hpp"

namespace cron::schedule {
namespace {

using std::chrono::milliseconds;

constexpr Span kShortestSpan = milliseconds(100);
constexpr Span kLongestSpan = std::chrono::seconds(kWallTimes.last);
constexpr std::int64_t kMillion = 1'000'000;

struct Unit {
  Span span;
  std::string_view symbol;
  std::string_view abbreviation;
  std::string_view word;
};

constexpr std::array<Unit, 6> kUnits{{{std::chrono::seconds(1), "s", "sec", "second"},
                                      {std::chrono::minutes(1), "m", "min", "minute"},
                                      {std::chrono::hours(1), "h", "hr", "hour"},
                                      {std::chrono::days(1), "d", "day", "day"},
                                      {std::chrono::weeks(1), "w", "wk", "week"},
                                      {milliseconds(1), "ms", "msec", "millisecond"}}};

std::optional<Span> read_unit(std::string_view name) {
  std::string_view singular = name;
  take_last(singular, "s");
  for (const Unit& unit : kUnits) {
    if (equals(name, unit.symbol) || equals(singular, unit.abbreviation) ||
        equals(singular, unit.word)) {
      return unit.span;
    }
  }
  return std::nullopt;
}

// Removes a decimal point and its digits, if they are there, and returns them as millionths.
std::int64_t take_fraction(std::string_view& text) {
  if (text.size() < 2 || text[0] != '.' || !is_digit(text[1])) return 0;
  text.remove_prefix(1);
  std::string digits(take_while(text, is_digit));
  digits.resize(6, '0');
  return read_number(digits).value_or(0);
}

[[noreturn]] void refuse_span(const std::string& problem, std::string hint = {}) {
  refuse(problem,
         "A span is one or more numbers, each with a unit: ms, s, m, h, d, w or their words, as in "
         "\"1h30m\" or \"90 seconds\". It is at least 100 ms.",
         std::move(hint));
}

[[noreturn]] void refuse_unit(std::string_view name, std::string_view part) {
  if (name.empty()) refuse_span("a number lacks its unit in " + quote(part));
  const bool is_calendar_unit = starts_with(name, "mo") || starts_with(name, "y");
  refuse_span("unknown unit " + quote(name) + " in " + quote(part),
              is_calendar_unit ? "Months and years differ in length; use @monthly, @yearly or a "
                                 "rule such as \"FREQ=MONTHLY;INTERVAL=3\"."
                               : "");
}

// Removes one number and its unit. Anything too long comes back as just over the longest span.
Span take_term(std::string_view& text, std::string_view part) {
  const std::optional<std::int64_t> whole = read_number(take_while(text, is_digit));
  if (!whole) refuse_span("cannot read " + quote(text) + " as a span in " + quote(part));
  const std::int64_t millionths = take_fraction(text);
  skip_spaces(text);
  const std::string_view name = take_while(text, is_letter);
  skip_spaces(text);
  const std::optional<Span> unit = read_unit(name);
  if (!unit) refuse_unit(name, part);
  if (name == "M" && std::any_of(part.begin(), part.end(), is_lower)) {
    refuse("unit \"M\" in " + quote(part) + " is ambiguous", "It could mean minutes or months.",
           R"(Write "m" for minutes. For months, use a rule such as "FREQ=MONTHLY;INTERVAL=3".)");
  }
  if (*whole > kLongestSpan / *unit) return kLongestSpan + kTick;
  return *whole * *unit + millionths * *unit / kMillion;
}

// Removes a date whose three numbers have `separator` between them.
std::optional<DayNumber> take_date(std::string_view& text, std::string_view separator) {
  Date date{take_digits(text, 4).value_or(0), 0, 0};
  for (int* number : {&date.month, &date.day}) {
    if (take(text, separator)) *number = take_digits(text, 2).value_or(0);
  }
  return is_valid(date) ? std::optional(day_number(date)) : std::nullopt;
}

// Removes hours, minutes and seconds, of which the first `required` must be there.
std::optional<int> take_clock_time(std::string_view& text, std::string_view separator,
                                   int required) {
  int time = 0;
  for (const int unit : {kHour, kMinute, 1}) {
    std::string_view rest = text;
    const bool may_follow = unit == kHour || take(rest, separator);
    const std::optional<int> value = may_follow ? take_digits(rest, 2) : std::nullopt;
    if (!value) return required > 0 ? std::nullopt : std::optional(time);
    if (*value >= (unit == kHour ? 24 : 60)) return std::nullopt;
    time += *value * unit;
    text = rest;
    --required;
  }
  return time;
}

std::optional<int> read_offset(std::string_view text) {
  if (equals(text, "Z")) return 0;
  const bool is_west = take(text, "-");
  if (!is_west && !take(text, "+")) return std::nullopt;
  const std::optional<int> offset = take_clock_time(text, contains(text, ':') ? ":" : "", 1);
  if (!offset || !text.empty()) return std::nullopt;
  return is_west ? -*offset : *offset;
}

std::optional<SingleTime> read_single_time(std::string_view text, const Zone& zone) {
  const bool is_basic = text.size() > 4 && is_digit(text[4]);
  const std::optional<DayNumber> day = take_date(text, is_basic ? "" : "-");
  if (!take(text, "T") && take_while(text, is_space).empty()) return std::nullopt;
  const std::size_t length = text.size();
  const std::optional<int> time = take_clock_time(text, is_basic ? "" : ":", 2);
  if (!day || !time) return std::nullopt;
  const bool has_seconds = length - text.size() > 5;
  const Span fraction(has_seconds ? take_fraction(text) : 0);
  const WallTime wall_time = midnight_of(*day) + *time;
  if (text.empty()) {
    const Instant at = first_instant_at(wall_time, zone);
    const bool is_skipped = wall_time_at(at, zone) != wall_time;
    return SingleTime{is_skipped ? at : at + fraction, wall_time, std::nullopt};
  }
  const std::optional<int> offset = read_offset(trim(text));
  if (!offset) return std::nullopt;
  return SingleTime{instant_at(wall_time - *offset) + fraction, wall_time, offset};
}

}  // namespace

Span parse_span(std::string_view text, std::string_view part) {
  if (text.empty()) refuse_span(quote(part) + " lacks a span");
  Span span{};
  while (!text.empty()) {
    span += take_term(text, part);
    if (span > kLongestSpan) {
      refuse("the span in " + quote(part) + " is too long", "Years run from 1970 to 9999.");
    }
  }
  if (span < kShortestSpan) refuse_span("the span in " + quote(part) + " is under 100 ms");
  return span;
}

SingleTime parse_single_time(std::string_view text, const Zone& zone) {
  const std::optional<SingleTime> single = read_single_time(text, zone);
  if (!single) {
    refuse("cannot read " + quote(text) + " as a time after @at",
           "@at takes a real date from 1970 to 9999 and a time of day, as in \"2027-03-01 09:00\", "
           "with optional seconds and an optional offset such as \"+01:00\" or \"Z\".",
           !text.empty() && is_letter(text.back()) && is_digit(text.front()) &&
                   !equals(text.substr(text.size() - 1), "Z")
               ? "To name a time zone, put it first: \"TZ=Europe/Berlin @at 2027-03-01 09:00\"."
               : "");
  }
  return *single;
}

Stamp parse_stamp(std::string_view text, std::string_view clause) {
  std::string_view rest = text;
  const std::optional<DayNumber> day = take_date(rest, "");
  const bool has_time = take(rest, "T");
  const std::optional<int> time = has_time ? take_clock_time(rest, "", 3) : 0;
  const bool is_utc = has_time && take(rest, "Z");
  if (!day || !time || !rest.empty()) {
    refuse("cannot read " + quote(text) + " in " + std::string(clause),
           std::string(clause) +
               " takes a real date from 1970 to 9999, written as 20270301, 20270301T090000 or, for "
               "UTC, 20270301T090000Z.");
  }
  return {midnight_of(*day) + *time, has_time, is_utc};
}

}  // namespace cron::schedule
