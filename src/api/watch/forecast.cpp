// cron.forecast(): plays each job's timetable forward, as if every run took no time.

#include <queue>

#include "api/watch/job_reader.hpp"
#include "catalog/job_schedule.hpp"
#include "pg/function.hpp"

namespace cron::api {
namespace {

constexpr std::int64_t kMaxFires = 5'000'000;

// No schedule fires later.
constexpr Instant kEndOfTime = std::chrono::sys_days(std::chrono::year(10000) / 1 / 1);

struct Window {
  Instant since;
  Instant until;
};

struct JobFires {
  JobHead head;
  std::vector<Instant> fires{};
};

// Only max_runs makes it necessary to count the fires on the way.
void skip_to(Instant since, const Job& job, const catalog::JobSchedule& schedule,
             catalog::State& state) {
  policy::Progress& progress = state.progress;
  if (job.options.max_runs || progress.due() >= since) return;
  auto& extra = progress.extra_fire;
  if (const auto delay = schedule->delay(); delay && extra && *extra < since) {
    *extra += (since - *extra) / *delay * *delay;
  }
  progress.next_fire.reset();
  schedule.timetable(state).refresh(since - Span(1));
}

// Stops early once it has used up `budget`.
std::vector<Instant> fires_of(catalog::Store& store, const Job& job, Window window,
                              std::int64_t& budget) {
  std::vector<Instant> fires;
  if (!job.options.enabled || !catalog::has_schedule(job)) return fires;
  catalog::State state = catalog::expected_state(store, job);
  const catalog::JobSchedule schedule(job, state);
  policy::Timetable timetable = schedule.timetable(state);
  timetable.rest(pg::clock_now());
  skip_to(window.since, job, schedule, state);
  const std::function<bool(Instant)> has_run = [](Instant) { return false; };
  for (auto due = state.progress.due(); due && *due < window.until && --budget >= 0;
       due = state.progress.due()) {
    pg::check_for_interrupts();
    for (const Instant fire : timetable.claim({Instant::min(), *due}, {}, has_run).runs) {
      if (fire >= window.since) fires.push_back(fire);
    }
    timetable.rest(*due);
  }
  return fires;
}

std::vector<JobFires> all_fires(JobReader& reader, Window window) {
  std::vector<JobFires> jobs;
  std::int64_t budget = kMaxFires;
  for (std::optional<JobId> from = JobId{}; from;) {
    const std::vector<JobHead> heads = reader.next_page(from);
    const std::int64_t budget_before = budget;
    const auto read = [&](catalog::Store& store, const JobHead& head, const Job& job) {
      // A page is read again if one of its jobs cannot be.
      if (&head == heads.data()) budget = budget_before;
      return JobFires{head, fires_of(store, job, window, budget)};
    };
    const auto failed = [](const JobHead& head, const pg::Error&) { return JobFires{head}; };
    for (JobFires& job : reader.read_each(heads, read, failed)) {
      if (!job.fires.empty()) jobs.push_back(std::move(job));
    }
    if (budget < 0) {
      throw pg::Error(ERRCODE_PROGRAM_LIMIT_EXCEEDED, "too many fires to forecast",
                      "A forecast holds at most " + std::to_string(kMaxFires) + " fires.",
                      "Ask for a shorter time, or use cron.runs_between for one schedule.");
    }
  }
  return jobs;
}

Window window_argument(FunctionCallInfo fcinfo) {
  const Instant since =
      std::clamp(pg::required_argument<Instant>(fcinfo, 0, "since"), Instant{}, kEndOfTime);
  const Instant until = pg::argument<Instant>(fcinfo, 1).value_or(since + std::chrono::days(1));
  return {since, std::min(until, kEndOfTime)};
}

}  // namespace

CRON_FUNCTION(cron_forecast) {
  JobReader reader;
  const std::vector<JobFires> jobs = all_fires(reader, window_argument(fcinfo));

  // Merges them, which unlike a sort can be cancelled at any point.
  using Place = std::tuple<Instant, std::size_t, std::size_t>;  // the fire, its job, its position
  std::priority_queue<Place, std::vector<Place>, std::greater<>> next;
  for (std::size_t i = 0; i < jobs.size(); ++i) next.emplace(jobs[i].fires.front(), i, 0);
  pg::Rows rows(fcinfo);
  while (!next.empty()) {
    pg::check_for_interrupts();
    const auto [fire, i, position] = next.top();
    next.pop();
    const JobFires& job = jobs[i];
    rows.add(job.head.name, reader.facts_of(job.head.owner).name, fire);
    if (position + 1 < job.fires.size()) next.emplace(job.fires[position + 1], i, position + 1);
  }
  return 0;
}

}  // namespace cron::api
