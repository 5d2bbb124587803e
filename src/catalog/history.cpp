#include "catalog/history.hpp"

#include "pg/text.hpp"

namespace cron::catalog {

Outcome outcome_of(policy::Status status, std::string message) {
  return {.status = status,
          .finished_at = pg::clock_now(),
          .message = pg::clipped(std::move(message), kMaxMessageBytes)};
}

Outcome outcome_of(policy::Status status, const pg::Error& error) {
  Outcome outcome = outcome_of(status, error.full_text());
  outcome.sqlstate = unpack_sql_state(error.sqlstate());
  return outcome;
}

Attempt attempt_of(const policy::Run& run, const Job& job, Outcome outcome) {
  Attempt attempt{run, job.owner, 1, job.name, std::move(outcome), job.database, std::nullopt};
  if (job.from_pg_cron) attempt.command = job.options.job_action;
  return attempt;
}

std::optional<Stored<Attempt>> find_attempt(Store& store, const policy::Run& run, Detail detail) {
  auto last = store.history.find(run.id, detail);
  if (last && (last->run.attempt != run.attempt || last->run.job != run.job)) last.reset();
  return last;
}

std::optional<Stored<Attempt>> newest_attempt(Store& store, JobId job, std::size_t most,
                                              const std::function<bool(const Attempt&)>& test) {
  std::optional<Stored<Attempt>> found;
  store.history.scan({Attempt::kByJob, {pg::equals(job)}, BackwardScanDirection},
                     [&](Stored<Attempt>& row) {
                       if (test(row)) found = std::move(row);
                       return !found && --most > 0;
                     });
  return found;
}

int sqlstate_code(const std::string& sqlstate) {
  if (sqlstate.size() != 5) return ERRCODE_INTERNAL_ERROR;
  return MAKE_SQLSTATE(sqlstate[0], sqlstate[1], sqlstate[2], sqlstate[3], sqlstate[4]);
}

}  // namespace cron::catalog
