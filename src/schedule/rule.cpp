#include "schedule/rule.hpp"

namespace cron::schedule {
namespace {

bool names_dates(const Rule& rule) {
  return !rule.days.empty() || !rule.year_days.empty() || !rule.dates.empty();
}

// Weeks that start on `week_start`, counted from one near the epoch.
std::int64_t week_of(std::int64_t day, int week_start) {
  return floor_div(day + weekday_of(0) - week_start, 7);
}

Range<std::int64_t> days_of_week(std::int64_t week, int week_start) {
  const std::int64_t first = week * 7 + week_start - weekday_of(0);
  return {first, first + 6};
}

// The member of `range` at a position that counts from 1 at its start or from -1 at its end.
std::int64_t at_position(Range<std::int64_t> range, int position) {
  return position > 0 ? range.first + position - 1 : range.last + position + 1;
}

// Week 1 is the first with four days in the year, so the one that holds the 4th of January.
Bits week_number_bits(const Rule& rule, const Month& month) {
  const int first_year = month.year - (month.number == 1 ? 1 : 0);
  const int last_year = month.year + (month.number == 12 ? 1 : 0);
  Bits bits = 0;
  for (int year = first_year; year <= last_year; ++year) {
    const Range<std::int64_t> weeks{week_of(day_number({year, 1, 4}), rule.week_start),
                                    week_of(day_number({year + 1, 1, 4}), rule.week_start) - 1};
    for (const int position : rule.weeks) {
      const std::int64_t week = at_position(weeks, position);
      if (weeks.contains(week)) bits |= range_bits(days_of_week(week, rule.week_start), month);
    }
  }
  return bits;
}

Bits year_day_bits(const Rule& rule, const Month& month) {
  const Range<DayNumber> year = days_of_year(month.year);
  Bits bits = 0;
  for (const int position : rule.year_days) {
    const std::int64_t day = at_position({year.first, year.last}, position);
    bits |= range_bits({day, day}, month);
  }
  return bits;
}

Bits date_bits(const Rule& rule, const Month& month) {
  Bits bits = 0;
  for (const int year : {0, month.year}) {
    const int first = year * 10'000 + month.number * 100 + 1;
    for (auto date = std::lower_bound(rule.dates.begin(), rule.dates.end(), first);
         date != rule.dates.end() && *date < first + 31; ++date) {
      bits |= bit(*date - first);
    }
  }
  return bits;
}

// The months of any year that lie within `margin` days of the day at a position in the year.
Bits months_near(int year_day, int margin) {
  const Range<DayNumber> year = days_of_year(kYears.first);
  const auto day = static_cast<DayNumber>(at_position({year.first, year.last}, year_day));
  return bit(date_of(day - margin).month) | bit(date_of(day + margin).month);
}

// The months worth looking at. One that holds no day of the rule costs only time.
Bits possible_months(const Rule& rule) {
  Bits months = 0;
  for (const int date : rule.dates) months |= bit(date / 100 % 100);
  for (const int day : rule.year_days) months |= months_near(day, 1);
  for (const int week : rule.weeks) months |= months_near(week * 7 + (week > 0 ? -3 : 3), 7);
  if (rule.months != 0) return rule.months;
  return months != 0 ? months : kAllMonths;
}

class RuleDays final : public DaySet {
 public:
  RuleDays(const Rule& rule, Stride periods, CancelPoint& cancel)
      : DaySet(possible_months(rule),
               periods.step == 1 && rule.weekdays.empty() && filters_only_weekdays(rule), cancel),
        rule_(rule),
        periods_(periods) {}

  Bits possible_weekdays() const override {
    return rule_.weekdays.empty() || !rule_.weekdays.nth.empty() ? kAllWeekdays
                                                                 : rule_.weekdays.every;
  }

 private:
  Bits days_in(const Month& month) const override {
    Bits bits = period_bits(month);
    if (bits == 0) return 0;
    if (!rule_.days.empty()) bits &= month_day_bits(rule_.days, month);
    if (!rule_.weekdays.empty()) bits &= weekday_bits(rule_.weekdays, month, weekday_scope(month));
    if (!rule_.year_days.empty()) bits &= year_day_bits(rule_, month);
    if (!rule_.weeks.empty()) bits &= week_number_bits(rule_, month);
    if (!rule_.dates.empty()) bits &= date_bits(rule_, month);
    for (const Calendar& calendar : rule_.excluded) bits &= ~calendar_bits(calendar, month);
    return bits;
  }

