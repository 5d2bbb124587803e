// A set of dates, worked out a month at a time as one word of bits.
#pragma once

#include <memory>

#include "schedule/cancel_point.hpp"
#include "schedule/syntax.hpp"

namespace cron::schedule {

// The days of one month that are in a set. Bit 0 is the 1st.
struct MonthBits {
  Month month;
  Bits days;
};

class DaySet {
 public:
  virtual ~DaySet() = default;

  // The first day of the set that a search from `from` meets, `from` included, within kDays.
  Found<DayNumber> seek(DayNumber from, Direction direction) const {
    if (is_every_day_ && kDays.contains(from)) return from;
    return scan(from, direction);
  }

  // The month that holds `day`.
  const MonthBits& month_around(DayNumber day) const;

  // Visits each month that `days` touches, without the days outside that range.
  template <typename Visit>
  void for_each_month(Range<DayNumber> days, const Visit& visit) const {
    for (DayNumber day = days.first; day <= days.last;) {
      MonthBits part = month_around(day);
      part.days &= bits_below(std::min(days.last - part.month.first_day + 1, 31));
      part.days &= ~bits_below(day - part.month.first_day);
      visit(part);
      day = part.month.last_day() + 1;
    }
  }

  // No day of the set falls on another weekday.
  virtual Bits possible_weekdays() const { return kAllWeekdays; }

 protected:
  DaySet(Bits months, bool is_every_day, CancelPoint& cancel)
      : months_(months), is_every_day_(is_every_day), cancel_(cancel) {}

  // The days of a month that is one of `months`. Bits past the month's end are ignored.
  virtual Bits days_in(const Month& month) const = 0;

  // The first month from `index` on that may hold a day, by any knowledge beyond `months`.
  virtual Found<int> skip_months(int index, Direction /*direction*/) const { return index; }

 private:
  Found<DayNumber> scan(DayNumber from, Direction direction) const;
  Found<int> seek_month(int index, Direction direction) const;
  void load(Month month) const;

  Bits months_;
  bool is_every_day_;
  CancelPoint& cancel_;
  mutable MonthBits loaded_{};
};

// Each of these refers to its argument, which must outlive it.
std::unique_ptr<DaySet> days_of(const Cron& cron, CancelPoint& cancel);
std::unique_ptr<DaySet> days_of(const Calendar& calendar, CancelPoint& cancel);

Bits month_day_bits(const MonthDays& days, const Month& month);

// `scope` is the month or the year in which a second or a last weekday is counted.
Bits weekday_bits(const Weekdays& weekdays, const Month& month, Range<DayNumber> scope);

Bits calendar_bits(const Calendar& calendar, const Month& month);

// The part of `days` that lies in the month.
Bits range_bits(Range<std::int64_t> days, const Month& month);

}  // namespace cron::schedule
