// A schedule: the text that a user wrote, ready to say when it fires.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "schedule/environment.hpp"
#include "schedule/error.hpp"
#include "schedule/found.hpp"
#include "schedule/time.hpp"

namespace cron::schedule {

// Longer text is refused with ErrorKind::too_long.
inline constexpr std::size_t kMaxScheduleBytes = std::size_t{64} * 1024;

// What a schedule's text is read against.
struct Context {
  const Environment* environment = nullptr;
  const Zone* zone = nullptr;  // unless the text names its own

  // The earliest fire, and the anchor of intervals and rules. Cut to whole seconds.
  std::optional<Instant> start_date{};

  // The anchor where there is no start_date. With neither, a schedule whose fires depend on an
  // anchor can be parsed and described, and throws when it is asked for a fire.
  std::optional<Instant> default_anchor{};

  // Refuse six or seven cron fields without a DIALECT= prefix, as pg_cron reads only five.
  bool refuse_bare_seconds = false;

  // A cron expression's day and weekday must both match, even where neither starts with "*".
  bool days_must_both_match = false;

  // Read blank text as a schedule that never fires, instead of refusing it.
  bool allow_blank = false;
};

// Every member that can fail throws Error, or what the Environment throws. Not for use by several
// threads at once.
class Schedule {
 public:
  // Reads the calendars that the text names, once.
  static Schedule parse(std::string_view text, const Context& context);

  Schedule(Schedule&& other) noexcept;
  Schedule& operator=(Schedule&& other) noexcept;
  ~Schedule();

  // Replaces the Context's two times without parsing again.
  void set_start(std::optional<Instant> start_date, std::optional<Instant> default_anchor);

  // The first fire strictly after `after`. A @delay part counts as @every.
  std::optional<Instant> next(Instant after) const { return find_next(after).optional(); }

  // The same, without the @delay parts.
  std::optional<Instant> next_without_delay(Instant after) const;

  // The last fire strictly before `before`.
  std::optional<Instant> previous(Instant before) const;

  // Whether it fires in the minute (five-field cron) or the second (the rest) that holds `at`.
  bool matches(Instant at) const;

  // Whether the EXCEPT side would drop a fire at `at`.
  bool is_excluded(Instant at) const;

  // Whether `fire` comes from a continuous or interval part, and so comes again after the system
  // clock is stepped back over it.
  bool follows_clock(Instant fire) const;

  // The newest @at time at or before `until` that is not excluded, whatever the start_date.
  std::optional<Instant> latest_single_time(Instant until) const;

  // Whether it has a @reboot part.
  bool fires_at_startup() const;

  // The span of its @delay part; the shortest, if it has several.
  std::optional<Span> delay() const;

  // The calendars that it uses, in lower case, each once.
  std::vector<std::string> calendars() const;

  // What to tell whoever gives this schedule to a job, if other programs read it differently.
  std::optional<std::string> notice() const;

  // One English sentence, without a full stop.
  std::string describe() const;

 private:
  struct State;
  explicit Schedule(std::unique_ptr<State> state);
  Found<Instant> find_next(Instant after) const;

  std::unique_ptr<State> state_;
};

// Whether the text holds nothing but spaces, tabs, no-break spaces and line ends.
bool is_blank(std::string_view text);

}  // namespace cron::schedule
