// What a schedule needs from the program around it: time zones, calendars and cancellation.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "schedule/time.hpp"
#include "schedule/zone.hpp"

namespace cron::schedule {

// A date on the calendar, in whichever zone reads it.
using Day = std::chrono::sys_days;

// Outlives the schedules that are made with it, as do the zones that it returns.
class Environment {
 public:
  virtual ~Environment() = default;

  // The zone of that name, in any letter case, or nullptr.
  virtual const Zone* find_zone(std::string_view name) const = 0;

  // The name to suggest in place of an unknown one, or an empty string.
  virtual std::string closest_zone_name(std::string_view /*name*/) const { return {}; }

  // The dates of a calendar, in any order. The name comes in ASCII lower case.
  virtual std::optional<std::vector<Day>> find_calendar(std::string_view name) const = 0;

  // Called now and then during a long search, which it ends by throwing.
  virtual void check_cancel() const = 0;
};

}  // namespace cron::schedule
