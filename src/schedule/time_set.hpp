// A set of times of day, each as the seconds since midnight.
#pragma once

#include <vector>

#include "schedule/syntax.hpp"

namespace cron::schedule {

class TimeSet {
 public:
  explicit TimeSet(const Clock& clock) : clock_(clock) {}

  // Keeps the times at BYSETPOS positions within each period of `length` seconds: a second, a
  // minute, an hour or the day.
  void keep_positions(const std::vector<int>& positions, int length);

  Found<int> seek(int from, Direction direction) const;

  int size() const;
  bool empty() const { return clock_.seconds == 0; }

  // The time that has `index` others before it.
  int at(int index) const;

  // How many times lie before `time`, which may be the end of the day.
  int count_before(int time) const;

  // Holds every time of the set, and no other if is_whole_clock().
  const Clock& clock() const { return clock_; }
  bool is_whole_clock() const { return listed_.empty(); }

 private:
  Clock clock_;
  std::vector<int> listed_;
};

// Visits the index that each BYSETPOS position picks among `size` candidates.
template <typename Visit>
void for_each_position(const std::vector<int>& positions, int size, const Visit& visit) {
  for (const int position : positions) {
    const int index = position > 0 ? position - 1 : size + position;
    if (index >= 0 && index < size) visit(index);
  }
}

}  // namespace cron::schedule
