#include "schedule/schedule.hpp"

#include <algorithm>
#include <utility>

#include "schedule/describe.hpp"
#include "schedule/parse.hpp"
#include "schedule/search.hpp"
#include "schedule/text.hpp"

namespace cron::schedule {
namespace {

// PostgreSQL's earliest timestamp is on this day, in 4714 BC.
constexpr Instant kEarliestAnchor = instant_at(midnight_of(-2'440'588));

constexpr Range<Instant> kYearsOfEveryZone =
    instants_of({kWallTimes.first + kMaxZoneOffset, kWallTimes.last - kMaxZoneOffset});

// Cuts to whole seconds. An endless past has no phase to keep, so it stands for the epoch.
std::optional<Instant> as_anchor(std::optional<Instant> time) {
  if (!time) return std::nullopt;
  if (*time < kEarliestAnchor) return Instant{};
  return instant_at(whole_seconds(std::min(*time, kInstants.last)));
}

const Interval* as_delay(const Part& part) {
  const auto* interval = std::get_if<Interval>(&part.form);
  return interval != nullptr && interval->kind == Interval::Kind::delay ? interval : nullptr;
}

// Whether `excluded` is plainly sure to match every fire of `included`, given the same anchor.
bool drops_all(const Part& excluded, const Part& included) {
  const auto* dropped = std::get_if<Interval>(&included.form);
  const auto* dropping = std::get_if<Interval>(&excluded.form);
  if (dropped == nullptr || dropping == nullptr) return excluded == included;
  return needs_anchor(excluded) == needs_anchor(included) &&
         dropped->span % dropping->span == Span::zero();
}

[[noreturn]] void refuse_missing_anchor(const Part& part) {
  refuse("the answer depends on when the schedule starts, and start_date is null",
         "The fires of \"" + describe(part, std::nullopt) + "\" are counted from an anchor.",
         "Pass start_date. A rule can instead have a DTSTART line, or spell out its day, hour, "
         "minute and second.");
}

}  // namespace

// The syntax, and the series that are made from it when a fire is first asked for.
struct Schedule::State {
  State(Syntax parsed, const Environment* environment)
      : syntax(std::move(parsed)), cancel(environment) {
    for (const std::vector<Part>* side : {&syntax.included, &syntax.excluded}) {
      for (const Part& part : *side) {
        has_anchored_part = has_anchored_part || needs_anchor(part);
        has_rule = has_rule || std::holds_alternative<Recurrence>(part.form);
      }
    }
  }

  std::optional<Instant> anchor() const { return start_date ? start_date : default_anchor; }

  // The EXCEPT side shares the DTSTART of a schedule that opens with one.
  std::optional<Instant> shared_start() const {
    const auto* first = std::get_if<Recurrence>(&syntax.included.front().form);
    return first != nullptr && first->start ? std::optional(first->start->instant) : std::nullopt;
  }

  // A part that needs no anchor is still bounded by a start date.
  void add_series(const Part& part, std::optional<Instant> own_anchor) {
    const bool is_anchored = needs_anchor(part);
    if (is_anchored && !own_anchor) refuse_missing_anchor(part);
    series.push_back(series_of(part, is_anchored ? own_anchor : start_date, cancel));
  }

  void add_included(bool delays) {
    for (const Part& part : syntax.included) {
      const auto drops_it = [&](const Part& other) { return drops_all(other, part); };
      if ((as_delay(part) != nullptr) != delays) continue;
      if ((shared_start() && needs_anchor(part)) ||
          std::none_of(syntax.excluded.begin(), syntax.excluded.end(), drops_it)) {
        add_series(part, anchor());
      }
    }
  }

  void make_series() {
    series.clear();
    spent_after = kInstants.last;
    add_included(false);
    undelayed_count = series.size();
    add_included(true);
    included_count = series.size();
    for (const Part& part : syntax.excluded) {
      add_series(part, shared_start() ? shared_start() : anchor());
    }
    has_series = true;
  }

  Side all_series() {
    if (!has_series) make_series();
    return series;
  }

  Side included(bool with_delays = true) {
    const Side all = all_series();
    return all.first(with_delays ? included_count : undelayed_count);
  }

  Side excluded() {
    const Side all = all_series();
    return all.subspan(included_count);
  }

  Found<Instant> find(Side side, Range<Instant> range, Direction direction) {
    range.first = std::max({range.first, earliest, kInstants.first});
    range.last = std::min(range.last, kInstants.last);
    const Found<Instant> fire = search(side, excluded(), range, direction, cancel);
    if (!fire || syntax.excluded.empty() || kYearsOfEveryZone.contains(*fire)) return fire;
    // Zones start 1970 and end 9999 at different instants, and no fire may slip out of EXCEPT
    // there.
    for (const Part& part : syntax.excluded) {
      const Zone& zone = std::holds_alternative<Interval>(part.form) ? utc_zone() : *part.zone;
      range.first = std::max(range.first, first_instant_at(kWallTimes.first, zone));
      range.last = std::min(range.last, first_instant_at(kWallTimes.last + 1, zone) - kTick);
    }
    return search(side, excluded(), range, direction, cancel);
  }

