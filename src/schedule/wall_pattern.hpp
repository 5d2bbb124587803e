// The wall-clock times that a cron expression, a rule or a calendar names, before any time zone
// turns them into instants.
#pragma once

#include <memory>

#include "schedule/cancel_point.hpp"
#include "schedule/syntax.hpp"

namespace cron::schedule {

class Grid;

class WallPattern {
 public:
  virtual ~WallPattern() = default;

  // The first time that a search from `from` meets, `from` included.
  virtual Found<WallTime> seek(WallTime from, Direction direction) const = 0;

  virtual std::int64_t count(Range<WallTime> range) const;

  // The pattern as days and times of day, if it is that regular.
  virtual const Grid* grid() const { return nullptr; }
};

// The times of an anchored rule, whatever its COUNT and UNTIL. They may start before the anchor.
// Refers to `rule`.
std::unique_ptr<WallPattern> pattern_of(const Rule& rule, WallTime anchor, CancelPoint& cancel);

// Finds where a COUNT runs out, counting no further than it is asked about.
class CountLimit {
 public:
  CountLimit(WallTime start, std::int64_t count) : counted_to_(start - 1), remaining_(count) {}

  // `time`, or the last counted time of the pattern if that is earlier.
  WallTime clamp(WallTime time, const WallPattern& pattern);

 private:
  void count_a_year(const WallPattern& pattern);
  void finish_within(WallTime end, const WallPattern& pattern);

  WallTime counted_to_;
  std::int64_t remaining_;
};

}  // namespace cron::schedule
