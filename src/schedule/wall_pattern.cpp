#include "schedule/wall_pattern.hpp"

#include <array>
#include <cstdlib>
#include <utility>
#include <vector>

#include "schedule/grid.hpp"
#include "schedule/rule.hpp"

namespace cron::schedule {
namespace {

// A weekly, monthly or yearly rule with BYSETPOS, which picks among the times of a whole period.
class PositionPattern final : public WallPattern {
 public:
  PositionPattern(const Rule& rule, std::unique_ptr<DaySet> days)
      : rule_(rule), days_(std::move(days)), times_(rule.clock), per_day_(times_.size()) {}

  Found<WallTime> seek(WallTime from, Direction direction) const override {
    Found<DayNumber> day = days_->seek(day_of(from), direction);
    for (; day; day = days_->seek(period_.exit(direction) + sign(direction), direction)) {
      if (!period_.contains(*day)) load(*day);
      if (const auto found = seek_sorted(picked_, from, direction)) return found;
      if (picked_.empty() && is_out_of_reach()) break;
    }
    return std::nullopt;
  }

 private:
  void load(DayNumber day) const {
    const Range<DayNumber> period = period_around(day, rule_);
    candidates_.clear();
    days_->for_each_month(period, [&](const MonthBits& part) {
      for_each_bit(part.days, [&](int i) { candidates_.push_back(part.month.first_day + i); });
    });
    period_ = period;
    picked_.clear();
    const int size = static_cast<int>(candidates_.size()) * per_day_;
    for_each_position(rule_.positions, size, [&](int index) {
      const DayNumber picked = candidates_[static_cast<std::size_t>(index / per_day_)];
      picked_.push_back(midnight_of(picked) + times_.at(index % per_day_));
    });
    sort_unique(picked_);
  }

  // Spares the walk through 400,000 weeks of which none can have enough times.
  bool is_out_of_reach() const {
    const int most = std::popcount(days_->possible_weekdays()) * per_day_;
    return rule_.frequency == Frequency::weekly &&
           std::all_of(rule_.positions.begin(), rule_.positions.end(),
                       [most](int position) { return std::abs(position) > most; });
  }

  const Rule& rule_;
  std::unique_ptr<DaySet> days_;
  TimeSet times_;
  int per_day_;
  mutable Range<DayNumber> period_{0, -1};
  mutable std::vector<DayNumber> candidates_;
  mutable std::vector<WallTime> picked_;
};

// pg_cron_helper's daily rule, in which each time follows from the one before.
class PutOffPattern final : public WallPattern {
 public:
  PutOffPattern(const Rule& rule, WallTime anchor, std::unique_ptr<WallPattern> allowed)
      : allowed_(std::move(allowed)),
        days_apart_(rule.interval),
        unmarked_(allowed_->seek(anchor, Direction::forward)) {
    if (filters_only_weekdays(rule)) find_cycle();
  }

  Found<WallTime> seek(WallTime from, Direction direction) const override {
    const WallTime shift = cycle_ && from > cycle_->origin
                               ? cycle_->seek(from, Direction::backward) - cycle_->origin
                               : 0;
    const Found<WallTime> found = walk(from - shift, direction);
    return found ? Found(*found + shift) : std::nullopt;
  }

 private:
  static constexpr std::size_t kDenseMarks = 4096;
  static constexpr int kSparseMarkDistance = 64;

  Found<WallTime> after(WallTime time) const {
    const std::int64_t day = day_of(time) + days_apart_;
    if (day > kDays.last) return std::nullopt;
    return allowed_->seek(day * kDay, Direction::forward);
  }

  // Where only the weekday decides, the times repeat as soon as a weekday does. The first time is
  // left out, as it may be later in its day than the rest.
  void find_cycle() {
    std::array<Found<WallTime>, 7> seen;
    for (auto time = unmarked_ ? after(*unmarked_) : std::nullopt; time; time = after(*time)) {
      auto& earlier = seen.at(static_cast<std::size_t>(weekday_of(day_of(*time))));
      if (earlier) {
        cycle_ = Stride{*earlier, *time - *earlier};
        return;
      }
      earlier = time;
    }
  }

