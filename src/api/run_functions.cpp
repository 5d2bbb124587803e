// start_job, run_job, wait_for_run, stop_job, current_run, live_runs, pause and resume.

#include "api/changes.hpp"
#include "api/validation.hpp"
#include "api/waiting.hpp"
#include "catalog/history.hpp"
#include "catalog/jobs.hpp"
#include "pg/function.hpp"
#include "pg/roles.hpp"
#include "pg/text.hpp"
#include "worker/attempt.hpp"
#include "worker/control.hpp"

extern "C" {
#include <executor/spi.h>
#include <utils/acl.h>
}

namespace cron::api {
namespace {

using catalog::Queued;
using catalog::Store;

constexpr std::int64_t kMaxWaitingRuns = 100'000;

Stored<Job> job_named(const Caller& caller, Store& store, FunctionCallInfo fcinfo, int user_name) {
  const Owner owner = caller.owner_to_manage(pg::argument<policy::Identifier>(fcinfo, user_name));
  const auto name = pg::required_argument<std::string>(fcinfo, 0, "job_name");
  auto job = catalog::find_job(store, owner, name);
  if (!job) throw unknown_job(name);
  return std::move(*job);
}

// Counts the job's waiting requests by their first and last places, not one by one.
std::int64_t next_place(Store& store, const Job& job) {
  const auto end = [&](ScanDirection direction) {
    return store.queue.first(
        {Queued::kByJob, {pg::equals(job.id), {2, pg::Comparison::greater, 0}}, direction});
  };
  const auto last = end(BackwardScanDirection);
  if (!last) return 1;
  if (last->place >= kMaxWaitingRuns &&
      last->place - end(ForwardScanDirection)->place + 1 >= kMaxWaitingRuns) {
    throw pg::Error(
        ERRCODE_PROGRAM_LIMIT_EXCEEDED, catalog::job_label(job) + " has too many waiting runs",
        "A job may have " + std::to_string(kMaxWaitingRuns) + " requested runs unfinished.",
        "Wait for some, or cancel them with cron.stop_job.");
  }
  return last->place + 1;
}

// The arguments are job_name, user_name and arguments.
RunId request_run(FunctionCallInfo fcinfo) {
  const Caller caller(Caller::Intent::write);
  Store store(caller.installation, pg::Access::write);
  const Stored<Job> job = job_named(caller, store, fcinfo, 1);
  require_scheduler();
  const auto arguments = pg::argument<policy::Json>(fcinfo, 2);
  if (arguments) check_size(arguments->stored.size(), kMaxArgumentBytes, "arguments");
  const std::int64_t place = next_place(store, job);
  const RunId id = caller.installation.new_run_id();
  store.queue.insert({{id, job.id, id, policy::Cause::manual, pg::clock_now()},
                      worker::board().boot,
                      place,
                      job.owner,
                      job.name,
                      arguments});
  changes::run_queued(id, {job.owner, policy::DatabaseId{catalog::database_of(job)}});
  return id;
}

bool may_commit(FunctionCallInfo fcinfo) {
  return fcinfo->context != nullptr && IsA(fcinfo->context, CallContext) &&
         !castNode(CallContext, fcinfo->context)->atomic;
}

void commit() {
  MemoryContext context = CurrentMemoryContext;
  pg::call(SPI_commit);
  MemoryContextSwitchTo(context);
}

pg::Error error_of(const catalog::Attempt& attempt) {
  const std::string text = attempt.outcome.message.value_or("the run did not succeed");
  const std::size_t line_end = text.find('\n');
  const auto& sqlstate = attempt.outcome.sqlstate;
  return {sqlstate ? catalog::sqlstate_code(*sqlstate) : ERRCODE_QUERY_CANCELED,
          text.substr(0, line_end),
          "Run " + catalog::number_of(attempt.run.id) + " of " +
              catalog::job_label(attempt.run.job, attempt.job_name) + " ended as " +
              std::string(policy::name_of(attempt.outcome.status)) + '.' +
              (line_end == std::string::npos ? "" : text.substr(line_end))};
}

policy::Json inputs_of(Store& store, const policy::Run& run) {
  pg::JsonObject inputs;
  store.arrivals.scan(
      {catalog::Arrival::kById, {pg::equals(run.flow), pg::equals(run.job, 2)}},
      [&](const catalog::Arrival& parent) {
        pg::JsonObject outcome;
        outcome.add("status", policy::name_of(parent.status)).add("result", parent.result);
        inputs.add_json(parent.parent_name, outcome.text());
      },
      catalog::Detail::full);
  return pg::parse_json(inputs.text());
}

void require_database_owner(const Caller& caller) {
  const pg::Database database = pg::find_database(MyDatabaseId).value();
  if (pg::call(has_privs_of_role, caller.role, database.owner)) return;
  throw pg::Error(
      ERRCODE_INSUFFICIENT_PRIVILEGE,
      "must be owner of database " + pg::quoted(database.name) + " to pause or resume its jobs");
}

}  // namespace

CRON_FUNCTION(cron_start_job) {
  return pg::result(fcinfo, request_run(fcinfo));
}

CRON_FUNCTION(cron_run_job) {
  const bool waits = pg::flag_argument(fcinfo, 3);
  if (waits && !may_commit(fcinfo)) {
    throw pg::Error(ERRCODE_INVALID_TRANSACTION_TERMINATION,
                    "cannot wait for a run inside a transaction",
                    "With wait => true, run_job must commit.",
                    "Call it by itself, or use cron.start_job, commit, and use cron.wait_for_run.");
  }
  const RunId run = request_run(fcinfo);
  if (!waits) PG_RETURN_VOID();
  pg::call(SPI_connect_ext, SPI_OPT_NONATOMIC);
  commit();
  const auto last = std::get<catalog::Attempt>(wait_for_run(run, std::nullopt, commit));
  pg::call(SPI_finish);
  if (last.outcome.status != policy::Status::succeeded) throw error_of(last);
  PG_RETURN_VOID();
}

CRON_FUNCTION(cron_wait_for_run) {
  const auto timeout = pg::argument<Span>(fcinfo, 1);
  if (timeout && *timeout < Span::zero()) {
    throw pg::Error(ERRCODE_INVALID_PARAMETER_VALUE, "timeout must not be negative");
  }
  const auto standing =
      wait_for_run(pg::required_argument<RunId>(fcinfo, 0, "run_id"), timeout, [] {});
  const auto* last = std::get_if<catalog::Attempt>(&standing);
  return last != nullptr ? pg::result(fcinfo, last->outcome.status)
                         : pg::result(fcinfo, std::get<std::string>(standing));
}

CRON_FUNCTION(cron_stop_job) {
  const Caller caller(Caller::Intent::act);
  std::vector<RunId> runs;
  JobId job{};
  {
    Store store(caller.installation, pg::Access::write);
    job = job_named(caller, store, fcinfo, 2).id;
    runs = store.queue.column<RunId>({Queued::kByJob, {pg::equals(job)}}, 0);
    // The scheduler cannot see what this transaction has requested.
    for (const RunId run : runs) {
      if (changes::has_queued(run)) {
        changes::stop_at_commit(store, catalog::RequestKind::cancel, job);
        break;
      }
    }
  }
  require_scheduler();
  if (runs.empty()) PG_RETURN_VOID();
  worker::stop_runs(job, *std::max_element(runs.begin(), runs.end()),
                    pg::flag_argument(fcinfo, 1) ? worker::Stop::terminate : worker::Stop::cancel);
  PG_RETURN_VOID();
}

CRON_FUNCTION(cron_current_run) {
  const worker::Attempt* attempt = worker::Attempt::current();
  if (attempt == nullptr || attempt->is_guest()) PG_RETURN_NULL();
  const policy::Run& run = attempt->run();
  Store store(catalog::Installation::require(), pg::Access::read, pg::Sight::statement);
  const auto queued = store.queue.find(run.id, catalog::Detail::full);
  const auto& arguments =
      queued && queued->arguments ? queued->arguments : attempt->job().options.arguments;
  return pg::record(fcinfo, run.id, attempt->job().name, run.scheduled_at, run.attempt, arguments,
                    inputs_of(store, run), run.flow);
}

CRON_FUNCTION(cron_live_runs) {
  const auto installation = catalog::Installation::require();
  pg::Rows rows(fcinfo);
  for (const worker::LiveRun& live : worker::live_runs(installation.extension())) {
    if (may_watch(installation, live.owner))
      rows.add(live.run.id, live.run.attempt, live.pid, live.started_at);
  }
  return 0;
}

CRON_FUNCTION(cron_pause) {
  const Caller caller(Caller::Intent::write);
  require_database_owner(caller);
  Store store(caller.installation, pg::Access::write);
  while (!store.pause.insert_unless_taken({true, pg::clock_now()}) &&
         !Store(caller.installation, pg::Access::read).is_paused()) {
  }
  if (pg::flag_argument(fcinfo, 0))
    changes::stop_at_commit(store, catalog::RequestKind::halt, std::nullopt);
  changes::pause_changed();
  PG_RETURN_VOID();
}

CRON_FUNCTION(cron_resume) {
  const Caller caller(Caller::Intent::write);
  require_database_owner(caller);
  Store(caller.installation, pg::Access::write)
      .pause.remove_all({catalog::Pause::kById}, pg::Wait::block);
  changes::wake_scheduler();
  PG_RETURN_VOID();
}

}  // namespace cron::api