  Found<Instant> next(Instant after, bool with_delays) {
    const Side side = included(with_delays);
    if (after >= spent_after) return std::nullopt;
    const Found<Instant> fire = find(side, {after + kTick, kInstants.last}, Direction::forward);
    if (!fire && with_delays) spent_after = std::max(after, earliest - kTick);
    return fire;
  }

  Syntax syntax;
  CancelPoint cancel;
  bool has_anchored_part = false;
  bool has_rule = false;

  Instant earliest = kInstants.first;
  std::optional<Instant> start_date;
  std::optional<Instant> default_anchor;

  bool has_series = false;
  std::vector<std::unique_ptr<Series>> series;  // included, then its delays, then excluded
  std::size_t undelayed_count = 0;
  std::size_t included_count = 0;
  Instant spent_after = kInstants.last;  // a search has shown that they have no later fire
};

Schedule::Schedule(std::unique_ptr<State> state) : state_(std::move(state)) {}
Schedule::Schedule(Schedule&& other) noexcept = default;
Schedule& Schedule::operator=(Schedule&& other) noexcept = default;
Schedule::~Schedule() = default;

Schedule Schedule::parse(std::string_view text, const Context& context) {
  Schedule schedule(std::make_unique<State>(parse_syntax(text, context), context.environment));
  schedule.set_start(context.start_date, context.default_anchor);
  return schedule;
}

void Schedule::set_start(std::optional<Instant> start_date, std::optional<Instant> default_anchor) {
  State& state = *state_;
  const std::optional<Instant> old_start = state.start_date;
  const std::optional<Instant> old_anchor = state.anchor();
  state.start_date = as_anchor(start_date);
  state.default_anchor = as_anchor(default_anchor);
  state.earliest = start_date >= kEarliestAnchor ? *state.start_date : kInstants.first;
  if ((state.has_anchored_part && state.anchor() != old_anchor) ||
      (state.has_rule && state.start_date != old_start)) {
    state.has_series = false;
  }
}

Found<Instant> Schedule::find_next(Instant after) const {
  return state_->next(after, true);
}

std::optional<Instant> Schedule::next_without_delay(Instant after) const {
  return state_->next(after, false).optional();
}

std::optional<Instant> Schedule::previous(Instant before) const {
  const Range<Instant> range{kInstants.first, std::max(before, kInstants.first) - kTick};
  return state_->find(state_->included(), range, Direction::backward).optional();
}

bool Schedule::matches(Instant at) const {
  const Side side = state_->included();
  for (std::size_t i = 0; i < side.size() && kInstants.contains(at); ++i) {
    if (state_->find(side.subspan(i, 1), side[i]->match_range(at), Direction::forward)) return true;
  }
  return false;
}

bool Schedule::is_excluded(Instant at) const {
  if (state_->syntax.excluded.empty() || !kInstants.contains(at)) return false;
  const Side side = state_->excluded();
  return std::any_of(side.begin(), side.end(),
                     [at](const auto& series) { return series->matches(at, Direction::forward); });
}

bool Schedule::follows_clock(Instant fire) const {
  const Side side = state_->included();
  return kInstants.contains(fire) && std::any_of(side.begin(), side.end(), [fire](const auto& one) {
           return one->follows_clock() && one->seek(fire, Direction::forward) == fire;
         });
}

std::optional<Instant> Schedule::latest_single_time(Instant until) const {
  std::optional<Instant> latest;
  for (const Part& part : state_->syntax.included) {
    const auto* single = std::get_if<SingleTime>(&part.form);
    if (single != nullptr && single->at <= until && latest < single->at &&
        !is_excluded(single->at)) {
      latest = single->at;
    }
  }
  return latest;
}

bool Schedule::fires_at_startup() const {
  const std::vector<Part>& parts = state_->syntax.included;
  return std::any_of(parts.begin(), parts.end(),
                     [](const Part& part) { return std::holds_alternative<Startup>(part.form); });
}

std::optional<Span> Schedule::delay() const {
  std::optional<Span> shortest;
  for (const Part& part : state_->syntax.included) {
    const Interval* interval = as_delay(part);
    if (interval != nullptr) shortest = std::min(shortest.value_or(Span::max()), interval->span);
  }
  return shortest;
}

std::vector<std::string> Schedule::calendars() const {
  std::vector<std::string> names;
  for (const Calendar& calendar : state_->syntax.calendars) names.push_back(calendar.name);
  return names;
}

std::optional<std::string> Schedule::notice() const {
  for (const std::vector<Part>* side : {&state_->syntax.included, &state_->syntax.excluded}) {
    for (const Part& part : *side) {
      const auto* recurrence = std::get_if<Recurrence>(&part.form);
      if (recurrence == nullptr || !recurrence->rule.puts_off) continue;
      const std::string days = std::to_string(recurrence->rule.interval);
      std::string text = "INTERVAL=" + days + " is read as in pg_cron_helper: runs are at least ";
      text += days;
      return text +
             " days apart, and one that falls outside BYDAY is put off; to have it dropped, as "
             "Oracle and RFC 5545 do, start the rule with \"RRULE:\"";
    }
  }
  return std::nullopt;
}

std::string Schedule::describe() const {
  return schedule::describe(state_->syntax, state_->start_date);
}

bool is_blank(std::string_view text) {
  std::string storage;
  return trim(with_plain_spaces(text, storage)).empty();
}

}  // namespace cron::schedule
