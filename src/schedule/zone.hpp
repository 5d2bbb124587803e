// Time zones, as far as schedules need to know them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace cron::schedule {

// A whole second of real time, counted from the Unix epoch.
using UnixSeconds = std::int64_t;

// A stretch of real time, [begin, end), over which a zone's clocks do not change.
struct ZonePeriod {
  UnixSeconds begin;
  UnixSeconds end;
  std::int32_t offset;           // seconds that the clocks are ahead of UTC
  std::int32_t previous_offset;  // the same, just before `begin`
};

// A subclass names the clock changes; this class remembers them, so that a lookup takes
// a few nanoseconds. Not for use by several threads at once.
class Zone {
 public:
  virtual ~Zone() = default;

  // The canonical name, which Environment::find_zone accepts again.
  virtual std::string_view name() const = 0;

  ZonePeriod period_at(UnixSeconds time) const {
    return time < known_until_ ? known_period_at(time) : unknown_period_at(time);
  }

 protected:
  struct Change {
    UnixSeconds at;
    std::int32_t offset;  // from `at` on
  };

  virtual std::int32_t offset_at(UnixSeconds time) const = 0;

  // The first change strictly after `time`. It may leave the offset as it was.
  virtual std::optional<Change> next_change(UnixSeconds time) const = 0;

 private:
  // About three months, in which the clocks seldom change more than once.
  static constexpr UnixSeconds kSeason = UnixSeconds{1} << 23U;

  ZonePeriod known_period_at(UnixSeconds time) const {
    std::size_t index = time < 0 ? 0 : first_in_season_[static_cast<std::size_t>(time / kSeason)];
    while (periods_[index].end <= time) ++index;
    return periods_[index];
  }

  ZonePeriod unknown_period_at(UnixSeconds time) const;
  void learn_past(UnixSeconds time) const;
  void learn_next_period() const;

  mutable std::vector<ZonePeriod> periods_;             // in order, without holes
  mutable std::vector<std::uint32_t> first_in_season_;  // an index into periods_, from 1970 on
  mutable UnixSeconds known_until_ = INT64_MIN;
};

// UTC, in which times that end in "Z" are read.
const Zone& utc_zone();

// Refuses an offset such as "UTC+3" or "+03:00", which POSIX reads as west of Greenwich and most
// people as east. `prefix` starts the error's message.
void refuse_reversed_offset(std::string_view name, std::string_view prefix);

// Refuses a name that no zone has. `closest` is the name to suggest, or empty.
[[noreturn]] void refuse_unknown_zone(std::string_view name, std::string_view closest,
                                      std::string_view prefix);

}  // namespace cron::schedule
