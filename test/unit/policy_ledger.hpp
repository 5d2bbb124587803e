// What the manual promises, checked against the events of a simulation. It works fires out by
// arithmetic and calls nothing in src/policy.
#pragma once

#include <gtest/gtest.h>

#include <map>
#include <set>
#include <vector>

#include "policy/attempts.hpp"
#include "policy/backlog.hpp"

namespace cron::test {

using policy::Cause;
using policy::Condition;
using policy::JobId;
using policy::OnMissed;
using policy::OnOverlap;
using policy::RunId;
using policy::Status;

struct Plan {
  enum class Kind { interval, fixed_time, delay, dependent };
  Kind kind = Kind::dependent;
  Instant origin{};  // fires are whole periods after it
  Span period{};
  policy::Options options{};
  policy::Gate gate{};
  std::map<JobId, Condition> parents{};  // all have lower ids
};

class Ledger {
 public:
  void created(JobId id, const Plan& plan, Instant now) {
    accounts_[id] = {.plan = plan, .seen_until = now};
  }

  // A @delay job has no scheduled run left.
  void rested(JobId id, Instant now) {
    Account& job = accounts_.at(id);
    if (!job.delay_ends) job.delay_ends = now + job.plan.period;
  }

  void clock_went_back(Instant now, Span step) {
    ++counts["steps back"];
    for (auto& [id, job] : accounts_) {
      job.seen_until = std::min(job.seen_until, now);
      if (job.delay_ends > now) *job.delay_ends -= step;
    }
    for (auto& [id, run] : runs_) run.not_before -= step;
  }

  // `is_prompt`: the scheduler has been awake, and the clock steady, since the last claim.
  void claimed(JobId id, Instant now, const policy::Claim& claim, bool is_prompt) {
    Account& job = accounts_.at(id);
    std::vector<Instant> fires = take_fires(job, now);
    if (is_prompt) {
      EXPECT_TRUE(fires.empty() || fires.front() == now) << "a fire was slept through";
    }
    const policy::Options& options = job.plan.options;
    const std::int64_t missed = std::ssize(fires) - worth_running(options, fires, now);
    fires.erase(fires.begin(), fires.begin() + missed);
    const std::int64_t skipped = has_room(job) ? 0 : std::ssize(fires);
    fires.resize(std::min(std::ssize(fires) - skipped, runs_left(job)));

    EXPECT_EQ(claim.missed.count, missed);
    EXPECT_EQ(claim.skipped.count, skipped);
    EXPECT_EQ(claim.runs, fires);
    EXPECT_EQ(claim.cancel_older, options.on_overlap == OnOverlap::replace && !fires.empty() &&
                                      !job.unfinished.empty());
    job.had_run.insert(fires.begin(), fires.end());
    job.scheduled_runs += std::ssize(fires);
    counts["missed fires"] += missed;
    counts["skipped fires"] += skipped;
    counts["scheduled runs"] += std::ssize(fires);
  }

  void queued(const policy::Run& run) {
    runs_[run.id] = {run, run.not_before.value_or(run.scheduled_at - std::chrono::years(100))};
    accounts_.at(run.job).unfinished.insert(run.id);
    if (!run.not_before) return;
    EXPECT_GE(*run.not_before, run.scheduled_at);
    EXPECT_LT(*run.not_before, run.scheduled_at + accounts_.at(run.job).plan.options.jitter);
  }

  void started(RunId id, Instant now, bool paused) {
    Unfinished& run = runs_.at(id);
    EXPECT_EQ(obstacle(run, now, paused), "");
    EXPECT_FALSE(run.needs_retry) << "work that may have been done was repeated";
    ++run.starts;
    EXPECT_LE(++run.starts_since_retry, 3) << "a run that crashes the server is looping";
    run.is_running = true;
    ++counts["attempts"];
  }

  // There is a free executor, so every waiting run must have a reason to wait.
  void idled(Instant now, bool paused) const {
    for (const auto& [id, run] : runs_) {
      if (!run.is_running && obstacle(run, now, paused).empty()) {
        ADD_FAILURE() << "run " << static_cast<std::int64_t>(id) << " could have started";
      }
    }
  }

  // Whether or not the scheduler gets to know that the attempt had begun.
  void crashed(RunId id, bool partly_committed) {
    Unfinished& run = runs_.at(id);
    run.is_running = false;
    run.needs_retry = partly_committed || !options_of(run).rerun_interrupted;
    ++counts["crashed attempts"];
  }

  // `next` is what the policy gave, whether or not it is then withdrawn.
  void ended(RunId id, const policy::Ending& ending, const std::optional<policy::Run>& next) {
    Unfinished& run = runs_.at(id);
    const policy::Options& options = options_of(run);
    run.is_running = false;
    const bool may_rerun = ending.status == Status::interrupted && !run.needs_retry;
    if (may_rerun && next && !next->not_before) {
      ++counts["reruns"];
      return;
    }
    EXPECT_FALSE(may_rerun && run.starts < 2) << "an interrupted run was lost";
    EXPECT_EQ(next.has_value(),
              policy::is_failure(ending.status) && run.retries < options.max_retries);
    if (!next) return;
    run.not_before = ending.finished_at + std::min<Span>(options.retry_delay * (1 << run.retries++),
                                                         std::chrono::hours(1));
    run.needs_retry = false;
    run.starts_since_retry = 0;
    ++counts["retries"];
  }

  // The last attempt is over, or a dependent's turn was skipped.
  void finished(const policy::Run& run, Status status) {
    Account& job = accounts_.at(run.job);
    runs_.erase(run.id);
    job.unfinished.erase(run.id);
    if (policy::is_failure(status)) ++job.failures_in_a_row;
    if (status == Status::succeeded) job.failures_in_a_row = 0;
    EXPECT_TRUE(flows_[run.flow].emplace(run.job, status).second) << "a step was repeated";
  }

