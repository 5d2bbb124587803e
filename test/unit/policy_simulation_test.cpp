// Drives src/policy as a scheduler does, with random jobs and mishaps, on a virtual clock.

#include <gtest/gtest.h>

#include <random>

#include "policy/flow.hpp"
#include "unit/policy_ledger.hpp"
#include "unit/schedule_world.hpp"

namespace cron::test {
namespace {

using namespace std::chrono_literals;
using policy::Run;

class Simulation {
 public:
  Simulation(unsigned seed, Span length) : random_(seed), end_(now_ + length) {
    for (int i = 0; i < kScheduledJobs; ++i) add_scheduled_job();
    for (int i = 0; i < kDependents; ++i) add_dependent();
  }

  // Every schedule has an end, so this does too.
  void run() {
    for (std::optional<Instant> next = now_; next && !testing::Test::HasFailure();
         next = next_event()) {
      now_ = std::max(now_, *next);
      reap();
      if (mishap_at_ && *mishap_at_ <= now_) have_mishap();
      if (!paused_) claim();
      advance_flows();
      dispatch();
    }
    if (testing::Test::HasFailure()) FAIL() << "at " << text_of(now_);
    for (const auto& [id, job] : jobs_) EXPECT_FALSE(job.plan.options.enabled);
    ledger.close();
  }

  Ledger ledger;

 private:
  static constexpr int kScheduledJobs = 7;
  static constexpr int kDependents = 5;
  static constexpr std::size_t kExecutors = 3;

  struct Job {
    Plan plan;
    Span longest_run{};
    int failure_odds = 0;
    std::optional<schedule::Schedule> schedule{};
    policy::Progress progress{};
    policy::Tally tally{};
    RunId last_disabled{};
    std::set<Instant> history{};  // of fires that became runs

    policy::Timetable timetable() { return {schedule.value(), plan.options, progress}; }
  };

  struct Running {
    Instant ends_at;
    Status status;
  };

  bool one_in(int odds) { return random_() % odds == 0; }
  Span up_to(Span most) { return std::chrono::seconds(1 + random_() % (most / 1s)); }

  template <class T>
  T pick(std::initializer_list<T> choices) {
    return std::data(choices)[random_() % choices.size()];
  }

  JobId any_job() { return static_cast<JobId>(random_() % jobs_.size()); }

  Job& add_job() {
    Job& job = jobs_[static_cast<JobId>(jobs_.size())];
    policy::Options& options = job.plan.options;
    options.on_missed = pick({OnMissed::run_once, OnMissed::run_all, OnMissed::skip});
    options.on_overlap =
        pick({OnOverlap::queue, OnOverlap::skip, OnOverlap::allow, OnOverlap::replace});
    options.missed_tolerance = pick<Span>({1min, 3h});
    options.max_retries = pick({0, 0, 1, 4});
    options.retry_delay = pick<Span>({10s, 20min});
    options.rerun_interrupted = !one_in(4);
    options.jitter = pick<Span>({0s, 0s, 30min});
    job.plan.gate = {.lane = {policy::Owner{pick({1, 2})}},
                     .priority = pick({0, 0, 1}),
                     .exclusive = options.on_overlap != OnOverlap::allow,
                     .group = one_in(3) ? std::optional("shared") : std::nullopt};
    job.longest_run = pick<Span>({1min, 1h, 2h});
    job.failure_odds = pick({3, 20});
    return job;
  }

