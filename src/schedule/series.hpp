// The fires of one part of a schedule, as instants.
#pragma once

#include <array>
#include <memory>
#include <optional>
#include <vector>

#include "schedule/cancel_point.hpp"
#include "schedule/syntax.hpp"

namespace cron::schedule {

// Holds every fire in every zone.
inline constexpr Range<Instant> kInstants =
    instants_of({kWallTimes.first - kMaxZoneOffset, kWallTimes.last + kMaxZoneOffset});

// The times of day at which some fires can fall. Without a zone, they can fall at any.
struct Footprint {
  const Zone* zone = nullptr;
  Clock clock{};
};

// An hour, a day or a year of UTC.
using Window = Range<Instant>;

// Numbers that are equal for two windows only if a series fires alike in both.
using Signature = std::vector<std::int64_t>;

class Series {
 public:
  virtual ~Series() = default;

  // The first fire that a search from `from` meets, `from` included. `from` is within kInstants.
  Found<Instant> seek(Instant from, Direction direction) const {
    Sought& last = sought_[static_cast<std::size_t>(direction)];
    if (beyond(last.from, from, direction) || (last.fire && beyond(from, *last.fire, direction))) {
      last = {from, find(from, direction)};
    }
    return last.fire;
  }

  // The minute or second around `time` in which a fire counts as a match for it.
  Range<Instant> match_range(Instant time) const;

  // Whether a fire matches `time`. Asking in a search's own direction saves work.
  bool matches(Instant time, Direction direction) const;

  // Given that it matches `time`: how far on it is sure to match every fire within `footprint`.
  virtual Instant matches_until(Instant time, Direction direction,
                                const Footprint& footprint) const;

  virtual Footprint footprint() const { return {}; }

  // Whether its fires come again when a clock is put back.
  virtual bool follows_clock() const { return false; }

  // Adds to `signature`. False if the window is like no other.
  bool sign_window(const Window& window, Direction direction, Signature& signature) const;

 protected:
  explicit Series(int match_length = 1) : match_length_(match_length) {}

  virtual Found<Instant> find(Instant from, Direction direction) const = 0;

  // Adds what decides the fires between the window's first and its last. By default, those fires.
  virtual bool sign_between(const Window& window, Range<Instant> fires, Signature& signature) const;

  int match_length() const { return match_length_; }

 private:
  // The latest search each way. It answers for the whole stretch that it crossed, so a part that
  // fires seldom or never is not searched again for each fire of the others.
  struct Sought {
    Instant from;
    Found<Instant> fire;
  };

  int match_length_;
  mutable std::array<Sought, 2> sought_{{{Instant::max(), {}}, {Instant::min(), {}}}};
};

// Whether the part needs an anchor from outside to know its fires.
bool needs_anchor(const Part& part);

// Refers to `part`. Without an anchor, the part must not need one.
std::unique_ptr<Series> series_of(const Part& part, std::optional<Instant> anchor,
                                  CancelPoint& cancel);

}  // namespace cron::schedule
