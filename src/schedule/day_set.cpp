#include "schedule/day_set.hpp"

namespace cron::schedule {
namespace {

constexpr Range<int> kMonthIndexes{kYears.first * 12, kYears.last * 12 + 11};
constexpr int kSunday = 0;
constexpr int kSaturday = 6;

// The Monday to Friday nearest to a day, without leaving the month. Both count from 0.
int nearest_weekday(int day, const Month& month) {
  const int weekday = weekday_of(month.first_day + day);
  if (weekday == kSaturday) return day == 0 ? day + 2 : day - 1;
  if (weekday == kSunday) return day == month.length - 1 ? day - 2 : day + 1;
  return day;
}

class CronDays final : public DaySet {
 public:
  CronDays(const Cron& cron, CancelPoint& cancel)
      : DaySet(cron.months,
               cron.months == kAllMonths && cron.days.numbers == kAllMonthDays &&
                   cron.weekdays.every == kAllWeekdays && cron.years.empty(),
               cancel),
        cron_(cron) {}

 private:
  Bits days_in(const Month& month) const override {
    if (!cron_.years.empty() &&
        !std::binary_search(cron_.years.begin(), cron_.years.end(), month.year)) {
      return 0;
    }
    Bits days = month_day_bits(cron_.days, month);
    for_each_bit(month_day_bits(cron_.nearest_weekdays, month),
                 [&](int day) { days |= bit(nearest_weekday(day, month)); });
    const Bits weekdays = weekday_bits(cron_.weekdays, month, {month.first_day, month.last_day()});
    return cron_.either_day ? days | weekdays : days & weekdays;
  }

  Found<int> skip_months(int index, Direction direction) const override {
    if (cron_.years.empty()) return index;
    const Found<int> year = seek_sorted(cron_.years, index / 12, direction);
    if (!year) return std::nullopt;
    return farther(index, *year * 12 + pick(direction, 0, 11), direction);
  }

  const Cron& cron_;
};

class CalendarDays final : public DaySet {
 public:
  CalendarDays(const Calendar& calendar, CancelPoint& cancel)
      : DaySet(kAllMonths, false, cancel), calendar_(calendar) {}

 private:
  Bits days_in(const Month& month) const override { return calendar_bits(calendar_, month); }

  Found<int> skip_months(int index, Direction direction) const override {
    const Month month = month_at(index);
    const Found<DayNumber> day =
        seek_sorted(*calendar_.days, pick(direction, month.first_day, month.last_day()), direction);
    return day ? Found(month_of(*day).index()) : std::nullopt;
  }

  const Calendar& calendar_;
};

}  // namespace

const MonthBits& DaySet::month_around(DayNumber day) const {
  if (day < loaded_.month.first_day || day > loaded_.month.last_day()) load(month_of(day));
  return loaded_;
}

void DaySet::load(Month month) const {
  cancel_.pass();
  const bool is_allowed = has_bit(months_, month.number);
  loaded_.month = month;
  loaded_.days = is_allowed ? days_in(loaded_.month) & bits_below(month.length) : 0;
}

Found<DayNumber> DaySet::scan(DayNumber from, Direction direction) const {
  if (beyond(from, kDays.exit(direction), direction)) return std::nullopt;
  from = std::min(from, kDays.last);
  month_around(from);
  for (;;) {
    const int day = seek_bit(loaded_.days, from - loaded_.month.first_day, direction);
    if (day != kNoBit) return loaded_.month.first_day + day;
    const Found<int> index = seek_month(loaded_.month.index() + sign(direction), direction);
    if (!index) return std::nullopt;
    load(month_at(*index));
  }
}

Found<int> DaySet::seek_month(int index, Direction direction) const {
  // Three years side by side let the search run out of the middle one at either end.
  const Bits year = months_ >> 1U;
  const int from = 12 + static_cast<int>(floor_mod(index, 12));
  const int allowed = seek_bit(year | year << 12U | year << 24U, from, direction);
  const Found<int> found = skip_months(index + allowed - from, direction);
  return found && !beyond(*found, kMonthIndexes.exit(direction), direction) ? found : std::nullopt;
}

std::unique_ptr<DaySet> days_of(const Cron& cron, CancelPoint& cancel) {
  return std::make_unique<CronDays>(cron, cancel);
}

std::unique_ptr<DaySet> days_of(const Calendar& calendar, CancelPoint& cancel) {
  return std::make_unique<CalendarDays>(calendar, cancel);
}

Bits month_day_bits(const MonthDays& days, const Month& month) {
  Bits bits = (days.numbers >> 1U) & bits_below(month.length);
  for_each_bit(days.before_last & bits_below(month.length),
               [&](int distance) { bits |= bit(month.length - 1 - distance); });
  return bits;
}

Bits weekday_bits(const Weekdays& weekdays, const Month& month, Range<DayNumber> scope) {
  constexpr Bits kSixWeeks = bit(0) | bit(7) | bit(14) | bit(21) | bit(28) | bit(35);
  Bits bits = (weekdays.every * kSixWeeks) >> weekday_of(month.first_day);
  for (const auto [position, weekday] : weekdays.nth) {
    const Direction direction = position > 0 ? Direction::forward : Direction::backward;
    const Stride same_weekday{weekday - weekday_of(0), 7};
    const int weeks = position - sign(direction);
    const std::int64_t day =
        same_weekday.seek(scope.entry(direction), direction) + std::int64_t{7} * weeks;
    bits |= range_bits({day, day}, month);
  }
  return bits;
}

Bits calendar_bits(const Calendar& calendar, const Month& month) {
  const std::vector<DayNumber>& days = *calendar.days;
  Bits bits = 0;
  for (auto day = std::lower_bound(days.begin(), days.end(), month.first_day);
       day != days.end() && *day <= month.last_day(); ++day) {
    bits |= bit(*day - month.first_day);
  }
  return bits;
}

Bits range_bits(Range<std::int64_t> days, const Month& month) {
  const auto before = [&](std::int64_t day) {
    return bits_below(
        static_cast<int>(std::clamp<std::int64_t>(day - month.first_day, 0, month.length)));
  };
  return before(days.last + 1) & ~before(days.first);
}

}  // namespace cron::schedule
