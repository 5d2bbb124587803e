#include "schedule/time_set.hpp"

#include <utility>

namespace cron::schedule {
namespace {

int nth_bit(Bits bits, int index) {
  for (; index > 0; --index) bits &= bits - 1;
  return std::countr_zero(bits);
}

int bits_before(Bits bits, int number) {
  return std::popcount(bits & bits_below(number));
}

// Like an odometer: the lowest field that can move on does, and those below it start again.
Found<int> seek_on_clock(const Clock& clock, int from, Direction direction) {
  const int hour = from / kHour;
  const int minute = from / kMinute % 60;
  const int restart = pick(direction, 0, 63);
  const int first_second = seek_bit(clock.seconds, restart, direction);
  if (has_bit(clock.hours, hour)) {
    if (has_bit(clock.minutes, minute)) {
      const int second = seek_bit(clock.seconds, from % kMinute, direction);
      if (second != kNoBit) return hour * kHour + minute * kMinute + second;
    }
    const int next_minute = seek_bit(clock.minutes, minute + sign(direction), direction);
    if (next_minute != kNoBit) return hour * kHour + next_minute * kMinute + first_second;
  }
  const int next_hour = seek_bit(clock.hours, hour + sign(direction), direction);
  if (next_hour == kNoBit) return std::nullopt;
  return next_hour * kHour + seek_bit(clock.minutes, restart, direction) * kMinute + first_second;
}

}  // namespace

void TimeSet::keep_positions(const std::vector<int>& positions, int length) {
  const TimeSet period({length > kHour ? clock_.hours : 1, length > kMinute ? clock_.minutes : 1,
                        length > 1 ? clock_.seconds : 1});
  std::vector<int> kept;
  for_each_position(positions, period.size(), [&](int index) { kept.push_back(period.at(index)); });
  sort_unique(kept);
  if (kept.empty()) {
    clock_.seconds = 0;
  } else if (length == kDay) {
    listed_ = std::move(kept);
  } else if (length == kHour) {
    for_each_bit(clock_.hours, [&](int hour) {
      for (const int time : kept) listed_.push_back(hour * kHour + time);
    });
  } else if (length == kMinute) {
    clock_.seconds = 0;
    for (const int second : kept) clock_.seconds |= bit(second);
  }
}

Found<int> TimeSet::seek(int from, Direction direction) const {
  if (empty()) return std::nullopt;
  return is_whole_clock() ? seek_on_clock(clock_, from, direction)
                          : seek_sorted(listed_, from, direction);
}

int TimeSet::size() const {
  if (!is_whole_clock()) return static_cast<int>(listed_.size());
  return std::popcount(clock_.hours) * std::popcount(clock_.minutes) *
         std::popcount(clock_.seconds);
}

int TimeSet::at(int index) const {
  if (!is_whole_clock()) return listed_[static_cast<std::size_t>(index)];
  const int per_minute = std::popcount(clock_.seconds);
  const int per_hour = per_minute * std::popcount(clock_.minutes);
  return nth_bit(clock_.hours, index / per_hour) * kHour +
         nth_bit(clock_.minutes, index % per_hour / per_minute) * kMinute +
         nth_bit(clock_.seconds, index % per_minute);
}

int TimeSet::count_before(int time) const {
  if (!is_whole_clock()) {
    return static_cast<int>(std::lower_bound(listed_.begin(), listed_.end(), time) -
                            listed_.begin());
  }
  const int hour = time / kHour;
  const int minute = time / kMinute % 60;
  int minutes = bits_before(clock_.hours, hour) * std::popcount(clock_.minutes);
  int seconds = 0;
  if (has_bit(clock_.hours, hour)) {
    minutes += bits_before(clock_.minutes, minute);
    if (has_bit(clock_.minutes, minute)) seconds = bits_before(clock_.seconds, time % kMinute);
  }
  return minutes * std::popcount(clock_.seconds) + seconds;
}

}  // namespace cron::schedule
