// What a schedule sees of the server: PostgreSQL's time zones, and one role's calendars.
#pragma once

#include "catalog/store.hpp"
#include "schedule/environment.hpp"

namespace cron::catalog {

class ScheduleEnvironment final : public schedule::Environment {
 public:
  // For the schedule functions: the calling role, as of the calling statement.
  ScheduleEnvironment() : role_(GetUserId()), sight_(pg::Sight::statement) {}

  // For a job.
  explicit ScheduleEnvironment(Oid role) : role_(role), sight_(pg::Sight::latest) {}

  const schedule::Zone* find_zone(std::string_view name) const override;
  std::optional<std::vector<schedule::Day>> find_calendar(std::string_view name) const override;
  std::string closest_zone_name(std::string_view name) const override;
  void check_cancel() const override { pg::check_for_interrupts(); }

 private:
  Oid role_;
  pg::Sight sight_;
};

// The calendar that a name means to a role: its own, or else the oldest of a role it can act as.
std::optional<Stored<Calendar>> find_calendar(Store& store, Oid role, std::string_view name);

// Keeps a calendar from being changed or dropped while a job comes to use it, and the reverse.
void lock_calendar(std::string_view name, Sharing sharing);

}  // namespace cron::catalog
