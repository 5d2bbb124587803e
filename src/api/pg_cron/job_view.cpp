// Writes to the view cron.job.

#include "api/changes.hpp"
#include "api/pg_cron/jobs.hpp"
#include "api/pg_cron/loading.hpp"
#include "api/validation.hpp"
#include "catalog/jobs.hpp"
#include "pg/text.hpp"
#include "pg/view_row.hpp"
#include "schedule/pg_cron_text.hpp"

extern "C" {
#include <utils/builtins.h>
#include <utils/fmgroids.h>
#include <utils/guc.h>
}

namespace cron::api::pg_cron {
namespace {

enum class Column {
  jobid,
  schedule,
  command,
  nodename,
  nodeport,
  database,
  username,
  active,
  jobname,
  count
};
using Row = pg::ViewRow<Column>;

// pg_cron wrote its setting cron.host into each job that it scheduled for its own server.
bool is_local(const std::string& node) {
  const char* own = pg::call(GetConfigOption, "cron.host", true, false);
  return node.empty() || node.starts_with('/') || node.starts_with('@') || node == "127.0.0.1" ||
         node == "::1" || pg_strcasecmp(node.c_str(), "localhost") == 0 ||
         (own != nullptr && node == own);
}

bool may_execute(const char* function) {
  return pg::call([&] {
    return DatumGetBool(OidFunctionCall2(F_HAS_FUNCTION_PRIVILEGE_TEXT_TEXT,
                                         CStringGetTextDatum(function),
                                         CStringGetTextDatum("EXECUTE")));
  });
}

void check_may_reach(const Job& job) {
  if (!job.database || may_execute("cron.schedule_in_database(text,text,text,text,text,boolean)") ||
      may_execute("cron.alter_job(bigint,text,text,text,text,boolean)")) {
    return;
  }
  throw pg::Error(ERRCODE_INSUFFICIENT_PRIVILEGE,
                  "permission denied to schedule in database " + pg::quoted(job.database->text),
                  "That needs the right to execute cron.schedule_in_database or cron.alter_job.");
}

// Why the row must not fire until someone has looked at it. Throws if a new row's schedule is bad.
std::optional<std::string> problem_of(const Job& job, bool is_restored) {
  const std::string& text = job.options.repeat_interval;
  const auto reading = schedule::read_as_pg_cron(text);
  if (!reading && is_restored) return "pg_cron cannot read its schedule, so it never ran there";
  if (reading && reading->doubt) return reading->doubt;
  if (reading && reading->text != text) {
    return "pg_cron reads its schedule as " + pg::quoted(reading->text);
  }
  if (!is_restored) check_schedule(job);
  if (!job.options.server) return std::nullopt;
  return "it is for another server, " + pg::quoted(job.options.server->text);
}

// Validation would lose a job whose role or database is gone, or that is restored without workers.
JobId keep_as_it_is(const Caller& caller, Job job) {
  check_size(job.options.job_action.size(), kMaxActionBytes, "command");
  if (job.id == JobId{}) job.id = caller.installation.new_job_id();
  job.defined_at = job.planned_at = pg::clock_now();
  catalog::Store(caller.installation, pg::Access::write).jobs.insert(job);
  changes::job_changed(job.id);
  return job.id;
}

Job job_from(const Caller& caller, const Row& row) {
  Job job = new_job(caller, row.get(Column::jobname));
  Change change{row.require(Column::schedule), row.require(Column::command),
                row.require(Column::database), row.require(Column::username),
                row.require<bool>(Column::active)};
  if (const auto id = row.get<std::int64_t>(Column::jobid)) {
    claim_id(caller, catalog::Member::job_ids, *id, "jobid");
    job.id = JobId{*id};
    job.owner = owner_or_orphan(*std::exchange(change.username, std::nullopt));
  }
  assign(caller, change, job);
  check_may_reach(job);
  // As a foreign server's job, it cannot be made to run here by activating it.
  if (const std::string node = row.require(Column::nodename); !is_local(node)) {
    job.options.server = policy::Identifier{pg::clipped(node, NAMEDATALEN - 1)};
  }
  return job;
}

void refuse_taken_name(const Job& taken) {
  throw pg::Error(ERRCODE_UNIQUE_VIOLATION, catalog::job_label(taken) + " already exists", {},
                  "cron.schedule redefines a job of the same name.");
}

Datum insert(const Caller& caller, Row row) {
  Job job = job_from(caller, row);
  const bool is_restored = job.id != JobId{};
  const auto problem = problem_of(job, is_restored);
  if (!is_restored && !job.options.server) check_database(job);
  if (problem) {
    job.options.enabled = false;
    job.problem = "loaded inactive: " + *problem;
  }
  job.id =
      is_restored || problem ? keep_as_it_is(caller, job) : put_job(caller, job, refuse_taken_name);
  if (problem) pg::report(WARNING, catalog::job_label(job) + " was " + *job.problem);
  row.set(Column::jobid, job.id);
  row.set(Column::active, job.options.enabled);
  return row.result();
}

// Only pg_cron's jobs may have any name, or none.
void rename(Job& job, std::optional<std::string> name) {
  if (!job.from_pg_cron) check_name(name.value_or(""), "jobname");
  job.name = std::move(name);
}

template <class T = std::string>
std::optional<T> changed(const Row& old, const Row& row, Column column) {
  T value = row.require<T>(column);
  return value != old.get<T>(column) ? std::optional(std::move(value)) : std::nullopt;
}

// Only the columns that the statement changed are set, on the newest version of the job.
Datum update(const Caller& caller, const Row& old, Row row) {
  if (changed<JobId>(old, row, Column::jobid)) {
    throw pg::Error(ERRCODE_FEATURE_NOT_SUPPORTED, "cannot change the jobid of a job");
  }
  const auto node = changed(old, row, Column::nodename);
  if (node && !is_local(*node)) {
    throw pg::Error(ERRCODE_FEATURE_NOT_SUPPORTED, "cannot move a job to node " + pg::quoted(*node),
                    {}, "Define a foreign server, and pass it as server to cron.update_job.");
  }
  Change change{changed(old, row, Column::schedule), changed(old, row, Column::command),
                changed(old, row, Column::database), std::nullopt,
                changed<bool>(old, row, Column::active)};
  // An orphan has no username.
  if (row.get(Column::username) != old.get(Column::username)) {
    change.username = row.require(Column::username);
  }
  const bool exists = alter(caller, old.require<JobId>(Column::jobid), change, [&](Job& job) {
    if (row.get(Column::jobname) != old.get(Column::jobname)) rename(job, row.get(Column::jobname));
    if (node) job.options.server.reset();
    assign(caller, {.database = change.database}, job);
    if (change.database) check_may_reach(job);
  });
  return exists ? row.result() : 0;
}

}  // namespace

CRON_FUNCTION(cron_write_job) {
  const Caller caller(Caller::Intent::write);
  const TriggerData& trigger = pg::instead_of_trigger(fcinfo, caller.installation.schema(), "job");
  Row row(trigger, trigger.tg_trigtuple);
  if (TRIGGER_FIRED_BY_INSERT(trigger.tg_event)) return insert(caller, row);
  if (TRIGGER_FIRED_BY_UPDATE(trigger.tg_event)) {
    return update(caller, row, {trigger, trigger.tg_newtuple});
  }
  return unschedule(caller, row.require<JobId>(Column::jobid)) ? row.result() : 0;
}

}  // namespace cron::api::pg_cron
