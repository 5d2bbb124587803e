// set_calendar and drop_calendar.

#include "api/caller.hpp"
#include "api/changes.hpp"
#include "api/validation.hpp"
#include "catalog/jobs.hpp"
#include "catalog/schedule_environment.hpp"
#include "pg/function.hpp"
#include "pg/time_zone.hpp"

extern "C" {
#include <utils/acl.h>
}

namespace cron::api {
namespace {

using catalog::Calendar;
using catalog::Store;

constexpr std::size_t kMaxDates = 100'000;

// Has a calendar of every name.
class EveryCalendar final : public schedule::Environment {
  const schedule::Zone* find_zone(std::string_view) const override { return nullptr; }
  std::optional<std::vector<schedule::Day>> find_calendar(std::string_view) const override {
    return std::vector<schedule::Day>{};
  }
  void check_cancel() const override {}
};

// The name as schedules spell it, which only the schedule language knows.
std::string name_argument(FunctionCallInfo fcinfo) {
  const auto given = pg::required_argument<std::string>(fcinfo, 0, "name");
  check_name(given, "a calendar's name");
  const std::string_view name = pg::trimmed(given);
  const EveryCalendar environment;
  try {
    const auto read =
        schedule::Schedule::parse("@daily EXCEPT " + given, {&environment, &pg::session_zone()});
    const auto names = read.calendars();
    if (names.size() == 1 && names.front().size() == name.size()) return names.front();
  } catch (const schedule::Error&) {
    // Refused below, as a name and not as a schedule.
  }
  throw pg::Error(ERRCODE_INVALID_PARAMETER_VALUE, "invalid calendar name " + pg::quoted(name), {},
                  "Use letters, digits and underscores, starting with a letter.");
}

// The jobs to which the name means this calendar.
std::vector<Stored<Job>> users_of(Store& store, const Calendar& calendar) {
  std::vector<Stored<Job>> jobs;
  std::map<Owner, bool> means_it;
  for (const JobId id : store.calendar_uses.column<JobId>(
           {catalog::CalendarUse::kByName, {pg::equals(calendar.name)}}, 0)) {
    auto job = store.jobs.find(id);
    if (!job) continue;
    const auto [known, is_new] = means_it.try_emplace(job->owner);
    if (is_new) {
      const auto theirs =
          catalog::find_calendar(store, catalog::role_of(job->owner), calendar.name);
      known->second = theirs && theirs->owner == calendar.owner;
    }
    if (known->second) jobs.push_back(std::move(*job));
  }
  return jobs;
}

}  // namespace

CRON_FUNCTION(cron_set_calendar) {
  const Caller caller(Caller::Intent::write);
  const std::string name = name_argument(fcinfo);
  auto dates = pg::required_argument<std::vector<schedule::Day>>(fcinfo, 1, "dates");
  if (dates.size() > kMaxDates) {
    throw pg::Error(ERRCODE_PROGRAM_LIMIT_EXCEEDED,
                    "calendar " + pg::quoted(name) + " has too many dates",
                    "A calendar may have " + std::to_string(kMaxDates) + ".");
  }
  std::sort(dates.begin(), dates.end());
  dates.erase(std::unique(dates.begin(), dates.end()), dates.end());

  catalog::lock_calendar(name, catalog::Sharing::exclusive);
  Store store(caller.installation, pg::Access::write);
  Calendar calendar{name, catalog::owner_of(caller.role), pg::clock_now(), std::move(dates)};
  // A superuser makes a calendar of its own, rather than overwriting a stranger's of that name.
  const auto old = catalog::find_calendar(store, caller.role, name);
  if (old && pg::call(is_member_of_role_nosuper, caller.role, catalog::role_of(old->owner))) {
    calendar.owner = old->owner;
    calendar.created_at = old->created_at;
    store.calendars.remove(*old, pg::Wait::block);
  }
  store.calendars.insert(calendar);
  for (const Job& job : users_of(store, calendar)) changes::job_changed(job.id);
  changes::forbid_prepare();
  PG_RETURN_VOID();
}

CRON_FUNCTION(cron_drop_calendar) {
  const Caller caller(Caller::Intent::write);
  const std::string name = name_argument(fcinfo);
  catalog::lock_calendar(name, catalog::Sharing::exclusive);
  Store store(caller.installation, pg::Access::write);
  const auto calendar = catalog::find_calendar(store, caller.role, name);
  if (!calendar)
    throw pg::Error(ERRCODE_UNDEFINED_OBJECT, "calendar " + pg::quoted(name) + " does not exist");
  if (const auto users = users_of(store, *calendar); !users.empty()) {
    const Job& first = users.front();
    throw pg::Error(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST,
                    "cannot drop calendar " + pg::quoted(name) + " because a job uses it",
                    caller.may_watch(first.owner)
                        ? "It is used by " + catalog::job_label(first) + '.'
                        : "It is used by a job of another role.");
  }
  store.calendars.remove(*calendar, pg::Wait::block);
  changes::forbid_prepare();
  PG_RETURN_VOID();
}

}  // namespace cron::api
