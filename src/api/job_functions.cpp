// create_job, update_job, enable_job, disable_job, drop_job and get_job_state.

#include "api/job_edits.hpp"
#include "api/job_state.hpp"
#include "api/validation.hpp"
#include "catalog/job_schedule.hpp"
#include "catalog/jobs.hpp"
#include "pg/function.hpp"
#include "pg/time_zone.hpp"
#include "worker/control.hpp"

extern "C" {
#include <utils/builtins.h>
}

namespace cron::api {
namespace {

using policy::Options;

// In create_job and update_job, the options follow job_name in their own order, with user_name
// after the first seven. One more argument comes last.
constexpr int kUserName = 8;
constexpr int kLastArgument = std::tuple_size_v<decltype(policy::kOptions)> + 2;

constexpr int position_of(std::size_t option) {
  return static_cast<int>(option) + (option + 1 < kUserName ? 1 : 2);
}

// Overwrites the options whose arguments are not NULL.
void read_options(FunctionCallInfo fcinfo, Options& options) {
  policy::for_each_option([&](const auto& option, std::size_t i) {
    pg::get(fcinfo->args[position_of(i)], options.*option.member);
  });
}

std::string zone_name(const std::optional<std::string>& given) {
  return std::string((given ? pg::zone_argument(*given) : pg::session_zone()).name());
}

// Puts an option back to its default.
void reset_option(FunctionCallInfo fcinfo, const std::string& name, Job& job) {
  std::vector<std::string_view> names;
  policy::for_each_option([&](const auto& option, std::size_t) { names.push_back(option.name); });
  // job_action has no default.
  const std::size_t chosen = pg::choose(name, std::span(names).subspan(1), "reset") + 1;
  if (!fcinfo->args[position_of(chosen)].isnull) {
    throw pg::Error(ERRCODE_INVALID_PARAMETER_VALUE,
                    "cannot both set and reset " + std::string(names[chosen]));
  }
  policy::for_each_option([&](const auto& option, std::size_t i) {
    if (i == chosen) job.options.*option.member = Options{}.*option.member;
  });
}

void apply_update(FunctionCallInfo fcinfo, Job& job) {
  Options given;
  read_options(fcinfo, given);
  read_options(fcinfo, job.options);
  if (!PG_ARGISNULL(kLastArgument)) {
    for (const Datum name : pg::elements(PG_GETARG_DATUM(kLastArgument))) {
      reset_option(fcinfo, pg::Codec<std::string>::get(name), job);
    }
  }
  if (given.start_date || !job.options.start_date) set_start_date(job, given.start_date);
  if (given.time_zone || (!job.options.time_zone && !job.from_pg_cron)) {
    job.options.time_zone = zone_name(given.time_zone);
  }
}

JobName job_named(const Caller& caller, FunctionCallInfo fcinfo, int user_name) {
  return {caller.owner_to_manage(pg::argument<policy::Identifier>(fcinfo, user_name)),
          pg::required_argument<std::string>(fcinfo, 0, "job_name")};
}

Datum change(FunctionCallInfo fcinfo, int user_name,
             const std::function<void(const Caller&, Job&)>& edit) {
  const Caller caller(Caller::Intent::write);
  const JobName key = job_named(caller, fcinfo, user_name);
  if (!change_job(caller, key, [&](Job& job) { edit(caller, job); })) throw unknown_job(key.name);
  PG_RETURN_VOID();
}

void say_how_to_enable(const Job& job) {
  std::string arguments = pg::call(quote_literal_cstr, job.name->c_str());
  if (job.owner != catalog::owner_of(GetUserId())) {
    const char* owner = pg::call(GetUserNameFromId, catalog::role_of(job.owner), false);
    arguments += std::string(", ") + pg::call(quote_literal_cstr, owner);
  }
  pg::report(NOTICE, catalog::job_label(job) + " has a schedule, but is not enabled",
             "Enable it with CALL cron.enable_job(" + arguments + "), or pass enabled => true.");
}

}  // namespace

CRON_FUNCTION(cron_create_job) {
  const Caller caller(Caller::Intent::write);
  const JobName key = job_named(caller, fcinfo, kUserName);
  check_name(key.name, "job_name");
  if (PG_ARGISNULL(1))
    throw pg::Error(ERRCODE_INVALID_PARAMETER_VALUE, "job_action must not be null");
  Job job;
  job.owner = key.owner;
  job.name = key.name;
  read_options(fcinfo, job.options);
  set_start_date(job, job.options.start_date);
  job.options.time_zone = zone_name(job.options.time_zone);

  put_job(caller, job, [&](Job& existing) {
    if (!pg::flag_argument(fcinfo, kLastArgument)) {
      throw pg::Error(ERRCODE_DUPLICATE_OBJECT, catalog::job_label(job) + " already exists", {},
                      "Pass replace => true to redefine it, or call cron.update_job.");
    }
    existing.options = job.options;
    existing.start_given = job.start_given;
    existing.from_pg_cron = false;
    existing.database.reset();
    existing.problem.reset();
    existing.defined_at = pg::clock_now();
  });
  if (catalog::has_schedule(job) && !job.options.enabled) say_how_to_enable(job);
  PG_RETURN_VOID();
}

CRON_FUNCTION(cron_update_job) {
  std::optional<Job> left_disabled;
  change(fcinfo, kUserName, [&](const Caller&, Job& job) {
    const bool had_schedule = catalog::has_schedule(job);
    apply_update(fcinfo, job);
    if (!had_schedule && catalog::has_schedule(job) && !job.options.enabled) left_disabled = job;
  });
  if (left_disabled) say_how_to_enable(*left_disabled);
  PG_RETURN_VOID();
}

CRON_FUNCTION(cron_enable_job) {
  return change(fcinfo, 1, [](const Caller&, Job& job) { job.options.enabled = true; });
}

CRON_FUNCTION(cron_disable_job) {
  return change(fcinfo, 1, disable);
}

CRON_FUNCTION(cron_drop_job) {
  const Caller caller(Caller::Intent::write);
  const JobName key = job_named(caller, fcinfo, 2);
  const auto stop =
      pg::flag_argument(fcinfo, 1) ? std::optional(catalog::RequestKind::terminate) : std::nullopt;
  if (drop_job(caller, key, stop)) PG_RETURN_VOID();
  if (!pg::flag_argument(fcinfo, 3)) throw unknown_job(key.name);
  pg::report(NOTICE, "job " + pg::quoted(key.name) + " does not exist, skipping");
  PG_RETURN_VOID();
}

CRON_FUNCTION(cron_get_job_state) {
  const Caller caller(Caller::Intent::look);
  const Owner owner = caller.owner_named(pg::argument<policy::Identifier>(fcinfo, 1));
  if (!caller.may_watch(owner)) throw permission_denied(owner);
  const auto name = pg::argument<std::string>(fcinfo, 0);
  // Before the snapshot, which then shows any of them that has ended.
  const auto live = worker::live_runs(caller.installation.extension());
  catalog::Store store(caller.installation, pg::Access::read);
  const auto job = name ? catalog::find_job(store, owner, *name) : std::nullopt;
  return pg::result(fcinfo, std::string(job ? job_state(store, *job, live) : "unknown"));
}

}  // namespace cron::api
