#include "api/pg_cron/run_view.hpp"

#include "api/changes.hpp"
#include "api/pg_cron/loading.hpp"
#include "pg/text.hpp"
#include "pg/view_row.hpp"

namespace cron::api::pg_cron {
namespace {

using catalog::Attempt;
using policy::Status;

enum class Column {
  jobid,
  runid,
  job_pid,
  database,
  username,
  command,
  status,
  return_message,
  start_time,
  end_time,
  count
};
using Row = pg::ViewRow<Column>;

// The rows of a run that is still queued are what keeps it from being run again.
bool remove_if_over(catalog::Store& store, const Stored<Attempt>& attempt) {
  return !store.queue.find(attempt.run.id) && store.history.remove(attempt, pg::Wait::block);
}

// The attempts of one run share a runid, and differ in when they ended.
bool remove(const Caller& caller, const Row& row) {
  catalog::Store store(caller.installation, pg::Access::write);
  bool is_removed = false;
  store.history.scan({Attempt::kById, {pg::equals(row.require<RunId>(Column::runid))}},
                     [&](const Stored<Attempt>& attempt) {
                       is_removed =
                           attempt.outcome.finished_at == row.get<Instant>(Column::end_time) &&
                           caller.may_manage(attempt.owner) && remove_if_over(store, attempt);
                       return !is_removed;
                     });
  return is_removed;
}

// pg_cron's message is kept whole, and the lack of a SQLSTATE tells the view to show it as it is.
catalog::Outcome outcome_from(const Row& row) {
  const auto started_at = row.get<Instant>(Column::start_time);
  catalog::Outcome outcome{
      .started_at = started_at,
      .finished_at =
          row.get<Instant>(Column::end_time).value_or(started_at.value_or(pg::clock_now())),
      .pid = row.get<std::int32_t>(Column::job_pid),
      .message = row.get(Column::return_message)};
  const auto status = row.get(Column::status);
  if (status == "failed") {
    outcome.status = Status::failed;
  } else if (status != "succeeded") {
    outcome.status = Status::interrupted;
    outcome.message = "server restarted";
  }
  return outcome;
}

void load(const Caller& caller, Row& row) {
  const auto given = row.get<RunId>(Column::runid);
  Attempt attempt;
  attempt.run.id = attempt.run.flow = given ? *given : caller.installation.new_run_id();
  claim_id(caller, catalog::Member::run_ids, static_cast<std::int64_t>(attempt.run.id), "runid");
  attempt.run.job = row.get<JobId>(Column::jobid).value_or(JobId{});
  attempt.owner = owner_or_orphan(row.get(Column::username).value_or(""));
  attempt.outcome = outcome_from(row);
  attempt.run.scheduled_at = attempt.outcome.started_at.value_or(attempt.outcome.finished_at);
  attempt.command = row.get(Column::command);
  if (const auto database = row.get(Column::database)) {
    attempt.database = policy::Identifier{pg::clipped(*database, NAMEDATALEN - 1)};
  }
  catalog::Store store(caller.installation, pg::Access::write);
  if (store.queue.find(attempt.run.id)) {
    throw pg::Error(ERRCODE_UNIQUE_VIOLATION, "a run with that runid is under way");
  }
  if (const auto job = store.jobs.find(attempt.run.job)) attempt.job_name = job->name;
  store.history.insert(attempt);
  changes::tables_loaded();
  row.set(Column::runid, attempt.run.id);
}

}  // namespace

void clear_history(const Caller& caller) {
  catalog::Store store(caller.installation, pg::Access::write);
  store.history.scan({Attempt::kById},
                     [&](const Stored<Attempt>& attempt) { remove_if_over(store, attempt); });
}

CRON_FUNCTION(cron_write_job_run_details) {
  const Caller caller(Caller::Intent::write);
  const TriggerData& trigger =
      pg::instead_of_trigger(fcinfo, caller.installation.schema(), "job_run_details");
  Row row(trigger, trigger.tg_trigtuple);
  if (TRIGGER_FIRED_BY_DELETE(trigger.tg_event)) return remove(caller, row) ? row.result() : 0;
  load(caller, row);
  return row.result();
}

}  // namespace cron::api::pg_cron