  // Notes times up to `limit`, from which later walks can start.
  void mark_up_to(WallTime limit) const {
    while (unmarked_ && *unmarked_ <= limit) {
      Found<WallTime> next = unmarked_;
      const int distance = marks_.size() < kDenseMarks ? 1 : kSparseMarkDistance;
      for (int i = 0; i < distance && next; ++i) next = after(*next);
      marks_.push_back(*unmarked_);
      unmarked_ = next;
    }
  }

  Found<WallTime> walk(WallTime from, Direction direction) const {
    mark_up_to(from);
    Found<WallTime> behind = seek_sorted(marks_, from, Direction::backward);
    if (recent_ <= from) behind = std::max(behind, recent_);
    Found<WallTime> ahead = behind;
    if (!behind) ahead = marks_.empty() ? unmarked_ : marks_.front();
    for (; ahead && *ahead < from; ahead = after(*ahead)) behind = ahead;
    recent_ = behind;
    return direction == Direction::forward || ahead == from ? ahead : behind;
  }

  std::unique_ptr<WallPattern> allowed_;
  std::int64_t days_apart_;
  std::optional<Stride> cycle_;
  mutable std::vector<WallTime> marks_;
  mutable Found<WallTime> unmarked_;  // the time to note next
  mutable Found<WallTime> recent_;    // where the last walk ended
};

}  // namespace

std::int64_t WallPattern::count(Range<WallTime> range) const {
  std::int64_t total = 0;
  for (auto time = seek(range.first, Direction::forward); time && *time <= range.last;
       time = seek(*time + 1, Direction::forward)) {
    ++total;
  }
  return total;
}

std::unique_ptr<WallPattern> pattern_of(const Rule& rule, WallTime anchor, CancelPoint& cancel) {
  const bool steps_by_date = rule.frequency >= Frequency::daily && !rule.puts_off;
  const Stride periods =
      steps_by_date ? Stride{period_of(day_of(anchor), rule), rule.interval} : Stride{};
  std::unique_ptr<DaySet> days = days_of(rule, periods, cancel);
  if (rule.frequency > Frequency::daily && !rule.positions.empty()) {
    return std::make_unique<PositionPattern>(rule, std::move(days));
  }
  const int length = period_length(rule.frequency);
  TimeSet times(rule.clock);
  if (!rule.positions.empty()) times.keep_positions(rule.positions, length);
  const Slots slots{length, {floor_div(anchor, length), length < kDay ? rule.interval : 1}};
  auto grid = std::make_unique<Grid>(std::move(days), std::move(times), slots, cancel);
  if (rule.puts_off) return std::make_unique<PutOffPattern>(rule, anchor, std::move(grid));
  return grid;
}

WallTime CountLimit::clamp(WallTime time, const WallPattern& pattern) {
  constexpr std::int64_t kFewTimes = 16;
  while (remaining_ > 0 && counted_to_ < std::min(time, kWallTimes.last)) {
    if (remaining_ > kFewTimes) {
      count_a_year(pattern);
      continue;
    }
    const Found<WallTime> next = pattern.seek(counted_to_ + 1, Direction::forward);
    counted_to_ = next.value_or(kWallTimes.last);
    if (next) --remaining_;
  }
  return remaining_ == 0 ? std::min(time, counted_to_) : time;
}

// Stops at a midnight, as whole days are the quickest to count.
void CountLimit::count_a_year(const WallPattern& pattern) {
  const WallTime next = pattern.seek(counted_to_ + 1, Direction::forward).value_or(kWallTimes.last);
  const WallTime end = seconds_of(std::min(day_of(next) + 365, kDays.last), kDay).last;
  const std::int64_t found =
      pattern.count({std::max(counted_to_ + 1, midnight_of(day_of(next))), end});
  if (found >= remaining_) {
    finish_within(end, pattern);
  } else {
    remaining_ -= found;
    counted_to_ = end;
  }
}

// Halves the stretch that is known to hold the last time.
void CountLimit::finish_within(WallTime end, const WallPattern& pattern) {
  while (counted_to_ + 1 < end) {
    const WallTime middle = counted_to_ + (end - counted_to_) / 2;
    const std::int64_t found = pattern.count({counted_to_ + 1, middle});
    if (found >= remaining_) {
      end = middle;
    } else {
      remaining_ -= found;
      counted_to_ = middle;
    }
  }
  counted_to_ = end;
  remaining_ = 0;
}

}  // namespace cron::schedule
