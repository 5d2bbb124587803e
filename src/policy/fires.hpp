// Where a job stands in its schedule, and what becomes of each fire that falls due.
#pragma once

#include <functional>
#include <vector>

#include "policy/options.hpp"
#include "schedule/schedule.hpp"

namespace cron::policy {

inline constexpr std::size_t kMaxCatchUpRuns = 1'000;
inline constexpr std::int64_t kMaxCountedFires = 1'000'000;
inline constexpr std::size_t kMaxHeldFires = 10'000;

// What must be remembered about a job between fires.
struct Progress {
  Instant handled_until{};                // no fire up to here is still to come
  std::optional<Instant> next_fire;       // the schedule's first after handled_until
  std::optional<Instant> extra_fire;      // outside that sequence: @delay's next, or a recent @at
  std::optional<Instant> last_fire;       // the latest that became a run
  std::optional<Instant> caught_up_from;  // the last_run option that has had its effect
  std::int64_t runs = 0;                  // towards max_runs

  std::optional<Instant> due() const { return earliest(next_fire, extra_fire); }
};

// Fires that got no run.
struct Passed {
  std::int64_t count = 0;
  Instant first{};

  void add(Instant fire, std::int64_t fires = 1);
};

// A job's unfinished runs.
struct Occupancy {
  std::size_t unfinished = 0;
  std::size_t held = 0;  // scheduled runs that wait behind another
};

struct Claim {
  std::vector<Instant> runs;  // oldest first
  Passed missed;
  Passed skipped;
  bool cancel_older = false;
};

struct Moment {
  // When the fires were found due. Later ones only waited for the scheduler: late, not missed.
  Instant noticed;
  Instant now;
};

// An enabled job's schedule, within its end_date and max_runs. It updates `progress` in place.
class Timetable {
 public:
  Timetable(const schedule::Schedule& schedule, const Options& options, Progress& progress)
      : schedule_(schedule), options_(options), progress_(progress) {}

  // The job was created, enabled or given new timing by a call that committed later.
  void start(Instant called, Instant committed);

  // Something that moves fires changed at `changed`. Those already due by then stay due.
  void refresh(Instant changed);

  // The clock was stepped back by `step`, to `now`.
  void rewind(Instant now, Span step);

  // Decides on every fire up to now. `has_run` is asked about a fixed-time fire that the clock has
  // come to for a second time.
  Claim claim(Moment moment, Occupancy occupancy, const std::function<bool(Instant)>& has_run);

  // The server has started: whether a @reboot part gets a run. A start_date may be only an anchor.
  bool claim_startup(Instant now, bool start_is_bound);

  // The job has no scheduled run left, since `since`: a @delay starts counting.
  void rest(Instant since);

  // Whether a fire at that time is within the job's limits.
  bool allows(Instant fire) const;

  // Whether no fire is to come.
  bool is_spent(Instant now) const;

 private:
  std::optional<Instant> within_limits(std::optional<Instant> fire) const;
  void advance_to(Instant handled);
  std::optional<Instant> take(Instant until, const std::function<bool(Instant)>& has_run);
  std::vector<Instant> catch_up(Instant noticed, Passed& missed,
                                const std::function<bool(Instant)>& has_run);
  void admit(const std::vector<Instant>& fires, Occupancy& occupancy, Claim& claim);

  const schedule::Schedule& schedule_;
  const Options& options_;
  Progress& progress_;
};

// How long after its fire a run starts. The same for the same run, and spread evenly over runs.
Span jitter_of(RunId run, Span most);

}  // namespace cron::policy
