// What a schedule's text says, once parsed. Nothing here depends on a start date.
#pragma once

#include <compare>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "schedule/civil.hpp"

namespace cron::schedule {

inline constexpr Bits kAllSixty = bits_below(60);
inline constexpr Bits kAllHours = bits_below(24);
inline constexpr Bits kAllMonthDays = bits_below(31) << 1U;
inline constexpr Bits kAllMonths = bits_below(12) << 1U;
inline constexpr Bits kAllWeekdays = bits_below(7);

// Every combination of an hour, a minute and a second.
struct Clock {
  Bits hours = kAllHours;
  Bits minutes = kAllSixty;
  Bits seconds = kAllSixty;

  bool operator==(const Clock&) const = default;
};

struct MonthDays {
  Bits numbers = 0;      // bit 1 is the 1st
  Bits before_last = 0;  // bit 0 is the last day, bit 1 the day before

  bool empty() const { return numbers == 0 && before_last == 0; }
  bool operator==(const MonthDays&) const = default;
};

// Such as the second Monday. A negative position counts from the end.
struct NthWeekday {
  int position;
  int weekday;

  auto operator<=>(const NthWeekday&) const = default;
};

struct Weekdays {
  Bits every = 0;  // bit 0 is Sunday
  std::vector<NthWeekday> nth{};

  bool empty() const { return every == 0 && nth.empty(); }
  bool operator==(const Weekdays&) const = default;
};

struct Cron {
  Clock clock;
  MonthDays days;
  MonthDays nearest_weekdays;  // the Monday to Friday nearest to each of these
  Bits months = 0;             // bit 1 is January
  Weekdays weekdays;
  std::vector<int> years;   // sorted; empty for every year
  bool either_day = false;  // the day or the weekday must match, not both
  bool has_seconds = false;
  bool is_continuous = false;

  bool operator==(const Cron&) const = default;
};

struct Calendar {
  std::string name;
  std::shared_ptr<const std::vector<DayNumber>> days;  // sorted

  bool operator==(const Calendar&) const = default;
};

enum class Frequency { secondly, minutely, hourly, daily, weekly, monthly, yearly };

// An RFC 5545 recurrence rule. An empty set or list stands for a clause that was not given, and
// lists are sorted.
struct Rule {
  Frequency frequency = Frequency::daily;
  std::int64_t interval = 1;
  std::optional<std::int64_t> count;
  std::optional<WallTime> until_wall_time;
  std::optional<Instant> until_instant;
  int week_start = 1;

  Bits months = 0;
  std::vector<int> weeks;
  std::vector<int> year_days;
  MonthDays days;
  Weekdays weekdays;
  std::vector<int> dates;  // MMDD, or YYYYMMDD
  std::vector<Calendar> excluded;
  Clock clock{0, 0, 0};
  std::vector<int> positions;

  // pg_cron_helper's reading: the interval is the least number of days between fires.
  bool puts_off = false;

  bool operator==(const Rule&) const = default;
};

// Where intervals and rules start.
struct Anchor {
  Instant instant;
  WallTime wall_time;

  bool operator==(const Anchor&) const = default;
};

// A rule with the iCalendar lines around it.
struct Recurrence {
  Rule rule;
  std::optional<Anchor> start;          // DTSTART
  std::vector<Instant> added;           // RDATE, sorted
  std::vector<Range<Instant>> removed;  // EXDATE, sorted and disjoint

  bool operator==(const Recurrence&) const = default;
};

struct Interval {
  enum class Kind { every, aligned, delay };

  Kind kind;
  Span span;

  bool operator==(const Interval&) const = default;
};

struct SingleTime {
  Instant at;
  WallTime as_written;
  std::optional<int> offset;  // seconds east of Greenwich, if one was written

  bool operator==(const SingleTime&) const = default;
};

struct Startup {
  bool operator==(const Startup&) const = default;
};

using Form = std::variant<Cron, Recurrence, Interval, SingleTime, Startup, Calendar>;

// What stands between "|" and EXCEPT.
struct Part {
  Form form;
  const Zone* zone;
  bool names_zone;  // the zone comes from the text, not from the caller

  bool operator==(const Part&) const = default;
};

struct Syntax {
  std::vector<Part> included;
  std::vector<Part> excluded;
  std::vector<Calendar> calendars;  // each one that the parts use, once
};

}  // namespace cron::schedule
