// schedule, schedule_in_database, alter_job and unschedule. Callers match the errors for an
// unknown job by their text, so those are worded as pg_cron's are.

#include "api/pg_cron/jobs.hpp"
#include "catalog/jobs.hpp"
#include "pg/function.hpp"
#include "schedule/pg_cron_text.hpp"

namespace cron::api::pg_cron {
namespace {

using catalog::number_of;

// Both kinds of call give the columns in Change's order, after a name or an id.
Change change_from(FunctionCallInfo fcinfo, int first) {
  Change change{pg::argument<std::string>(fcinfo, first),
                pg::argument<std::string>(fcinfo, first + 1)};
  if (PG_NARGS() > first + 2) {
    change.database = pg::argument<std::string>(fcinfo, first + 2);
    change.username = pg::argument<std::string>(fcinfo, first + 3);
    change.active = pg::argument<bool>(fcinfo, first + 4);
  }
  return change;
}

Datum schedule_job(FunctionCallInfo fcinfo, std::optional<std::string> name) {
  const Caller caller(Caller::Intent::write);
  const Change change = change_from(fcinfo, name ? 1 : 0);
  if (!change.schedule || !change.command) {
    throw pg::Error(ERRCODE_INVALID_PARAMETER_VALUE, "schedule and command must not be null");
  }
  Job job = new_job(caller, std::move(name));
  assign(caller, change, job);
  check_schedule(job);
  check_database(job);
  const auto database = job.database;
  const JobId id = put_job(caller, std::move(job), [&](Job& existing) {
    assign(caller, {change.schedule, change.command}, existing);
    existing.database = database;
    check_database(existing);
  });
  return pg::result(fcinfo, id);
}

Datum unschedule_job(const Caller& caller, const JobKey& key, const std::string& label) {
  if (unschedule(caller, key)) PG_RETURN_BOOL(true);
  throw pg::Error(ERRCODE_UNDEFINED_OBJECT, "could not find valid entry for job " + label);
}

}  // namespace

CRON_FUNCTION(cron_schedule) {
  return schedule_job(fcinfo, std::nullopt);
}

CRON_FUNCTION(cron_schedule_named) {
  return schedule_job(fcinfo, pg::required_argument<std::string>(fcinfo, 0, "job_name"));
}

CRON_FUNCTION(cron_alter_job) {
  const Caller caller(Caller::Intent::write);
  const auto id = pg::required_argument<JobId>(fcinfo, 0, "job_id");
  const Change change = change_from(fcinfo, 1);
  if (!change.schedule && !change.command && !change.database && !change.username &&
      !change.active) {
    throw pg::Error(ERRCODE_INVALID_PARAMETER_VALUE, "no updates specified", {},
                    "Give at least one of schedule, command, database, username and active.");
  }
  if (alter(caller, id, change)) PG_RETURN_VOID();
  throw pg::Error(ERRCODE_UNDEFINED_OBJECT,
                  "Job " + number_of(id) + " does not exist or you don't own it");
}

CRON_FUNCTION(cron_unschedule) {
  const auto id = pg::required_argument<JobId>(fcinfo, 0, "job_id");
  return unschedule_job(Caller(Caller::Intent::write), id, number_of(id));
}

CRON_FUNCTION(cron_unschedule_named) {
  const Caller caller(Caller::Intent::write);
  const auto name = pg::required_argument<std::string>(fcinfo, 0, "job_name");
  return unschedule_job(caller, JobName{catalog::owner_of(caller.role), name}, '\'' + name + '\'');
}

CRON_FUNCTION(cron_pg_cron_reading) {
  const auto reading =
      schedule::read_as_pg_cron(pg::required_argument<std::string>(fcinfo, 0, "schedule"));
  return pg::result(fcinfo, reading ? std::optional(reading->text) : std::nullopt);
}

}  // namespace cron::api::pg_cron
