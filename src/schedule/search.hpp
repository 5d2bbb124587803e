// Finds the next fire of several series that none of several others matches.
#pragma once

#include <memory>
#include <span>

#include "schedule/series.hpp"

namespace cron::schedule {

// One side of EXCEPT.
using Side = std::span<const std::unique_ptr<Series>>;

// The first fire of `included` within `range` that a search meets and `excluded` does not match.
//
// Excluded fires are passed in two ways. A series that matches one fire says how far on it is sure
// to match the rest, which crosses an excluded month in one step. And an hour, a day or a year in
// which nothing survived is remembered by its signature, so that any like it is passed unseen.
Found<Instant> search(Side included, Side excluded, Range<Instant> range, Direction direction,
                      CancelPoint& cancel);

}  // namespace cron::schedule
