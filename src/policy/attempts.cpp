#include "policy/attempts.hpp"

#include <algorithm>

namespace cron::policy {
namespace {

// In the order of Status.
constexpr std::string_view kSymbols = "+xtcims";

Span back_off(Span first, std::int32_t retries_used) {
  const Span most = std::max(first, kMaxRetryDelay);
  Span delay = first;
  for (; retries_used > 0 && delay > Span::zero() && delay < most; --retries_used) delay *= 2;
  return std::min(delay, most);
}

}  // namespace

std::optional<Run> next_attempt(const Run& run, const Ending& ending, const Options& options) {
  if (!is_failure(ending.status)) return std::nullopt;
  Run next = run;
  ++next.attempt;
  next.not_before.reset();
  next.suspect = false;
  if (ending.status == Status::interrupted) {
    // A suspect that had left no mark may have been what crashed the server that time too.
    const bool unmarked_before = run.suspect && run.interruptions == 0;
    next.interruptions += unmarked_before ? 2 : 1;
    if (options.rerun_interrupted && !ending.partly_committed && next.interruptions <= kMaxReruns) {
      return next;
    }
  }
  if (run.retries >= options.max_retries) return std::nullopt;
  ++next.retries;
  next.not_before = ending.finished_at + back_off(options.retry_delay, run.retries);
  return next;
}

bool needs_start_mark(const Run& run, const Options& options) {
  return !options.rerun_interrupted || run.suspect || run.interruptions > 0;
}

bool is_pausable(const Run& run) {
  return run.is_scheduled() || run.retries > 0;
}

bool is_withdrawn(const Run& run, const Options& options, RunId last_disabled) {
  if (run.is_scheduled() && !options.enabled) return true;
  return is_pausable(run) && run.id <= last_disabled;
}

char symbol_of(Status status) {
  return kSymbols[static_cast<std::size_t>(status)];
}

void Tally::add(const Ending& ending) {
  if (recent.size() >= kRecentOutcomes) recent.erase(0, recent.size() - kRecentOutcomes + 1);
  recent += symbol_of(ending.status);
  if (!ending.started_at && !is_failure(ending.status)) return;
  ++runs;
  last_status = ending.status;
  last_started = ending.started_at.value_or(ending.finished_at);
  total_duration += std::max(ending.finished_at - *last_started, Span::zero());
  if (is_failure(ending.status)) {
    ++failures;
    ++failures_in_a_row;
  } else if (ending.status == Status::succeeded) {
    failures_in_a_row = 0;
  }
}

bool Tally::exceeds_max_failures(const Options& options) const {
  return options.max_failures && failures_in_a_row >= *options.max_failures;
}

bool Tally::ended_well() const {
  return !recent.empty() && recent.back() == symbol_of(Status::succeeded);
}

}  // namespace cron::policy
