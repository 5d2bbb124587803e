// One attempt in an executor: its marks, its action, and the history row that commits with it.
#pragma once

#include "catalog/store.hpp"
#include "worker/action.hpp"

namespace cron::worker {

class Attempt final : ActionObserver, pg::Pinned {
 public:
  // `home` is empty for a guest, whose outcome the scheduler of its own database records.
  Attempt(policy::Run run, catalog::Job job, std::optional<catalog::Installation> home);
  ~Attempt() override;

  // The one under way in this process, or nullptr.
  static const Attempt* current();

  // Once in each executor.
  static void watch_commits();

  // Does not throw for anything that the action does.
  void perform();

  // The process is ending, perhaps in the middle of perform.
  void abandon(const std::optional<pg::Error>& cause);

  const policy::Run& run() const { return run_; }
  const catalog::Job& job() const { return job_; }
  bool is_guest() const { return !home_; }
  const catalog::Outcome& outcome() const { return outcome_; }
  bool is_recorded() const { return recorded_; }
  bool is_partly_committed() const { return partial_; }

 private:
  enum class Phase { preparing, acting, finishing, ended };

  // What the transaction that is committing has been given to carry.
  enum class Cargo { nothing, partial_mark, outcome };

  void before_lone_statement() override;
  void before_last_commit(ActionResult result) override;
  void before_commit();
  void after_commit();

  void act();
  void act_remotely();
  void fail(const pg::Error& error, policy::Status status);
  void set_outcome(catalog::Outcome outcome);
  void insert_mark(bool partial) const;
  void commit_mark(bool partial);
  void insert_outcome() const;

  policy::Run run_;
  catalog::Job job_;
  std::optional<catalog::Installation> home_;
  Instant started_at_ = pg::clock_now();
  catalog::Outcome outcome_;
  Phase phase_ = Phase::preparing;
  Cargo cargo_ = Cargo::nothing;
  bool partial_ = false;
  bool recorded_ = false;
};

}  // namespace cron::worker
