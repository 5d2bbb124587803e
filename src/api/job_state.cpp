#include "api/job_state.hpp"

#include "catalog/history.hpp"

namespace cron::api {
namespace {

// Past this many skipped fires, the job's counters are sure to have caught up.
constexpr std::size_t kRowsSearched = 16;

// History is ahead of the counters until the scheduler has reaped the run.
std::optional<policy::Status> last_status(catalog::Store& store, policy::JobId job) {
  const auto last =
      catalog::newest_attempt(store, job, kRowsSearched, [](const catalog::Attempt& row) {
        return row.outcome.started_at || policy::is_failure(row.outcome.status);
      });
  if (last) return last->outcome.status;
  const auto state = store.states.find(job);
  return state ? state->tally.last_status : std::nullopt;
}

}  // namespace

std::string_view job_state(catalog::Store& store, const catalog::Job& job,
                           const std::vector<worker::LiveRun>& live) {
  const bool is_running = std::any_of(live.begin(), live.end(), [&](const worker::LiveRun& each) {
    return each.run.job == job.id &&
           !catalog::find_attempt(store, each.run, catalog::Detail::brief);
  });
  if (is_running) return "running";
  if (const auto status = last_status(store, job.id)) {
    return status == policy::Status::succeeded ? "succeeded" : "failed";
  }
  return job.options.enabled ? "scheduled" : "defined";
}

}  // namespace cron::api
