// The common pattern: the same times of day on each day of a set.
#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "schedule/day_set.hpp"
#include "schedule/time_set.hpp"
#include "schedule/wall_pattern.hpp"

namespace cron::schedule {

// The hours, minutes or seconds that a rule with an INTERVAL steps on, counted from the epoch.
struct Slots {
  int length = kDay;
  Stride stride{};
};

// Those times of `times`, on the days of `days`, that lie in one of `slots`.
class Grid final : public WallPattern {
 public:
  Grid(std::unique_ptr<DaySet> days, TimeSet times, Slots slots, CancelPoint& cancel)
      : days_(std::move(days)), times_(std::move(times)), slots_(slots), cancel_(cancel) {}

  Found<WallTime> seek(WallTime from, Direction direction) const override;
  std::int64_t count(Range<WallTime> range) const override;
  const Grid* grid() const override { return this; }

  const DaySet& days() const { return *days_; }
  const TimeSet& times() const { return times_; }
  bool has_all_slots() const { return slots_.stride.step == 1; }

  // How many slots of the day pass before the first that is stepped on.
  std::int64_t phase_on(DayNumber day) const;

 private:
  Found<WallTime> seek_in_any_slot(WallTime from, Direction direction) const;
  Found<WallTime> seek_in_slots(WallTime from, Direction direction) const;
  bool slots_ever_meet_times() const;
  int count_in_phase(std::int64_t phase, Range<int> seconds) const;
  int count_in_phase(std::int64_t phase) const;
  std::int64_t count_on_days(Range<DayNumber> days) const;

  std::unique_ptr<DaySet> days_;
  TimeSet times_;
  Slots slots_;
  CancelPoint& cancel_;
  mutable std::vector<int> count_by_phase_;  // -1 until it is needed
};

}  // namespace cron::schedule
