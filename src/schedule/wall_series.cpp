#include "schedule/wall_series.hpp"

#include <utility>

#include "schedule/grid.hpp"
#include "schedule/rule.hpp"

namespace cron::schedule {
namespace {

// Within a stretch of equal units, from the unit that holds `time`: the last second before the next
// of `stops`, or before the stretch ends.
WallTime last_before(Bits stops, WallTime time, int unit, int stretch, Direction direction) {
  const Range<WallTime> around = seconds_of(floor_div(time, stretch), stretch);
  const int stop = seek_bit(stops, static_cast<int>((time - around.first) / unit), direction);
  if (stop == kNoBit) return around.exit(direction);
  return around.first + seconds_of(stop, unit).entry(direction) - sign(direction);
}

// From a time whose minute is on the grid: how far the grid holds every time of `wanted`.
WallTime grid_holds_until(const Grid& grid, const Clock& wanted, WallTime time,
                          Direction direction) {
  const Clock& clock = grid.times().clock();
  if (const Bits missing = wanted.minutes & ~clock.minutes; missing != 0) {
    return last_before(missing, time, kMinute, kHour, direction);
  }
  if (const Bits missing = wanted.hours & ~clock.hours; missing != 0) {
    return last_before(missing, time, kHour, kDay, direction);
  }
  const auto [month, days] = grid.days().month_around(day_of(time));
  const int stop = seek_bit(~days, day_of(time) - month.first_day, direction);
  return seconds_of(month.first_day + stop, kDay).entry(direction) - sign(direction);
}

class WallSeries : public Series {
 public:
  WallSeries(const Zone& zone, bool is_continuous, int match_length)
      : Series(match_length), zone_(zone), is_continuous_(is_continuous) {}

  bool follows_clock() const override { return is_continuous_; }

  Footprint footprint() const override {
    const Grid* grid = pattern().grid();
    return grid != nullptr ? Footprint{&zone_, grid->times().clock()} : Footprint{};
  }

  Instant matches_until(Instant time, Direction direction,
                        const Footprint& footprint) const override {
    const Instant least = Series::matches_until(time, direction, footprint);
    const Clock wanted = footprint.zone == &zone_ ? footprint.clock : Clock{};
    const Grid* grid = pattern().grid();
    if (grid == nullptr || !grid->has_all_slots() || !grid->times().is_whole_clock() ||
        (match_length() == 1 && (wanted.seconds & ~grid->times().clock().seconds) != 0)) {
      return least;
    }
    const UnixSeconds second = whole_seconds(time);
    const ZonePeriod period = zone_.period_at(second);
    const Range<UnixSeconds> steady = steady_part(period);
    if (!steady.contains(second) || period.offset % match_length() != 0) return least;
    const WallTime until = grid_holds_until(*grid, wanted, second + period.offset, direction);
    const UnixSeconds last = nearer(until - period.offset, steady.exit(direction), direction);
    // The series may end before its grid does.
    const Instant fire =
        find(instants_of({last, last}).exit(direction), reverse(direction)).value_or(time);
    return farther(least, match_range(fire).exit(direction), direction);
  }

 protected:
  virtual const WallPattern& pattern() const = 0;

  // The pattern's times, within whatever bounds the series has on the wall clock.
  virtual Found<WallTime> seek_wall_time(WallTime from, Direction direction) const = 0;

