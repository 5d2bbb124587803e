// Dates and wall-clock times, which belong to no time zone.
#pragma once

#include <cstdint>

#include "schedule/direction.hpp"
#include "schedule/time.hpp"
#include "schedule/zone.hpp"

namespace cron::schedule {

// Days since 1970-01-01.
using DayNumber = std::int32_t;

// What a wall clock shows, as seconds since it showed 1970-01-01 00:00.
using WallTime = std::int64_t;

inline constexpr int kMinute = 60;
inline constexpr int kHour = 60 * kMinute;
inline constexpr int kDay = 24 * kHour;

inline constexpr Range<int> kYears{1970, 9999};
inline constexpr Range<DayNumber> kDays{0, 2'932'896};
inline constexpr Range<WallTime> kWallTimes{0, (WallTime{kDays.last} + 1) * kDay - 1};

// The smallest step between instants.
inline constexpr Span kTick{1};

struct Date {
  int year;
  int month;  // 1 to 12
  int day;    // 1 to 31
};

struct Month {
  int year;
  int number;  // 1 to 12
  DayNumber first_day;
  int length;

  int index() const { return year * 12 + number - 1; }
  DayNumber last_day() const { return first_day + length - 1; }
};

// These four hold for every year that PostgreSQL's timestamps reach, up to 32767.
DayNumber day_number(const Date& date);
Date date_of(DayNumber day);
Month month_at(int index);
Month month_of(DayNumber day);

bool is_valid(const Date& date);

// The days of a year.
Range<DayNumber> days_of_year(int year);

// 0 is Sunday.
constexpr int weekday_of(DayNumber day) {
  return static_cast<int>(floor_mod(day + 4, 7));
}

constexpr DayNumber day_of(WallTime time) {
  return static_cast<DayNumber>(floor_div(time, kDay));
}

constexpr int second_of_day(WallTime time) {
  return static_cast<int>(floor_mod(time, kDay));
}

constexpr WallTime midnight_of(DayNumber day) {
  return WallTime{day} * kDay;
}

// The seconds of the `index`th stretch of `length` seconds since the epoch.
constexpr Range<WallTime> seconds_of(std::int64_t index, int length) {
  return {index * length, (index + 1) * length - 1};
}

constexpr Instant instant_at(UnixSeconds time) {
  return Instant(std::chrono::seconds(time));
}

constexpr UnixSeconds whole_seconds(Instant time) {
  return floor_div(time.time_since_epoch().count(), 1'000'000);
}

// Every instant from the start of the first second to the end of the last.
constexpr Range<Instant> instants_of(Range<UnixSeconds> seconds) {
  return {instant_at(seconds.first), instant_at(seconds.last + 1) - kTick};
}

WallTime wall_time_at(Instant time, const Zone& zone);

// When a zone's clocks first show `time`; for a time that they skip, the first instant after it.
Instant first_instant_at(WallTime time, const Zone& zone);

// No zone is further from UTC than this: POSIX allows 167 hours, and summer time one more.
inline constexpr std::int64_t kMaxZoneOffset = std::int64_t{8} * kDay;

}  // namespace cron::schedule
