#include "schedule/grid.hpp"

#include <numeric>

namespace cron::schedule {
namespace {

constexpr Range<int> kWholeDay{0, kDay - 1};

// After this many times outside the slots, a search starts to ask which days can hold one at all.
constexpr int kMissesBeforeCounting = 64;

}  // namespace

Found<WallTime> Grid::seek(WallTime from, Direction direction) const {
  if (times_.empty()) return std::nullopt;
  return has_all_slots() ? seek_in_any_slot(from, direction) : seek_in_slots(from, direction);
}

Found<WallTime> Grid::seek_in_any_slot(WallTime from, Direction direction) const {
  const DayNumber today = day_of(from);
  const Found<int> later_today = times_.seek(second_of_day(from), direction);
  const Found<DayNumber> day =
      days_->seek(later_today ? today : today + sign(direction), direction);
  if (!day) return std::nullopt;
  const Found<int> time =
      *day == today ? later_today : times_.seek(kWholeDay.entry(direction), direction);
  return midnight_of(*day) + *time;
}

// The slots and the times leap over each other until they agree.
Found<WallTime> Grid::seek_in_slots(WallTime from, Direction direction) const {
  for (std::int64_t misses = 0;; ++misses) {
    const std::int64_t slot = slots_.stride.seek(floor_div(from, slots_.length), direction);
    const Range<WallTime> in_slot = seconds_of(slot, slots_.length);
    from = farther(from, in_slot.entry(direction), direction);
    if (beyond(from, kWallTimes.exit(direction), direction)) return std::nullopt;
    const Found<WallTime> time = seek_in_any_slot(from, direction);
    if (!time || in_slot.contains(*time)) return time;
    from = *time;
    if (misses < kMissesBeforeCounting) continue;
    if (misses == kMissesBeforeCounting && !slots_ever_meet_times()) return std::nullopt;
    cancel_.pass();
    if (count_in_phase(phase_on(day_of(from))) == 0) {
      from = seconds_of(day_of(from), kDay).exit(direction) + sign(direction);
    }
  }
}

std::int64_t Grid::phase_on(DayNumber day) const {
  const std::int64_t first = midnight_of(day) / slots_.length;
  return slots_.stride.seek(first, Direction::forward) - first;
}

// From week to week, a weekday's phase takes just the values that are equal modulo `common`.
bool Grid::slots_ever_meet_times() const {
  const std::int64_t per_day = kDay / slots_.length;
  const std::int64_t common = std::gcd(slots_.stride.step, 7 * per_day);
  const std::int64_t phases = std::min(slots_.stride.step, per_day);
  for (DayNumber day = 0; day < 7; ++day) {
    if (!has_bit(days_->possible_weekdays(), weekday_of(day))) continue;
    for (std::int64_t phase = phase_on(day) % common; phase < phases; phase += common) {
      if (count_in_phase(phase) > 0) return true;
    }
  }
  return false;
}

int Grid::count_in_phase(std::int64_t phase, Range<int> seconds) const {
  const auto count_between = [&](std::int64_t first, std::int64_t last) {
    return times_.count_before(static_cast<int>(std::min<std::int64_t>(last, seconds.last)) + 1) -
           times_.count_before(static_cast<int>(std::max<std::int64_t>(first, seconds.first)));
  };
  if (has_all_slots()) return count_between(seconds.first, seconds.last);
  const Stride stride{phase, slots_.stride.step};
  const std::int64_t first = stride.seek(seconds.first / slots_.length, Direction::forward);
  const std::int64_t last = stride.seek(seconds.last / slots_.length, Direction::backward);
  const auto count_in = [&](std::int64_t slot) {
    const Range<WallTime> in_slot = seconds_of(slot, slots_.length);
    return count_between(in_slot.first, in_slot.last);
  };
  const int per_slot = times_.count_before(slots_.length);
  const Clock& clock = times_.clock();
  const bool slots_are_alike = clock.hours == kAllHours &&
                               (slots_.length > kMinute || clock.minutes == kAllSixty) &&
                               (slots_.length > 1 || clock.seconds == kAllSixty);
  if (slots_are_alike && first < last) {
    const auto between = static_cast<int>((last - first) / stride.step - 1);
    return count_in(first) + between * per_slot + count_in(last);
  }
  int total = 0;
  for (std::int64_t slot = first; slot <= last; slot += stride.step) total += count_in(slot);
  return total;
}

int Grid::count_in_phase(std::int64_t phase) const {
  const std::int64_t per_day = kDay / slots_.length;
  if (phase >= per_day) return 0;
  count_by_phase_.resize(static_cast<std::size_t>(std::min(slots_.stride.step, per_day)), -1);
  int& known = count_by_phase_[static_cast<std::size_t>(phase)];
  if (known < 0) known = count_in_phase(phase, kWholeDay);
  return known;
}

std::int64_t Grid::count_on_days(Range<DayNumber> days) const {
  const std::int64_t per_day = times_.size();
  std::int64_t total = 0;
  days_->for_each_month(days, [&](const MonthBits& part) {
    if (has_all_slots()) {
      total += std::popcount(part.days) * per_day;
      return;
    }
    for_each_bit(part.days,
                 [&](int day) { total += count_in_phase(phase_on(part.month.first_day + day)); });
  });
  return total;
}

std::int64_t Grid::count(Range<WallTime> range) const {
  const auto count_on = [&](DayNumber day, Range<int> seconds) {
    const MonthBits part = days_->month_around(day);
    const bool is_in_set = has_bit(part.days, day - part.month.first_day);
    if (!is_in_set) return 0;
    return seconds == kWholeDay ? count_in_phase(phase_on(day))
                                : count_in_phase(phase_on(day), seconds);
  };
  const Range<DayNumber> days{day_of(range.first), day_of(range.last)};
  const Range<int> seconds{second_of_day(range.first), second_of_day(range.last)};
  if (days.first == days.last) return count_on(days.first, seconds);
  return count_on(days.first, {seconds.first, kWholeDay.last}) +
         count_on_days({days.first + 1, days.last - 1}) + count_on(days.last, {0, seconds.last});
}

}  // namespace cron::schedule