  void add_scheduled_job() {
    Job& job = add_job();
    Plan& plan = job.plan;
    plan.kind = pick({Plan::Kind::interval, Plan::Kind::fixed_time, Plan::Kind::delay});
    const int hours = pick({7, 13, 23});
    const bool is_fixed = plan.kind == Plan::Kind::fixed_time;
    plan.origin = utc("2020-01-01") + hours * 1h;
    plan.period = (is_fixed ? 24 : hours) * 1h;
    const std::string number = std::to_string(hours);
    job.schedule = schedule::Schedule::parse(
        is_fixed ? "0 " + number + " * * *"
                 : (plan.kind == Plan::Kind::delay ? "@delay " : "@every ") + number + 'h',
        world_.context("UTC", plan.origin));
    plan.options.enabled = true;
    plan.options.end_date = end_;
    if (one_in(6)) plan.options.max_runs = pick({1, 200});
    if (one_in(6)) plan.options.max_failures = 4;
    job.timetable().start(now_, now_);

    const JobId id = jobs_.rbegin()->first;
    ledger.created(id, plan, now_);
    if (plan.kind != Plan::Kind::delay) return;
    // The first fire is on the grid of its start_date.
    ledger.rested(id, now_ - (now_ - plan.origin) % plan.period);
  }

  void add_dependent() {
    const auto id = static_cast<JobId>(jobs_.size());
    std::vector<JobId> parents;
    for (int i = 0; i < 6; ++i) {
      parents.push_back(i == 0 && one_in(2) ? jobs_.rbegin()->first : any_job());
      if (!policy::share_a_root(parents, [&](JobId job) { return parents_of(job); }))
        parents.pop_back();
    }
    Plan& plan = add_job().plan;
    for (const JobId parent : parents) {
      plan.parents[parent] = pick({Condition::succeeded, Condition::succeeded, Condition::any,
                                   Condition::failed, Condition::skipped});
    }
    for (const auto& [parent, condition] : plan.parents) dependents_[parent].push_back(id);
    ledger.created(id, plan, now_);
  }

  std::vector<JobId> parents_of(JobId job) const {
    std::vector<JobId> parents;
    for (const auto& [parent, condition] : jobs_.at(job).plan.parents) parents.push_back(parent);
    return parents;
  }

  std::optional<Instant> next_event() const {
    std::optional<Instant> next = mishap_at_;
    for (const auto& [id, attempt] : running_) next = policy::earliest(next, {attempt.ends_at});
    if (const auto* delayed = backlog_.first_delayed()) {
      next = policy::earliest(next, delayed->run.not_before);
    }
    for (const auto& [id, job] : jobs_) {
      if (!paused_ && job.plan.options.enabled) next = policy::earliest(next, job.progress.due());
    }
    return next;
  }

  // Runs

  Run new_run(JobId job, Cause cause, Instant fire, std::optional<RunId> flow = {}) {
    const RunId id{++last_run_};
    return {id, job, flow.value_or(id), cause, fire};
  }

  void enqueue(Run run) {
    const Plan& plan = jobs_.at(run.job).plan;
    if (run.is_scheduled() && plan.options.jitter > 0s) {
      run.not_before = run.scheduled_at + policy::jitter_of(run.id, plan.options.jitter);
    }
    backlog_.add(run, plan.gate);
    ledger.queued(run);
  }

  void claim() {
    const bool is_prompt = !std::exchange(has_slept_, false);
    for (auto& [id, job] : jobs_) {
      if (job.plan.options.enabled) claim(id, job, is_prompt);
    }
  }

  void claim(JobId id, Job& job, bool is_prompt) {
    policy::Claim claim;
    if (job.progress.due() && *job.progress.due() <= now_) {
      claim = job.timetable().claim({now_, now_}, backlog_.occupancy(id),
                                    [&](Instant fire) { return job.history.contains(fire); });
    }
    ledger.claimed(id, now_, claim, is_prompt);
    const std::vector<RunId> older =
        claim.cancel_older ? backlog_.runs_of(id) : std::vector<RunId>{};
    for (const Instant fire : claim.runs) enqueue(new_run(id, Cause::schedule, fire));
    for (const RunId run : older) conclude(run, {Status::cancelled, {}, now_});
    job.history.insert(claim.runs.begin(), claim.runs.end());
    settle(id, job);
  }

