#include "worker/pruner.hpp"

#include "pg/settings.hpp"

namespace cron::worker {
namespace {

using catalog::Attempt;
using policy::JobId;
using policy::RunId;

constexpr int kRowsPerBatch = 2000;
constexpr auto kAlwaysKept = static_cast<std::int64_t>(policy::kRecentOutcomes);

std::optional<Span> retention() {
  const int seconds = pg::settings().history_retention_seconds;
  return seconds > 0 ? std::optional<Span>(std::chrono::seconds(seconds)) : std::nullopt;
}

Span sweep_period() {
  return std::clamp<Span>(retention().value_or(Span::max()) / 30, std::chrono::seconds(1),
                          std::chrono::hours(24));
}

std::optional<std::int64_t> most_rows() {
  if (!pg::settings().log_run) return kAlwaysKept;
  const int most = pg::settings().history_max_runs;
  return most > 0 ? std::optional<std::int64_t>(most) : std::nullopt;
}

// A large history is trimmed a little further, so that it is not counted again for every run.
std::int64_t trimmed_size(std::int64_t most) {
  return most < 1000 ? most : most - most / 20;
}

}  // namespace

struct Pruner::Batch {
  catalog::Store& store;
  const policy::Backlog& backlog;
  catalog::Upkeep& upkeep;
  Instant now;
  int budget = kRowsPerBatch;

  bool has_expired(const Attempt& row) const {
    return retention() && row.outcome.finished_at < now - *retention();
  }

  // An unfinished run's rows are what keeps it from being run again.
  bool remove(const catalog::Stored<Attempt>& row) const {
    return backlog.find(row.run.id) == nullptr && store.history.remove(row, pg::Wait::skip);
  }
};

void Pruner::note_row(JobId job, std::int64_t rows, catalog::Upkeep& upkeep, Instant now) {
  if (most_rows() && rows > *most_rows()) overfull_.insert(job);
  if (retention() && !upkeep.sweep_at) upkeep.sweep_at = now + sweep_period();
  saw_young_row_ = true;
}

std::optional<Pruner::Trim> Pruner::begin_trim(Batch& batch, JobId job) {
  batch.budget -= 4;
  const auto oldest = batch.store.history.first({Attempt::kByJob, {pg::equals(job)}});
  const auto state = batch.store.states.find(job);
  if (!oldest) return std::nullopt;
  Trim trim{job, RunId{PG_INT64_MAX}};
  if (state && most_rows() && state->history_rows > *most_rows()) {
    trim.believed = state->history_rows;
    trim.target = trimmed_size(*most_rows());
  } else if (!batch.has_expired(*oldest)) {
    saw_young_row_ = true;
    return std::nullopt;
  }
  // A dropped job has no last runs to show.
  if (!batch.store.jobs.column<JobId>({catalog::Job::kById, {pg::equals(job)}}, 0).empty()) {
    const auto newest = batch.store.history.column<RunId>(
        {Attempt::kByJob, {pg::equals(job)}, BackwardScanDirection}, 0,
        std::min(kAlwaysKept, most_rows().value_or(kAlwaysKept)));
    trim.boundary = newest.back();
    trim.kept = static_cast<std::int64_t>(newest.size());
    batch.budget -= static_cast<int>(trim.kept);
  }
  return trim;
}

// Returns whether the pass is over.
bool Pruner::continue_pass(Batch& batch, Trim& trim) {
  const bool is_first = trim.pass == Trim::Pass::expired_and_count;
  bool is_over = true;
  batch.store.history.scan({Attempt::kByJob,
                            {pg::equals(trim.job),
                             {2, pg::Comparison::at_least, trim.resume_at},
                             {2, pg::Comparison::less, trim.boundary}}},
                           [&](const catalog::Stored<Attempt>& row) {
                             // A batch ends between runs, so that no attempt is counted twice.
                             is_over = batch.budget-- > 0 || row.run.id == trim.resume_at;
                             trim.resume_at = row.run.id;
                             if (!is_over) return false;
                             if (is_first) {
                               const bool is_young = !batch.has_expired(row);
                               saw_young_row_ |= is_young;
                               ++(is_young || !batch.remove(row) ? trim.kept : trim.expired);
                               return !is_young || trim.target.has_value();
                             }
                             if (trim.kept <= *trim.target) return false;
                             const bool is_wanted = trim.pass == Trim::Pass::others ||
                                                    row.outcome.status == policy::Status::succeeded;
                             if (is_wanted && batch.remove(row)) --trim.kept;
                             return true;
                           });
  return is_over;
}

// Returns whether the job's turn is over.
bool Pruner::continue_trim(Batch& batch, Trim& trim) {
  for (;;) {
    if (!continue_pass(batch, trim)) return false;
    if (trim.pass == Trim::Pass::expired_and_count && trim.target && trim.kept <= most_rows())
      break;
    if (!trim.target || trim.kept <= *trim.target || trim.pass == Trim::Pass::others) break;
    trim.pass = trim.pass == Trim::Pass::successes ? Trim::Pass::others : Trim::Pass::successes;
    trim.resume_at = {};
  }
  const std::int64_t change = trim.target ? trim.kept - trim.believed : -trim.expired;
  if (auto state = change != 0 ? batch.store.states.find(trim.job) : std::nullopt) {
    state->history_rows += change;
    batch.store.states.update(*state);
  }
  return true;
}

std::optional<JobId> Pruner::next_job(Batch& batch) {
  if (!overfull_.empty()) return overfull_.extract(overfull_.begin()).value();
  catalog::Upkeep& upkeep = batch.upkeep;
  if (!upkeep.sweep_at || *upkeep.sweep_at > batch.now) return std::nullopt;
  if (!last_swept_ && upkeep.sweep_from == JobId{}) saw_young_row_ = false;
  const auto next = batch.store.history.column<JobId>(
      {Attempt::kByJob, {{1, pg::Comparison::greater, last_swept_.value_or(upkeep.sweep_from)}}}, 1,
      1);
  // The stored position stays before the job in hand, for a scheduler that takes over.
  upkeep.sweep_from = next.empty() ? JobId{} : JobId{static_cast<std::int64_t>(next.front()) - 1};
  last_swept_ = next.empty() ? std::nullopt : std::optional(next.front());
  if (!next.empty()) return next.front();
  upkeep.sweep_at =
      retention() && saw_young_row_ ? std::optional(batch.now + sweep_period()) : std::nullopt;
  return std::nullopt;
}

bool Pruner::prune(catalog::Store& store, const policy::Backlog& backlog, catalog::Upkeep& upkeep,
                   Instant now) {
  const std::string settings = pg::history_settings_version();
  if (std::exchange(upkeep.history_settings, settings) != settings) {
    upkeep.sweep_at = now;
    upkeep.sweep_from = {};
    last_swept_.reset();
    trim_.reset();
  }
  Batch batch{store, backlog, upkeep, now};
  while (batch.budget > 0) {
    if (!trim_) {
      const auto job = next_job(batch);
      if (!job) return false;
      trim_ = begin_trim(batch, *job);
    }
    if (trim_ && continue_trim(batch, *trim_)) trim_.reset();
  }
  return true;
}

}  // namespace cron::worker
