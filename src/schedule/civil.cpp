#include "schedule/civil.hpp"

#include <boost/date_time/gregorian_calendar.hpp>
#include <boost/date_time/year_month_day.hpp>

namespace cron::schedule {
namespace {

// Boost's calendar on plain integers. Its date class stops at the year 9999, and a search has to
// look a little past the last day on which it may find a fire.
using Ymd = boost::date_time::year_month_day_base<std::int16_t, int, int>;
using Gregorian = boost::date_time::gregorian_calendar_base<Ymd, int>;

constexpr int kEpochJulianDay = 2'440'588;

int month_length(int year, int month) {
  return Gregorian::end_of_month_day(static_cast<std::int16_t>(year), month);
}

Ymd ymd_of(DayNumber day) {
  return Gregorian::from_day_number(day + kEpochJulianDay);
}

}  // namespace

DayNumber day_number(const Date& date) {
  const Ymd ymd(static_cast<std::int16_t>(date.year), date.month, date.day);
  return Gregorian::day_number(ymd) - kEpochJulianDay;
}

Date date_of(DayNumber day) {
  const Ymd ymd = ymd_of(day);
  return {ymd.year, ymd.month, ymd.day};
}

[[gnu::flatten]] Month month_at(int index) {
  const auto year = static_cast<int>(floor_div(index, 12));
  const int number = index - year * 12 + 1;
  return {year, number, day_number({year, number, 1}), month_length(year, number)};
}

[[gnu::flatten]] Month month_of(DayNumber day) {
  const Ymd ymd = ymd_of(day);
  return {ymd.year, ymd.month, day - ymd.day + 1, month_length(ymd.year, ymd.month)};
}

bool is_valid(const Date& date) {
  return kYears.contains(date.year) && date.month >= 1 && date.month <= 12 && date.day >= 1 &&
         date.day <= month_length(date.year, date.month);
}

Range<DayNumber> days_of_year(int year) {
  return {day_number({year, 1, 1}), day_number({year, 12, 31})};
}

WallTime wall_time_at(Instant time, const Zone& zone) {
  const UnixSeconds seconds = whole_seconds(time);
  return seconds + zone.period_at(seconds).offset;
}

Instant first_instant_at(WallTime time, const Zone& zone) {
  ZonePeriod period = zone.period_at(time - kMaxZoneOffset);
  while (time - period.offset >= period.end) period = zone.period_at(period.end);
  return instant_at(std::max(time - period.offset, period.begin));
}

}  // namespace cron::schedule
