#include "catalog/schedule_environment.hpp"

#include "catalog/jobs.hpp"
#include "pg/roles.hpp"
#include "pg/time_zone.hpp"

namespace cron::catalog {

const schedule::Zone* ScheduleEnvironment::find_zone(std::string_view name) const {
  return pg::find_zone(name);
}

std::string ScheduleEnvironment::closest_zone_name(std::string_view name) const {
  return pg::closest_zone_name(name);
}

std::optional<std::vector<schedule::Day>> ScheduleEnvironment::find_calendar(
    std::string_view name) const {
  const auto installation = Installation::find();
  if (!installation) return std::nullopt;
  Store store(*installation, pg::Access::read, sight_);
  auto calendar = catalog::find_calendar(store, role_, name);
  if (!calendar) return std::nullopt;
  return std::move(calendar->dates);
}

std::optional<Stored<Calendar>> find_calendar(Store& store, Oid role, std::string_view name) {
  std::optional<Stored<Calendar>> found;
  store.calendars.scan({Calendar::kById, {pg::equals(name)}}, [&](Stored<Calendar>& calendar) {
    const bool own = role_of(calendar.owner) == role;
    const bool older = !found || calendar.created_at < found->created_at;
    if (own || (older && pg::can_act_as(role, role_of(calendar.owner))))
      found = std::move(calendar);
    return !own;
  });
  return found;
}

void lock_calendar(std::string_view name, Sharing sharing) {
  lock_topic(Topic::calendar, static_cast<std::uint32_t>(std::hash<std::string_view>{}(name)),
             sharing);
}

}  // namespace cron::catalog