  void settle(JobId id, Job& job) {
    policy::Options& options = job.plan.options;
    if (!options.enabled) return;
    if (job.plan.kind == Plan::Kind::delay && !backlog_.has_scheduled_run(id)) {
      job.timetable().rest(now_);
      ledger.rested(id, now_);
    }
    const bool is_done = job.timetable().is_spent(now_) && backlog_.occupancy(id).unfinished == 0;
    if (!is_done && !job.tally.exceeds_max_failures(options)) return;
    ledger.disabled(id);
    options.enabled = false;
    job.last_disabled = RunId{last_run_};
    for (const RunId run : backlog_.runs_of(id)) {
      if (!running_.contains(run) &&
          policy::is_withdrawn(backlog_.find(run)->run, options, job.last_disabled)) {
        conclude(run, {Status::cancelled, {}, now_});
      }
    }
  }

  void dispatch() {
    backlog_.advance(now_);
    while (running_.size() < kExecutors) {
      const std::vector<policy::Lane> lanes = backlog_.ready_lanes();
      if (lanes.empty()) return ledger.idled(now_, paused_);
      const Run run = backlog_.first_ready(lanes[random_() % lanes.size()])->run;
      const Job& job = jobs_.at(run.job);
      backlog_.mark_posted(run.id);
      ledger.started(run.id, now_, paused_);
      running_[run.id] = {
          now_ + up_to(one_in(100) ? 30h : job.longest_run),
          one_in(job.failure_odds) ? pick({Status::failed, Status::timed_out}) : Status::succeeded};
      // Some runs crash the server each time.
      if (static_cast<std::int64_t>(run.id) % 499 == 0)
        running_[run.id].status = Status::interrupted;
    }
  }

  void reap() {
    for (const auto& [id, attempt] : std::map(running_)) {
      if (attempt.ends_at > now_) continue;
      if (attempt.status == Status::interrupted) return crash(1s);
      conclude(id, {attempt.status, now_, now_});
    }
  }

  void conclude(RunId id, const policy::Ending& ending) {
    const Run run = backlog_.find(id)->run;
    Job& job = jobs_.at(run.job);
    backlog_.remove(id);
    running_.erase(id);
    const auto next = policy::next_attempt(run, ending, job.plan.options);
    ledger.ended(id, ending, next);
    if (next && !policy::is_withdrawn(*next, job.plan.options, job.last_disabled)) {
      return backlog_.add(*next, job.plan.gate);
    }
    job.tally.add(ending);
    finish(run, ending.status);
    settle(run.job, job);
  }

  // Flows

  void finish(const Run& run, Status status) {
    ledger.finished(run, status);
    for (const JobId job : dependents_[run.job]) {
      arrivals_[run.flow][job].push_back(
          policy::holds(jobs_.at(job).plan.parents.at(run.job), status));
    }
  }

  // Gives dependents their turn. Returns false if they must all wait.
  bool advance_flow(RunId flow, std::map<JobId, std::vector<bool>>& waiting) {
    std::vector<JobId> all;
    std::vector<JobId> complete;
    for (const auto& [job, heard] : waiting) {
      all.push_back(job);
      if (heard.size() == jobs_.at(job).plan.parents.size()) complete.push_back(job);
    }
    const bool has_run_out = complete.empty() && !backlog_.is_flowing(flow);
    const std::vector<JobId> turns =
        has_run_out ? policy::stranded(all, [&](JobId job) { return dependents_[job]; }) : complete;
    for (const JobId job : turns) {
      const std::vector<bool> heard = waiting.extract(job).mapped();
      const Run run = new_run(job, Cause::dependency, now_, flow);
      if (has_run_out || std::find(heard.begin(), heard.end(), false) != heard.end()) {
        finish(run, Status::skipped);
      } else {
        enqueue(run);
      }
    }
    return !turns.empty();
  }

  void advance_flows() {
    for (auto& [flow, waiting] : arrivals_) {
      while (advance_flow(flow, waiting)) {
      }
    }
    std::erase_if(arrivals_, [](const auto& flow) { return flow.second.empty(); });
  }