  Found<int> skip_months(int index, Direction direction) const override {
    if (periods_.step == 1 || rule_.frequency < Frequency::monthly) return index;
    const int length = rule_.frequency == Frequency::yearly ? 12 : 1;
    const std::int64_t period = periods_.seek(floor_div(index, length), direction);
    if (beyond<std::int64_t>(period * length / 12, kYears.exit(direction), direction)) {
      return std::nullopt;
    }
    return farther(index, static_cast<int>(seconds_of(period, length).entry(direction)), direction);
  }

  Range<DayNumber> weekday_scope(const Month& month) const {
    if (rule_.frequency == Frequency::yearly && rule_.months == 0) return days_of_year(month.year);
    return {month.first_day, month.last_day()};
  }

  Bits period_bits(const Month& month) const {
    if (periods_.step == 1) return ~Bits{0};
    if (rule_.frequency >= Frequency::monthly) {
      const int period = rule_.frequency == Frequency::yearly ? month.year : month.index();
      return periods_.contains(period) ? ~Bits{0} : 0;
    }
    const bool is_weekly = rule_.frequency == Frequency::weekly;
    const std::int64_t last = period_of(month.last_day(), rule_);
    Bits bits = 0;
    for (std::int64_t period = periods_.seek(period_of(month.first_day, rule_), Direction::forward);
         period <= last; period += periods_.step) {
      bits |= is_weekly ? range_bits(days_of_week(period, rule_.week_start), month)
                        : bit(static_cast<int>(period - month.first_day));
    }
    return bits;
  }

  const Rule& rule_;
  Stride periods_;
};

void take_day_from(DayNumber anchor, Rule& rule) {
  const bool is_yearly = rule.frequency == Frequency::yearly;
  if (rule.frequency == Frequency::weekly || !rule.weeks.empty()) {
    rule.weekdays.every = bit(weekday_of(anchor));
    return;
  }
  const Date date = date_of(anchor);
  rule.days.numbers = bit(date.day);
  if (is_yearly && rule.months == 0) rule.months = bit(date.month);
}

}  // namespace

Rule anchored(Rule rule, WallTime anchor) {
  if (leaves_day_open(rule)) take_day_from(day_of(anchor), rule);
  const auto fill = [&](Bits& field, Frequency frequency, Bits all, int value) {
    if (field == 0) field = rule.frequency > frequency ? bit(value) : all;
  };
  const int time = second_of_day(anchor);
  fill(rule.clock.hours, Frequency::hourly, kAllHours, time / kHour);
  fill(rule.clock.minutes, Frequency::minutely, kAllSixty, time / kMinute % 60);
  fill(rule.clock.seconds, Frequency::secondly, kAllSixty, time % kMinute);
  return rule;
}

bool leaves_day_open(const Rule& rule) {
  return rule.frequency >= Frequency::weekly && rule.weekdays.empty() && !names_dates(rule);
}

bool leaves_time_open(const Rule& rule) {
  return (rule.clock.hours == 0 && rule.frequency > Frequency::hourly) ||
         (rule.clock.minutes == 0 && rule.frequency > Frequency::minutely) ||
         (rule.clock.seconds == 0 && rule.frequency > Frequency::secondly);
}

bool depends_on_anchor(const Rule& rule) {
  return rule.interval > 1 || rule.count || leaves_day_open(rule) || leaves_time_open(rule);
}

bool is_continuous(const Rule& rule) {
  return rule.frequency < Frequency::hourly ||
         (rule.frequency == Frequency::hourly && rule.interval == 1 && rule.clock.hours == 0);
}

int period_length(Frequency frequency) {
  if (frequency == Frequency::secondly) return 1;
  if (frequency == Frequency::minutely) return kMinute;
  return frequency == Frequency::hourly ? kHour : kDay;
}

std::int64_t period_of(DayNumber day, const Rule& rule) {
  if (rule.frequency == Frequency::yearly) return date_of(day).year;
  if (rule.frequency == Frequency::monthly) return month_of(day).index();
  return rule.frequency == Frequency::weekly ? week_of(day, rule.week_start) : day;
}

Range<DayNumber> period_around(DayNumber day, const Rule& rule) {
  if (rule.frequency == Frequency::yearly) return days_of_year(date_of(day).year);
  if (rule.frequency == Frequency::monthly) {
    const Month month = month_of(day);
    return {month.first_day, month.last_day()};
  }
  const Range<std::int64_t> week = days_of_week(week_of(day, rule.week_start), rule.week_start);
  return {static_cast<DayNumber>(week.first), static_cast<DayNumber>(week.last)};
}

std::unique_ptr<DaySet> days_of(const Rule& rule, Stride periods, CancelPoint& cancel) {
  return std::make_unique<RuleDays>(rule, periods, cancel);
}

bool filters_only_weekdays(const Rule& rule) {
  return rule.months == 0 && rule.weeks.empty() && !names_dates(rule) && rule.excluded.empty();
}

}  // namespace cron::schedule
