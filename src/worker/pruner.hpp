// Keeps history within cron.history_retention, cron.history_max_runs and cron.log_run, a small
// batch at a time. A job is trimmed when it has too many rows; all are swept now and then for old
// ones.
#pragma once

#include "catalog/store.hpp"
#include "policy/backlog.hpp"

namespace cron::worker {

class Pruner {
 public:
  // The job has just gained a row, and has about that many.
  void note_row(policy::JobId job, std::int64_t rows, catalog::Upkeep& upkeep, Instant now);

  // Does one batch. Returns whether more is to be done at once; otherwise see upkeep.sweep_at.
  bool prune(catalog::Store& store, const policy::Backlog& backlog, catalog::Upkeep& upkeep,
             Instant now);

 private:
  // One job's turn, which may take many batches. Each pass goes from its oldest row to `boundary`.
  struct Trim {
    enum class Pass { expired_and_count, successes, others };

    policy::JobId job{};
    policy::RunId boundary{};              // rows from here on are always kept
    std::int64_t kept = 0;                 // rows counted and not removed
    std::int64_t expired = 0;              // rows removed for their age
    std::int64_t believed = 0;             // what the job's state said at the start
    std::optional<std::int64_t> target{};  // none: only age matters
    Pass pass = Pass::expired_and_count;
    policy::RunId resume_at{};
  };

  struct Batch;

  std::optional<Trim> begin_trim(Batch& batch, policy::JobId job);
  bool continue_pass(Batch& batch, Trim& trim);
  bool continue_trim(Batch& batch, Trim& trim);
  std::optional<policy::JobId> next_job(Batch& batch);

  std::set<policy::JobId> overfull_;
  std::optional<Trim> trim_;
  std::optional<policy::JobId> last_swept_;

  // Whether this sweep has seen a row that will expire later. One that was taken over assumes so.
  bool saw_young_row_ = true;
};

}  // namespace cron::worker
