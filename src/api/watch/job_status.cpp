#include "api/watch/job_status.hpp"

#include "api/job_state.hpp"
#include "catalog/history.hpp"
#include "catalog/job_schedule.hpp"
#include "catalog/jobs.hpp"
#include "pg/function.hpp"

namespace cron::api {
namespace {

using catalog::run_label;
using catalog::Store;

// A run that has waited less than this is on its way.
constexpr std::chrono::seconds kGrace{1};

// Of a job's queue, past its running rows, and of its history, past skipped fires.
constexpr std::size_t kQueuedRowsSearched = 16;
constexpr std::size_t kHistoryRowsSearched = 1000;

constexpr std::size_t kDescriptionsKept = 1024;
constexpr std::size_t kParentsNamed = 4;

std::string describe_parents(Store& store, JobId job) {
  // In the order of Condition.
  constexpr auto kVerbs = policy::words(" succeeds", " fails", " is skipped", " ends");
  const auto links = store.dependencies.all({catalog::Dependency::kById, {pg::equals(job)}});
  if (links.empty()) return "On request";
  if (links.size() > kParentsNamed) return "After " + std::to_string(links.size()) + " jobs";
  std::string text;
  for (const catalog::Dependency& link : links) {
    text += text.empty() ? "After " : " and ";
    text += pg::quoted(find_head(store, link.parent).value_or(JobHead{}).name.value_or(""));
    text += kVerbs.at(static_cast<std::size_t>(link.condition));
  }
  return text;
}

// The first line of the message of the last attempt that began, or failed to.
std::optional<std::string> last_error_of(Store& store, JobId job) {
  const auto last =
      catalog::newest_attempt(store, job, kHistoryRowsSearched, [](const catalog::Attempt& row) {
        return row.outcome.started_at || policy::is_failure(row.outcome.status);
      });
  if (!last) return std::nullopt;
  const auto whole = store.history.first(
      {catalog::Attempt::kById, {pg::equals(last->run.id)}, BackwardScanDirection},
      catalog::Detail::full);
  if (!whole || !whole->outcome.message) return std::nullopt;
  return whole->outcome.message->substr(0, whole->outcome.message->find('\n'));
}

// The view asks for one job at a time, in order of id, and opening the tables costs more
// than reading a job. So this reads ahead, twice as far as proved useful the last time.
class ReadAhead {
 public:
  static ReadAhead& of(FunctionCallInfo fcinfo) {
    void*& extra = fcinfo->flinfo->fn_extra;
    if (extra == nullptr) {
      MemoryContext home = fcinfo->flinfo->fn_mcxt;
      auto* callback = static_cast<MemoryContextCallback*>(
          pg::call(MemoryContextAlloc, home, sizeof(MemoryContextCallback)));
      extra = new ReadAhead;
      *callback = {[](void* self) { delete static_cast<ReadAhead*>(self); }, extra, nullptr};
      MemoryContextRegisterResetCallback(home, callback);
    }
    return *static_cast<ReadAhead*>(extra);
  }

  // nullptr if the job is gone, or is not the caller's to watch.
  const JobStatus* status_of(JobId job) {
    if (find(job) == nullptr) {
      std::optional<JobId> from = job;
      const auto most = std::clamp<std::size_t>(2 * std::exchange(hits_, 0), 1, JobReader::kPage);
      page_ = reader_.read(reader_.jobs.next_page(from, most));
    }
    ++hits_;
    return find(job);
  }

 private:
  const JobStatus* find(JobId job) const {
    const auto found = std::partition_point(
        page_.begin(), page_.end(), [&](const JobStatus& each) { return each.head.id < job; });
    return found != page_.end() && found->head.id == job ? &*found : nullptr;
  }

