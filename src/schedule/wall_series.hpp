// The series that follow a wall clock, and so have to deal with its changes.
#pragma once

#include <memory>
#include <optional>

#include "schedule/series.hpp"

namespace cron::schedule {

// Refers to `cron`.
std::unique_ptr<Series> cron_series(const Cron& cron, const Zone& zone, CancelPoint& cancel);

// Fires in every second of the calendar's days. Refers to `calendar`.
std::unique_ptr<Series> calendar_series(const Calendar& calendar, const Zone& zone,
                                        CancelPoint& cancel);

std::unique_ptr<Series> rule_series(const Rule& rule, std::optional<Anchor> anchor,
                                    const Zone& zone, CancelPoint& cancel);

}  // namespace cron::schedule
