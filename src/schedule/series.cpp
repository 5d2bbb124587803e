#include "schedule/series.hpp"

#include <utility>

#include "schedule/rule.hpp"
#include "schedule/wall_series.hpp"

namespace cron::schedule {
namespace {

class IntervalSeries final : public Series {
 public:
  IntervalSeries(Span span, Instant anchor)
      : stride_{anchor.time_since_epoch().count(), span.count()},
        bounds_{std::max(anchor, instant_at(kWallTimes.first)), instants_of(kWallTimes).last} {}

  bool follows_clock() const override { return true; }

  Instant matches_until(Instant time, Direction direction,
                        const Footprint& footprint) const override {
    const bool matches_every_second = Span(stride_.step) <= std::chrono::seconds(1);
    return matches_every_second ? bounds_.exit(direction)
                                : Series::matches_until(time, direction, footprint);
  }

 private:
  Found<Instant> find(Instant from, Direction direction) const override {
    from = farther(from, bounds_.entry(direction), direction);
    const Instant fire{Span(stride_.seek(from.time_since_epoch().count(), direction))};
    return bounds_.contains(fire) ? Found(fire) : std::nullopt;
  }

  bool sign_between(const Window& /*window*/, Range<Instant> /*fires*/,
                    Signature& /*signature*/) const override {
    return true;
  }

  Stride stride_;
  Range<Instant> bounds_;
};

// One fire, or none.
class SingleSeries final : public Series {
 public:
  explicit SingleSeries(Found<Instant> fire) : fire_(fire) {}

 private:
  Found<Instant> find(Instant from, Direction direction) const override {
    return fire_ && !beyond(from, *fire_, direction) ? fire_ : std::nullopt;
  }

  Found<Instant> fire_;
};

// A rule's fires with those of RDATE and without those of EXDATE.
class AmendedSeries final : public Series {
 public:
  AmendedSeries(const Recurrence& recurrence, std::unique_ptr<Series> rule)
      : recurrence_(recurrence), rule_(std::move(rule)) {}

  bool follows_clock() const override { return rule_->follows_clock(); }

 private:
  Found<Instant> find(Instant from, Direction direction) const override {
    for (;;) {
      const Found<Instant> fire = nearer(
          rule_->seek(from, direction), seek_sorted(recurrence_.added, from, direction), direction);
      const std::optional<Range<Instant>> hole = fire ? removed_in({*fire, *fire}) : std::nullopt;
      if (!hole) return fire;
      from = hole->exit(direction) + sign(direction) * kTick;
    }
  }

  bool sign_between(const Window& window, Range<Instant> /*fires*/,
                    Signature& signature) const override {
    const auto added = seek_sorted(recurrence_.added, window.first, Direction::forward);
    if (removed_in(window) || (added && window.contains(*added))) return false;
    return rule_->sign_window(window, Direction::forward, signature);
  }

  std::optional<Range<Instant>> removed_in(Range<Instant> range) const {
    const std::vector<Range<Instant>>& removed = recurrence_.removed;
    const auto hole = std::partition_point(removed.begin(), removed.end(),
                                           [&](const auto& one) { return one.last < range.first; });
    return hole != removed.end() && hole->first <= range.last ? std::optional(*hole) : std::nullopt;
  }

  const Recurrence& recurrence_;
  std::unique_ptr<Series> rule_;
};

struct SeriesMaker {
  const Zone& zone;
  std::optional<Instant> anchor;
  CancelPoint& cancel;

  std::unique_ptr<Series> operator()(const Cron& cron) const {
    return cron_series(cron, zone, cancel);
  }

  std::unique_ptr<Series> operator()(const Calendar& calendar) const {
    return calendar_series(calendar, zone, cancel);
  }

  std::unique_ptr<Series> operator()(const Recurrence& recurrence) const {
    std::optional<Anchor> start = recurrence.start;
    if (!start && anchor) start = Anchor{*anchor, wall_time_at(*anchor, zone)};
    std::unique_ptr<Series> series = rule_series(recurrence.rule, start, zone, cancel);
    if (recurrence.added.empty() && recurrence.removed.empty()) return series;
    return std::make_unique<AmendedSeries>(recurrence, std::move(series));
  }

  std::unique_ptr<Series> operator()(const Interval& interval) const {
    const bool is_aligned = interval.kind == Interval::Kind::aligned;
    return std::make_unique<IntervalSeries>(interval.span, is_aligned ? Instant{} : anchor.value());
  }

  std::unique_ptr<Series> operator()(const SingleTime& single) const {
    return std::make_unique<SingleSeries>(single.at);
  }

  std::unique_ptr<Series> operator()(const Startup& /*startup*/) const {
    return std::make_unique<SingleSeries>(std::nullopt);
  }
};

}  // namespace

Range<Instant> Series::match_range(Instant time) const {
  const UnixSeconds second = whole_seconds(time);
  return instants_of(match_length_ == 1 ? Range<UnixSeconds>{second, second}
                                        : seconds_of(floor_div(second, kMinute), kMinute));
}

bool Series::matches(Instant time, Direction direction) const {
  const Range<Instant> range = match_range(time);
  const Found<Instant> fire = seek(range.entry(direction), direction);
  return fire && range.contains(*fire);
}

Instant Series::matches_until(Instant time, Direction direction,
                              const Footprint& /*footprint*/) const {
  return match_range(time).exit(direction);
}

bool Series::sign_window(const Window& window, Direction direction, Signature& signature) const {
  const Found<Instant> near = seek(window.entry(direction), direction);
  if (!near || !window.contains(*near)) {
    signature.push_back(-1);
    return true;
  }
  const Instant far = *seek(window.exit(direction), reverse(direction));
  const Range<Instant> fires{std::min(*near, far), std::max(*near, far)};
  signature.push_back((fires.first - window.first).count());
  signature.push_back((fires.last - window.first).count());
  return fires.first == fires.last || sign_between(window, fires, signature);
}

bool Series::sign_between(const Window& window, Range<Instant> fires, Signature& signature) const {
  for (Instant fire = fires.first; fire < fires.last;) {
    fire = *seek(fire + kTick, Direction::forward);
    signature.push_back((fire - window.first).count());
  }
  return true;
}

bool needs_anchor(const Part& part) {
  if (const auto* interval = std::get_if<Interval>(&part.form)) {
    return interval->kind != Interval::Kind::aligned;
  }
  const auto* recurrence = std::get_if<Recurrence>(&part.form);
  return recurrence != nullptr && !recurrence->start && depends_on_anchor(recurrence->rule);
}

std::unique_ptr<Series> series_of(const Part& part, std::optional<Instant> anchor,
                                  CancelPoint& cancel) {
  return std::visit(SeriesMaker{*part.zone, anchor, cancel}, part.form);
}

}  // namespace cron::schedule