  StatusReader reader_;
  std::vector<JobStatus> page_;
  std::size_t hits_ = 0;
};

}  // namespace

std::vector<JobStatus> StatusReader::read(std::span<const JobHead> heads) {
  now_ = pg::clock_now();
  live_ = worker::live_runs(jobs.caller.installation.extension());
  std::sort(live_.begin(), live_.end(), [](const auto& a, const auto& b) {
    return std::tie(a.run.job, a.run.id) < std::tie(b.run.job, b.run.id);
  });
  return jobs.read_each(
      heads,
      [&](Store& store, const JobHead& head, const Job& job) {
        return status_of(store, head, job);
      },
      [&](const JobHead& head, const pg::Error& error) {
        const bool shows_error = jobs.facts_of(head.owner).may_manage;
        return JobStatus{
            .head = head,
            .problem = "the job cannot be read" + (shows_error ? ": " + error.message() : "")};
      });
}

JobStatus StatusReader::status_of(Store& store, const JobHead& head, const Job& job) {
  const catalog::State state = catalog::expected_state(store, job);
  JobStatus status{.head = head,
                   .enabled = job.options.enabled,
                   .description = description_of(store, job, state),
                   .next_run = state.progress.due(),
                   .tally = state.tally};
  const Activity activity = activity_of(store, job, status.tally);
  status.state = activity.running ? "running" : job_state(store, job, {});
  const bool has_failed =
      status.state == "failed" || (activity.running && status.tally.failures_in_a_row > 0);
  if (has_failed && jobs.facts_of(job.owner).may_manage) {
    status.last_error = last_error_of(store, job.id);
  }
  auto due = status.next_run;
  if (activity.waiting && !conditions_.is_standby) {
    due = policy::earliest(due, {ready_at(*activity.waiting)});
  }
  if (due && *due < now_ - kGrace) status.overdue = now_ - *due;
  status.problem = lasting_problem(job, state);
  if (!status.problem) status.problem = reason_to_wait(store, job, activity, status);
  return status;
}

// Adds to the tally the runs that have ended, and that the scheduler has yet to count.
StatusReader::Activity StatusReader::activity_of(Store& store, const Job& job,
                                                 policy::Tally& tally) const {
  const auto count_if_ended = [&](const policy::Run& run) {
    const auto ended = catalog::find_attempt(store, run, catalog::Detail::brief);
    if (!ended) return false;
    const catalog::Outcome& outcome = ended->outcome;
    const policy::Ending ending{outcome.status, outcome.started_at, outcome.finished_at};
    if (!policy::next_attempt(run, ending, job.options)) tally.add(ending);
    return true;
  };
  Activity activity;
  std::set<RunId> begun;
  auto live = std::partition_point(live_.begin(), live_.end(),
                                   [&](const auto& each) { return each.run.job < job.id; });
  for (; live != live_.end() && live->run.job == job.id; ++live) {
    const auto queued = store.queue.find(live->run.id);
    if (!queued || queued->run.attempt != live->run.attempt) continue;
    begun.insert(live->run.id);
    if (!count_if_ended(live->run) && !activity.running) activity.running = live->run.id;
  }
  std::size_t left = kQueuedRowsSearched;
  store.queue.scan({catalog::Queued::kByJob, {pg::equals(job.id)}}, [&](const auto& row) {
    if (begun.contains(row.run.id) || count_if_ended(row.run)) return true;
    if (!activity.waiting || ready_at(row.run) < ready_at(*activity.waiting)) {
      activity.waiting = row.run;
    }
    return --left > 0;
  });
  return activity;
}

// None if the schedule no longer parses, which leaves the rest of the status to be read.
std::optional<std::string> StatusReader::description_of(Store& store, const Job& job,
                                                        const catalog::State& state) {
  if (!catalog::has_schedule(job)) return describe_parents(store, job.id);
  std::string key = job.options.repeat_interval + (job.from_pg_cron ? '+' : '-');
  if (const auto known = descriptions_.find(key); known != descriptions_.end()) {
    return known->second;
  }
  if (descriptions_.size() >= kDescriptionsKept) descriptions_.clear();
  try {
    return descriptions_[std::move(key)] = catalog::JobSchedule(job, state)->describe();
  } catch (const schedule::Error&) {
    return std::nullopt;
  }
}

std::optional<std::string> StatusReader::group_problem(Store& store, const Job& job) const {
  const auto& group = job.options.concurrency_group;
  if (!group) return std::nullopt;
  for (const worker::LiveRun& live : live_) {
    if (live.owner != job.owner || live.run.job == job.id) continue;
    const auto other = store.jobs.find(live.run.job);
    if (other && other->options.concurrency_group == group) {
      return "waiting behind " + catalog::job_label(*other) + " in concurrency group " +
             pg::quoted(*group);
    }
  }
  return std::nullopt;
}

// What time alone will not cure.
std::optional<std::string> StatusReader::lasting_problem(const Job& job,
                                                         const catalog::State& state) {
  if (job.problem && !job.options.enabled) return "disabled: " + *job.problem;
  if (const auto& obstacle = obstacles_.of(job)) return obstacle;
  // Only pg_cron's functions accept such a schedule.
  const bool has_no_fire = !state.progress.due() && !state.progress.last_fire;
  if (job.from_pg_cron && job.options.enabled && has_no_fire && catalog::has_schedule(job) &&
      !catalog::JobSchedule(job, state)->fires_at_startup()) {
    return "its schedule never fires";
  }
  return std::nullopt;
}

std::optional<std::string> StatusReader::reason_to_wait(Store& store, const Job& job,
                                                        const Activity& activity,
                                                        const JobStatus& status) const {
  const auto& waiting = activity.waiting;
  if (!job.options.enabled && !waiting) return std::nullopt;
  const bool is_pausable = job.options.enabled || policy::is_pausable(*waiting);
  if (auto blocker = conditions_.blocker(is_pausable)) return std::move(blocker->detail);

  const bool is_ready = waiting && ready_at(*waiting) <= now_;
  if (activity.running && job.options.on_overlap != policy::OnOverlap::allow) {
    if (is_ready) return "waiting behind its own " + run_label(*activity.running);
    if (job.options.on_overlap == policy::OnOverlap::skip && status.tally.recent.ends_with('s')) {
      return "skipping fires until its own " + run_label(*activity.running) + " ends";
    }
  }
  if (auto problem = is_ready ? group_problem(store, job) : std::nullopt) return problem;
  if (status.overdue) {
    return conditions_.workers.longest_wait
               ? "waiting for a worker slot: " + conditions_.slots().detail
               : "waiting for the scheduler, which is behind";
  }
  if (waiting && !is_ready && waiting->retries > 0) {
    return run_label(waiting->id) + " failed, and will be retried at " +
           time_text(ready_at(*waiting));
  }
  return std::nullopt;
}

CRON_FUNCTION(cron_status_of) {
  const JobStatus* status = ReadAhead::of(fcinfo).status_of(JobId{PG_GETARG_INT64(0)});
  if (status == nullptr) PG_RETURN_NULL();
  const policy::Tally& tally = status->tally;
  const auto average =
      tally.runs > 0 ? std::optional(Span(tally.total_duration / tally.runs)) : std::nullopt;
  return pg::record(fcinfo, std::string(status->state), status->description, status->next_run,
                    tally.last_started, tally.last_status, status->last_error, tally.runs,
                    tally.failures, average, tally.recent, status->problem, status->overdue,
                    tally.failures_in_a_row, tally.total_duration);
}

}  // namespace cron::api