  // Goes through the zone's periods, each of which turns a range of wall-clock times into fires.
  Found<Instant> find(Instant from, Direction direction) const override {
    UnixSeconds second = whole_seconds(from + pick(direction, Span(999'999), Span(0)));
    Range<WallTime> crossed{0, -1};
    Found<WallTime> found;
    for (;;) {
      const ZonePeriod period = zone_.period_at(second);
      const Range<WallTime> shown = wall_times_of(period);
      const bool is_entering = direction == Direction::forward && second == period.begin;
      const WallTime start =
          is_entering ? shown.first
                      : farther(second + period.offset, shown.entry(direction), direction);
      if (!crossed.contains(start)) {
        found = seek_wall_time(start, direction);
        crossed = {std::min(start, found.value_or(start)), std::max(start, found.value_or(start))};
      }
      if (found && shown.contains(*found)) {
        return instant_at(std::max(*found - period.offset, period.begin));
      }
      // Near a change, the clocks may yet show a time that the search has left behind.
      const UnixSeconds outside = pick(direction, period.end, period.begin - 1);
      const bool is_near_change = (outside - second) * sign(direction) <= 2 * kMaxZoneOffset;
      if (!found && !is_near_change) return std::nullopt;
      second = is_near_change
                   ? outside
                   : farther(outside, *found - sign(direction) * kMaxZoneOffset, direction);
    }
  }

  bool sign_between(const Window& window, Range<Instant> fires,
                    Signature& signature) const override {
    const Grid* grid = pattern().grid();
    if (grid == nullptr) return Series::sign_between(window, fires, signature);
    const Range<UnixSeconds> seconds{whole_seconds(window.first), whole_seconds(window.last)};
    if (seconds.last - seconds.first >= kDay) {
      sign_year(*grid, seconds, signature);
      return true;
    }
    // The window touches two days or hours at most, and the two fires tell which are on the grid.
    const ZonePeriod period = zone_.period_at(seconds.first);
    const bool hours_are_alike =
        seconds.last - seconds.first < kHour && grid->times().is_whole_clock();
    signature.push_back(floor_mod(seconds.first + period.offset, hours_are_alike ? kHour : kDay));
    return steady_part(period).contains(seconds.first) && seconds.last < period.end;
  }

 private:
  // A continuous series has the times that the clocks show. Any other also has those skipped just
  // before the period, and lacks those that the period repeats.
  Range<WallTime> wall_times_of(const ZonePeriod& period) const {
    return {period.begin + (is_continuous_ ? period.offset : period.previous_offset),
            period.end - 1 + period.offset};
  }

  // The part of a period that is past the effects of the change that began it.
  Range<UnixSeconds> steady_part(const ZonePeriod& period) const {
    return {std::max(period.begin + kMinute, wall_times_of(period).first - period.offset),
            period.end - 1};
  }

  void sign_year(const Grid& grid, Range<UnixSeconds> year, Signature& signature) const {
    Range<WallTime> shown{kWallTimes.last, kWallTimes.first};
    for (UnixSeconds second = year.first; second <= year.last;) {
      const ZonePeriod period = zone_.period_at(second);
      const bool feels_change = second < steady_part(period).first;
      const std::int32_t previous_offset = feels_change ? period.previous_offset : period.offset;
      signature.insert(signature.end(), {(feels_change ? period.begin : second) - year.first,
                                         period.offset, previous_offset});
      shown.first = std::min(shown.first, second + std::min(period.offset, previous_offset));
      second = period.end;
      shown.last = std::max(shown.last, std::min(second - 1, year.last) + period.offset);
    }
    const Range<DayNumber> days{day_of(shown.first), day_of(shown.last)};
    signature.push_back(grid.phase_on(days.first));
    grid.days().for_each_month(days, [&](const MonthBits& part) {
      signature.push_back(static_cast<std::int64_t>(part.days));
    });
  }

  const Zone& zone_;
  bool is_continuous_;
};

class GridSeries final : public WallSeries {
 public:
  GridSeries(std::unique_ptr<DaySet> days, const Clock& clock, const Zone& zone, bool is_continuous,
             int match_length, CancelPoint& cancel)
      : WallSeries(zone, is_continuous, match_length),
        grid_(std::move(days), TimeSet(clock), {}, cancel) {}

 private:
  const WallPattern& pattern() const override { return grid_; }

  Found<WallTime> seek_wall_time(WallTime from, Direction direction) const override {
    return grid_.seek(farther(from, kWallTimes.entry(direction), direction), direction);
  }

  Grid grid_;
};

class RuleSeries final : public WallSeries {
 public:
  RuleSeries(const Rule& rule, std::optional<Anchor> anchor, const Zone& zone, CancelPoint& cancel)
      : WallSeries(zone, is_continuous(rule), 1),
        rule_(anchored(rule, anchor ? anchor->wall_time : 0)),
        pattern_(pattern_of(rule_, anchor ? anchor->wall_time : 0, cancel)),
        instants_{anchor ? anchor->instant : kInstants.first,
                  rule.until_instant.value_or(kInstants.last)},
        wall_times_{kWallTimes.first, rule.until_wall_time.value_or(kWallTimes.last)} {
    if (!anchor) return;
    if (rule.count) count_.emplace(anchor->wall_time, *rule.count);
    // A continuous rule that starts in a repeated hour goes on through all of the second pass.
    if (rule.count || !is_continuous(rule)) {
      wall_times_.first = std::max(wall_times_.first, anchor->wall_time);
    }
  }

 private:
  const WallPattern& pattern() const override { return *pattern_; }

  Found<Instant> find(Instant from, Direction direction) const override {
    from = farther(from, instants_.entry(direction), direction);
    if (!instants_.contains(from)) return std::nullopt;
    const Found<Instant> fire = WallSeries::find(from, direction);
    return fire && instants_.contains(*fire) ? fire : std::nullopt;
  }

  Found<WallTime> seek_wall_time(WallTime from, Direction direction) const override {
    from = farther(from, wall_times_.entry(direction), direction);
    if (!wall_times_.contains(from)) return std::nullopt;
    if (direction == Direction::backward) from = within_count(from);
    const Found<WallTime> time = pattern_->seek(from, direction);
    if (!time || !wall_times_.contains(*time) || within_count(*time) != *time) return std::nullopt;
    return time;
  }

  WallTime within_count(WallTime time) const {
    return count_ ? count_->clamp(time, *pattern_) : time;
  }

  Rule rule_;
  std::unique_ptr<WallPattern> pattern_;
  Range<Instant> instants_;
  Range<WallTime> wall_times_;
  mutable std::optional<CountLimit> count_;
};

}  // namespace

std::unique_ptr<Series> cron_series(const Cron& cron, const Zone& zone, CancelPoint& cancel) {
  return std::make_unique<GridSeries>(days_of(cron, cancel), cron.clock, zone, cron.is_continuous,
                                      cron.has_seconds ? 1 : kMinute, cancel);
}

std::unique_ptr<Series> calendar_series(const Calendar& calendar, const Zone& zone,
                                        CancelPoint& cancel) {
  return std::make_unique<GridSeries>(days_of(calendar, cancel), Clock{}, zone, true, 1, cancel);
}

std::unique_ptr<Series> rule_series(const Rule& rule, std::optional<Anchor> anchor,
                                    const Zone& zone, CancelPoint& cancel) {
  return std::make_unique<RuleSeries>(rule, anchor, zone, cancel);
}

}  // namespace cron::schedule