  void disabled(JobId id) {
    Account& job = accounts_.at(id);
    const policy::Options& options = job.plan.options;
    if (options.max_failures && job.failures_in_a_row == options.max_failures) {
      ++counts["jobs ended by max_failures"];
    } else if (runs_left(job) == 0) {
      ++counts["jobs ended by max_runs"];
    } else {
      EXPECT_TRUE(options.end_date && take_fires(job, *options.end_date).empty());
      ++counts["jobs ended by end_date"];
    }
  }

  // The simulation has run out of things to do.
  void close() {
    EXPECT_TRUE(runs_.empty());
    for (const auto& [flow, outcomes] : flows_) {
      for (const auto& [id, job] : accounts_) {
        if (id != outcomes.begin()->first) check_turn(id, job.plan, outcomes);
      }
    }
  }

  std::map<std::string, std::int64_t> counts;

 private:
  struct Account {
    Plan plan;
    Instant seen_until;
    std::optional<Instant> delay_ends{};
    std::set<Instant> had_run{};
    std::set<RunId> unfinished{};
    std::int64_t scheduled_runs = 0;
    int failures_in_a_row = 0;
  };

  struct Unfinished {
    policy::Run first_attempt;
    Instant not_before;
    int starts = 0;
    int starts_since_retry = 0;
    int retries = 0;
    bool is_running = false;
    bool needs_retry = false;
  };

  const policy::Options& options_of(const Unfinished& run) const {
    return accounts_.at(run.first_attempt.job).plan.options;
  }

  bool is_scheduled(RunId id) const { return runs_.at(id).first_attempt.cause == Cause::schedule; }

  static std::int64_t runs_left(const Account& job) {
    return job.plan.options.max_runs.value_or(INT32_MAX) - job.scheduled_runs;
  }

  static std::vector<Instant> take_fires(Account& job, Instant now) {
    const Plan& plan = job.plan;
    const Instant until = std::min(now, plan.options.end_date.value_or(now));
    const Instant after = std::exchange(job.seen_until, now);
    if (runs_left(job) == 0) return {};
    if (plan.kind == Plan::Kind::delay) {
      if (!job.delay_ends || *job.delay_ends > until) return {};
      return {*std::exchange(job.delay_ends, {})};
    }
    std::vector<Instant> fires;
    for (Instant fire = after - (after - plan.origin) % plan.period + plan.period; fire <= until;
         fire += plan.period) {
      if (plan.kind == Plan::Kind::interval || !job.had_run.contains(fire)) fires.push_back(fire);
    }
    return fires;
  }

  // How many of the newest fires on_missed keeps.
  static std::int64_t worth_running(const policy::Options& options,
                                    const std::vector<Instant>& fires, Instant now) {
    if (fires.empty()) return 0;
    if (options.on_missed == OnMissed::run_all)
      return std::min<std::int64_t>(std::ssize(fires), 1000);
    return options.on_missed == OnMissed::run_once || now - fires.back() < options.missed_tolerance;
  }

  bool has_room(const Account& job) const {
    const policy::Options& options = job.plan.options;
    if (job.unfinished.empty()) return true;
    if (options.on_overlap != OnOverlap::queue) return options.on_overlap != OnOverlap::skip;
    return options.on_missed == OnMissed::run_all ||
           std::none_of(std::next(job.unfinished.begin()), job.unfinished.end(),
                        [&](RunId id) { return is_scheduled(id); });
  }

  // Why the run may not start now, or nothing.
  std::string_view obstacle(const Unfinished& waiting, Instant now, bool paused) const {
    const policy::Run& run = waiting.first_attempt;
    const Account& job = accounts_.at(run.job);
    const policy::Gate& gate = job.plan.gate;
    if (now < waiting.not_before) return "it is too early";
    if (paused && (run.cause == Cause::schedule || waiting.retries > 0)) return "it is paused";
    for (const auto& [id, other] : runs_) {
      if (!other.is_running) continue;
      const policy::Gate& theirs = accounts_.at(other.first_attempt.job).plan.gate;
      if (other.first_attempt.job == run.job && gate.exclusive) return "its job is running";
      if (gate.group && gate.group == theirs.group && gate.lane == theirs.lane)
        return "its group is busy";
    }
    if (gate.exclusive && run.cause == Cause::schedule && run.id != *job.unfinished.begin()) {
      return "an older run comes first";
    }
    return {};
  }

  void check_turn(JobId id, const Plan& plan, const std::map<JobId, Status>& outcomes) {
    std::size_t heard = 0;
    std::size_t met = 0;
    for (const auto& [parent, condition] : plan.parents) {
      if (!outcomes.contains(parent)) continue;
      const Status status = outcomes.at(parent);
      ++heard;
      met += condition == Condition::any ||
             condition == (status == Status::succeeded ? Condition::succeeded
                           : status == Status::skipped ? Condition::skipped
                                                       : Condition::failed);
    }
    ASSERT_EQ(outcomes.contains(id), heard > 0);
    if (heard == 0) return;
    EXPECT_EQ(outcomes.at(id) != Status::skipped, met == plan.parents.size());
    ++counts[met == plan.parents.size()    ? "dependents run"
             : heard < plan.parents.size() ? "dependents stranded"
                                           : "dependents skipped"];
  }

  std::map<JobId, Account> accounts_;
  std::map<RunId, Unfinished> runs_;
  std::map<RunId, std::map<JobId, Status>> flows_;
};

}  // namespace cron::test
