#include "policy/fires.hpp"

#include <algorithm>
#include <deque>

namespace cron::policy {
namespace {

constexpr Span kTick{1};

bool makes_room(const Options& options, Occupancy occupancy) {
  if (occupancy.unfinished == 0 || options.on_overlap == OnOverlap::replace) return true;
  if (options.on_overlap == OnOverlap::skip) return false;
  const bool holds_all =
      options.on_overlap == OnOverlap::allow || options.on_missed == OnMissed::run_all;
  return occupancy.held < (holds_all ? kMaxHeldFires : 1);
}

}  // namespace

void Passed::add(Instant fire, std::int64_t fires) {
  first = count == 0 ? fire : std::min(first, fire);
  count = std::min(count + fires, kMaxCountedFires);
}

bool Timetable::allows(Instant fire) const {
  return (!options_.end_date || fire <= *options_.end_date) &&
         (!options_.max_runs || progress_.runs < *options_.max_runs);
}

std::optional<Instant> Timetable::within_limits(std::optional<Instant> fire) const {
  return fire && allows(*fire) ? fire : std::nullopt;
}

void Timetable::advance_to(Instant handled) {
  progress_.handled_until = handled;
  progress_.next_fire = within_limits(schedule_.next_without_delay(handled));
  progress_.extra_fire = within_limits(progress_.extra_fire);
}

void Timetable::start(Instant called, Instant committed) {
  Instant from = std::max(committed, progress_.handled_until);
  if (options_.last_run && options_.last_run != progress_.caught_up_from) {
    from = std::max(*options_.last_run, progress_.last_fire.value_or(Instant::min()));
    progress_.caught_up_from = options_.last_run;
  }
  progress_.extra_fire.reset();
  const auto single = schedule_.latest_single_time(from);
  if (single && *single >= called - options_.missed_tolerance && single != progress_.last_fire &&
      !(options_.last_run && *single <= *options_.last_run)) {
    progress_.extra_fire = single;
  } else if (schedule_.delay()) {
    progress_.extra_fire = schedule_.next(from);
  }
  advance_to(from);
}

void Timetable::refresh(Instant changed) {
  if (progress_.next_fire) changed = std::min(changed, *progress_.next_fire - kTick);
  advance_to(std::max(progress_.handled_until, changed));
}

void Timetable::rewind(Instant now, Span step) {
  if (progress_.extra_fire && *progress_.extra_fire > now) *progress_.extra_fire -= step;
  advance_to(std::min(progress_.handled_until, now));
}

// Removes and returns the next fire up to `until`.
std::optional<Instant> Timetable::take(Instant until, const std::function<bool(Instant)>& has_run) {
  for (auto fire = progress_.due(); fire && *fire <= until; fire = progress_.due()) {
    const bool is_extra = fire == progress_.extra_fire;
    if (is_extra) progress_.extra_fire.reset();
    if (fire == progress_.next_fire) advance_to(*fire);
    const bool again = !is_extra && progress_.last_fire && *fire <= *progress_.last_fire &&
                       !schedule_.follows_clock(*fire) &&
                       (fire == progress_.last_fire || has_run(*fire));
    if (!again) return fire;
  }
  return std::nullopt;
}

// Applies on_missed to the fires up to `noticed`, and returns those that are to run.
std::vector<Instant> Timetable::catch_up(Instant noticed, Passed& missed,
                                         const std::function<bool(Instant)>& has_run) {
  const Instant known_since = progress_.handled_until;
  const std::size_t keep = options_.on_missed == OnMissed::run_all ? kMaxCatchUpRuns : 1;
  std::deque<Instant> newest;
  while (missed.count < kMaxCountedFires) {
    const auto fire = take(noticed, has_run);
    if (!fire) break;
    newest.push_back(*fire);
    if (newest.size() > keep) {
      missed.add(newest.front());
      newest.pop_front();
    }
  }
  if (missed.count == kMaxCountedFires) {
    // Too many to walk through: find the newest from the other end.
    newest.clear();
    Instant before = std::min(noticed, options_.end_date.value_or(noticed)) + kTick;
    while (newest.size() < keep) newest.push_front(before = schedule_.previous(before).value());
    advance_to(noticed);
  }
  if (options_.on_missed == OnMissed::skip && !newest.empty() &&
      noticed - std::max(newest.back(), known_since) >= options_.missed_tolerance) {
    missed.add(newest.back());
    newest.clear();
  }
  return {newest.begin(), newest.end()};
}

// Applies on_overlap to fires that come together: they do not overlap each other.
void Timetable::admit(const std::vector<Instant>& fires, Occupancy& occupancy, Claim& claim) {
  if (fires.empty()) return;
  if (!makes_room(options_, occupancy)) {
    claim.skipped.add(fires.front(), static_cast<std::int64_t>(fires.size()));
    return;
  }
  if (options_.on_overlap == OnOverlap::replace && occupancy.unfinished > 0) {
    claim.cancel_older = true;
    for (const Instant replaced : claim.runs) claim.skipped.add(replaced);
    progress_.runs -= static_cast<std::int64_t>(claim.runs.size());
    claim.runs.clear();
  }
  for (const Instant fire : fires) {
    if (!allows(fire)) break;
    claim.runs.push_back(fire);
    ++progress_.runs;
    progress_.last_fire = std::max(fire, progress_.last_fire.value_or(fire));
    if (occupancy.unfinished++ > 0) ++occupancy.held;
  }
  progress_.next_fire = within_limits(progress_.next_fire);
  progress_.extra_fire = within_limits(progress_.extra_fire);
}

Claim Timetable::claim(Moment moment, Occupancy occupancy,
                       const std::function<bool(Instant)>& has_run) {
  Claim claim;
  admit(catch_up(moment.noticed, claim.missed, has_run), occupancy, claim);
  while (const auto late = take(moment.now, has_run)) admit({*late}, occupancy, claim);
  return claim;
}

bool Timetable::claim_startup(Instant now, bool start_is_bound) {
  if (!allows(now) || schedule_.is_excluded(now) || (start_is_bound && now < options_.start_date)) {
    return false;
  }
  ++progress_.runs;
  advance_to(progress_.handled_until);
  return true;
}

void Timetable::rest(Instant since) {
  const auto delay = schedule_.delay();
  if (!delay || progress_.extra_fire) return;
  const Instant fire = since + *delay;
  progress_.extra_fire = within_limits(schedule_.is_excluded(fire) ? schedule_.next(fire) : fire);
}

bool Timetable::is_spent(Instant now) const {
  return !progress_.due() && !(schedule_.fires_at_startup() && allows(now));
}

Span jitter_of(RunId run, Span most) {
  // Multiples of the golden ratio fall evenly over the unit interval.
  constexpr std::uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;
  const double fraction =
      static_cast<double>(static_cast<std::uint64_t>(run) * kGoldenRatio) / 0x1p64;
  return std::chrono::duration_cast<Span>(most * fraction);
}

}  // namespace cron::policy
