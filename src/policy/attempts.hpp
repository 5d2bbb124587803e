// What follows the end of an attempt.
#pragma once

#include "policy/options.hpp"

namespace cron::policy {

inline constexpr std::int32_t kMaxReruns = 2;
inline constexpr Span kMaxRetryDelay = std::chrono::hours(1);
inline constexpr std::size_t kRecentOutcomes = 16;

struct Ending {
  Status status = Status::succeeded;
  std::optional<Instant> started_at{};  // none if it never began
  Instant finished_at{};
  bool partly_committed = false;  // or possibly so, in another database or on another server
};

// The run's next attempt, if it gets one.
std::optional<Run> next_attempt(const Run& run, const Ending& ending, const Options& options);

// Whether the attempt must leave a durable mark before it starts.
bool needs_start_mark(const Run& run, const Options& options);

// Whether a pause holds it.
bool is_pausable(const Run& run);

// Whether disabling the job keeps it from starting. `last_disabled` is a run id taken at that time.
bool is_withdrawn(const Run& run, const Options& options, RunId last_disabled);

// How an outcome is drawn.
char symbol_of(Status status);

// A job's record, over the last attempts of its runs.
struct Tally {
  std::int64_t runs = 0;  // that began, or failed to
  std::int64_t failures = 0;
  std::int32_t failures_in_a_row = 0;
  Span total_duration{};
  std::optional<Instant> last_started;
  std::optional<Status> last_status;  // of the last such run
  std::string recent;                 // a character an outcome, oldest first

  void add(const Ending& ending);
  bool exceeds_max_failures(const Options& options) const;

  // Whether the last outcome of any kind, a missed fire included, was a success.
  bool ended_well() const;
};

}  // namespace cron::policy