  // Mishaps

  void have_mishap() {
    const Span length = up_to(pick<Span>({1min, 5h, 100h}));
    switch (random_() % 8) {
      case 0:
        crash(length);
        break;
      case 1:
        step_clock(length);
        break;
      case 2:
        step_clock(-length);
        break;
      case 3:
        paused_ = true;
        break;
      default:
        enqueue(new_run(any_job(), Cause::manual, now_));
    }
    mishap_at_ = now_ < end_ ? std::optional(now_ + up_to(100h)) : std::nullopt;
    if (paused_ && (!mishap_at_ || one_in(2))) {
      paused_ = false;
      has_slept_ = true;
    }
    reload([](Run& /*run*/) {});
  }

  // A new scheduler reads the queue.
  void reload(const std::function<void(Run&)>& change) {
    const policy::Backlog old = std::exchange(backlog_, policy::Backlog(paused_));
    for (const RunId id : old.all_runs()) {
      auto [run, gate, stage] = *old.find(id);
      change(run);
      if (running_.contains(id)) {
        backlog_.add_posted(run, gate);
      } else {
        backlog_.add(run, gate);
      }
    }
  }

  // An attempt that left no mark is simply started again.
  void crash(Span outage) {
    now_ += outage;
    has_slept_ = true;
    std::set<RunId> ended;
    for (const auto& [id, attempt] : std::map(running_)) {
      const Run run = backlog_.find(id)->run;
      const bool is_partial = one_in(5);
      ledger.crashed(id, is_partial);
      if (is_partial || policy::needs_start_mark(run, jobs_.at(run.job).plan.options)) {
        conclude(id, {Status::interrupted, now_, now_, is_partial});
        ended.insert(id);
      }
    }
    running_.clear();
    reload([&](Run& run) { run.suspect = !ended.contains(run.id); });
  }

  void step_clock(Span step) {
    now_ += step;
    has_slept_ = true;
    for (auto& [id, attempt] : running_) attempt.ends_at += step;
    if (step > 0s) return;
    ledger.clock_went_back(now_, -step);
    reload([&](Run& run) {
      if (run.not_before) *run.not_before += step;
    });
    for (auto& [id, job] : jobs_) {
      if (job.plan.options.enabled) job.timetable().rewind(now_, -step);
    }
  }

  std::mt19937 random_;
  World world_;
  Instant now_ = utc("2027-01-01 00:30");
  Instant end_;
  std::optional<Instant> mishap_at_ = now_;
  bool paused_ = false;
  bool has_slept_ = false;
  std::int64_t last_run_ = 0;
  std::map<JobId, Job> jobs_;
  std::map<JobId, std::vector<JobId>> dependents_;
  policy::Backlog backlog_;
  std::map<RunId, Running> running_;
  std::map<RunId, std::map<JobId, std::vector<bool>>> arrivals_;  // whether each condition held
};

TEST(PolicySimulation, AccountsForEveryFireOverYears) {
  const char* wanted = std::getenv("SIMULATIONS");
  std::map<std::string, std::int64_t> counts;
  for (int seed = 1; seed <= (wanted != nullptr ? std::stoi(wanted) : 6) && !HasFailure(); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    Simulation simulation(seed, std::chrono::years(2));
    simulation.run();
    for (const auto& [name, count] : simulation.ledger.counts) counts[name] += count;
  }
  for (const char* name :
       {"scheduled runs", "missed fires", "skipped fires", "steps back", "crashed attempts",
        "reruns", "retries", "dependents run", "dependents skipped", "dependents stranded",
        "jobs ended by end_date", "jobs ended by max_runs", "jobs ended by max_failures"}) {
    EXPECT_GT(counts[name], 0) << name << " never came up";
    RecordProperty(name, std::to_string(counts[name]));
  }
}

}  // namespace
}  // namespace cron::test
