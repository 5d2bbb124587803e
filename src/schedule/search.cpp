#include "schedule/search.hpp"

#include <array>
#include <limits>
#include <set>
#include <utility>

namespace cron::schedule {
namespace {

enum class Level { all, year, day, hour };

// Bounds the memory of a search in which few windows are alike.
constexpr std::size_t kMostRememberedNumbers = std::size_t{1} << 20U;

constexpr unsigned kWindowsPerLeap = 64;

constexpr std::int64_t kNextSeries = std::numeric_limits<std::int64_t>::min();

Level finer(Level level) {
  return static_cast<Level>(static_cast<int>(level) + 1);
}

Window window_around(Instant time, Level level) {
  const UnixSeconds second = whole_seconds(time);
  if (level == Level::year) {
    const Range<DayNumber> days = days_of_year(date_of(day_of(second)).year);
    return instants_of({midnight_of(days.first), midnight_of(days.last + 1) - 1});
  }
  const int length = level == Level::day ? kDay : kHour;
  return instants_of(seconds_of(floor_div(second, length), length));
}

Found<Instant> first_fire(Side side, Instant from, Instant last, Direction direction) {
  if (beyond(from, last, direction)) return std::nullopt;
  Found<Instant> first;
  for (const auto& series : side) first = nearer(first, series->seek(from, direction), direction);
  return first && !beyond(*first, last, direction) ? first : std::nullopt;
}

Footprint footprint_of(Side side) {
  Footprint all = side.front()->footprint();
  for (const auto& series : side.subspan(1)) {
    const Footprint one = series->footprint();
    if (one.zone != all.zone) return {};
    all.clock = {all.clock.hours | one.clock.hours, all.clock.minutes | one.clock.minutes,
                 all.clock.seconds | one.clock.seconds};
  }
  return all;
}

// Moves a candidate fire on until it survives. Every fire that it has left behind was excluded.
class Sieve {
 public:
  Sieve(Side included, Side excluded, Range<Instant> range, Direction direction,
        CancelPoint& cancel)
      : included_(included),
        excluded_(excluded),
        range_(range),
        direction_(direction),
        cancel_(cancel),
        footprint_(footprint_of(included)) {}

  Found<Instant> run(Instant first) {
    fire_ = first;
    return finds_survivor(range_, Level::all) ? fire_ : std::nullopt;
  }

 private:
  bool is_in(const Window& window) const { return fire_ && window.contains(*fire_); }

  void move_past(Instant time) {
    fire_ =
        first_fire(included_, time + sign(direction_) * kTick, range_.exit(direction_), direction_);
  }

  // How far a series is sure to exclude the fires from the candidate on, if it excludes that.
  Found<Instant> reach_of(const Series& series) const {
    cancel_.pass();
    if (!series.matches(*fire_, direction_)) return std::nullopt;
    return series.matches_until(*fire_, direction_, footprint_);
  }

  // Only the series that have been needed go into signatures, which keeps more of them alike.
  Found<Instant> enlist_best_match() {
    const Series* best = nullptr;
    Found<Instant> until;
    for (const auto& series : excluded_) {
      const Found<Instant> reach = reach_of(*series);
      if (!reach || (until && !beyond(*reach, *until, direction_))) continue;
      best = series.get();
      until = reach;
    }
    if (best != nullptr) enlisted_.push_back(best);
    return until;
  }

  // Moves on unless the candidate survives.
  bool survives() {
    Found<Instant> until;
    for (const Series* series : enlisted_) {
      if (const auto reach = reach_of(*series))
        until = farther(until.value_or(*reach), *reach, direction_);
    }
    if (!until) until = enlist_best_match();
    if (until) move_past(*until);
    return !until;
  }

  bool finds_survivor(const Window& window, Level level) {
    while (is_in(window)) {
      const Instant tried = *fire_;
      if (survives()) return true;
      if (level == Level::hour) continue;
      const Window inner = window_around(tried, finer(level));
      if (is_in(inner) && finds_survivor_unless_barren(inner, finer(level))) return true;
    }
    return false;
  }

  bool finds_survivor_unless_barren(const Window& window, Level level) {
    std::optional<Signature> signature = signature_of(window);
    if (signature && barren_.contains(*signature)) {
      move_past(window.exit(direction_));
      return false;
    }
    const std::size_t signers = enlisted_.size();
    if (finds_survivor(window, level)) return true;
    if (signature && signers == enlisted_.size() && remembered_numbers_ < kMostRememberedNumbers) {
      remembered_numbers_ += signature->size();
      barren_.insert(std::move(*signature));
    }
    if (may_leap_ && fire_ && ++scanned_windows_ % kWindowsPerLeap == 0) leap_to_unmatched_second();
    return false;
  }

  // An odd interval makes few windows alike. Every second makes many, so sift those instead: up to
  // the first that survives, nothing else can.
  void leap_to_unmatched_second() {
    const Part every_second{Interval{Interval::Kind::aligned, std::chrono::seconds(1)}, &utc_zone(),
                            false};
    const std::array seconds{series_of(every_second, std::nullopt, cancel_)};
    const Range<Instant> years = instants_of(kWallTimes);
    if (!years.contains(*fire_)) return;
    const Instant from = instant_at(whole_seconds(*fire_));
    Sieve sieve(seconds, excluded_,
                pick<Window>(direction_, {from, years.last}, {years.first, from}), direction_,
                cancel_);
    sieve.may_leap_ = false;
    const Instant unmatched = sieve.run(from).value_or(years.exit(direction_));
    const Instant entry = seconds[0]->match_range(unmatched).entry(direction_);
    move_past(farther(entry, *fire_, direction_) - sign(direction_) * kTick);
  }

  // None for a window that the search entered midway, as it will not see all of it.
  std::optional<Signature> signature_of(const Window& window) const {
    if (!range_.contains(window.entry(direction_))) return std::nullopt;
    Signature signature;
    signature.reserve(64);
    signature.push_back((window.last - window.first).count());
    const auto signs = [&](const auto& series) {
      signature.push_back(kNextSeries);
      return series->sign_window(window, direction_, signature);
    };
    if (!std::all_of(included_.begin(), included_.end(), signs) ||
        !std::all_of(enlisted_.begin(), enlisted_.end(), signs)) {
      return std::nullopt;
    }
    return signature;
  }

  Side included_;
  Side excluded_;
  Range<Instant> range_;
  Direction direction_;
  CancelPoint& cancel_;
  Footprint footprint_;
  Found<Instant> fire_;
  std::vector<const Series*> enlisted_;
  std::set<Signature> barren_;
  std::size_t remembered_numbers_ = 0;
  bool may_leap_ = true;
  unsigned scanned_windows_ = 0;
};

}  // namespace

Found<Instant> search(Side included, Side excluded, Range<Instant> range, Direction direction,
                      CancelPoint& cancel) {
  const Found<Instant> first =
      first_fire(included, range.entry(direction), range.exit(direction), direction);
  if (!first || excluded.empty()) return first;
  return Sieve(included, excluded, range, direction, cancel).run(*first);
}

}  // namespace cron::schedule
