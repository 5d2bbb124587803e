#include "schedule/zone.hpp"

#include <algorithm>
#include <string>

#include "schedule/error.hpp"
#include "schedule/text.hpp"

namespace cron::schedule {
namespace {

// Beyond any time, with room left to add an offset.
constexpr UnixSeconds kForever = UnixSeconds{1} << 42;

// 1800-01-01, before any zone changed its clocks.
constexpr UnixSeconds kDawnOfZones = -5'364'662'400;

// By 2200 every zone just follows a yearly rule, and so repeats with the calendar every 400 years.
constexpr UnixSeconds kOnlyRulesFrom = 7'258'118'400;
constexpr UnixSeconds kCycle = UnixSeconds{146'097} * 86'400;

class UtcZone final : public Zone {
 public:
  std::string_view name() const override { return "UTC"; }

 private:
  std::int32_t offset_at(UnixSeconds /*time*/) const override { return 0; }
  std::optional<Change> next_change(UnixSeconds /*time*/) const override { return std::nullopt; }
};

// Letters, a sign and a number, as in "UTC+3" and "+03:00". A number alone is not one: SET timezone
// counts it east of Greenwich.
bool is_reversed_offset(std::string_view name) {
  const bool has_letters = !take_while(name, is_letter).empty();
  if (!take(name, "+")) take(name, "-");
  const auto lacks = [&](std::string_view set) { return name.find_first_not_of(set) == name.npos; };
  return lacks("0123456789:") && !lacks("0:") && (has_letters || !lacks("0123456789"));
}

}  // namespace

ZonePeriod Zone::unknown_period_at(UnixSeconds time) const {
  const UnixSeconds shift = time < kOnlyRulesFrom ? 0 : (time - kOnlyRulesFrom) / kCycle * kCycle;
  learn_past(time - shift);
  const ZonePeriod period = known_period_at(time - shift);
  if (period.end == kForever) return period;
  return {period.begin + shift, period.end + shift, period.offset, period.previous_offset};
}

void Zone::learn_past(UnixSeconds time) const {
  while (known_until_ <= std::max<UnixSeconds>(time, 0)) {
    const UnixSeconds start = std::ssize(first_in_season_) * kSeason;
    while (periods_.empty() || periods_.back().end < start + kSeason) learn_next_period();
    std::uint32_t index = first_in_season_.empty() ? 0 : first_in_season_.back();
    while (periods_[index].end <= start) ++index;
    first_in_season_.push_back(index);
    known_until_ = start + kSeason;
  }
}

void Zone::learn_next_period() const {
  const bool is_first = periods_.empty();
  const UnixSeconds from = is_first ? kDawnOfZones : periods_.back().end;
  const std::int32_t offset = offset_at(from);
  std::optional<Change> change = next_change(from);
  // A rule may change the clocks by nothing every year, for ever.
  while (change && change->offset == offset) {
    change = change->at < kOnlyRulesFrom + kCycle ? next_change(change->at) : std::nullopt;
  }
  periods_.push_back({is_first ? -kForever : from, change ? change->at : kForever, offset,
                      is_first ? offset : periods_.back().offset});
}

const Zone& utc_zone() {
  static const UtcZone kZone;
  return kZone;
}

void refuse_reversed_offset(std::string_view name, std::string_view prefix) {
  if (!is_reversed_offset(name)) return;
  throw Error(ErrorKind::invalid,
              std::string(prefix) + "time zone " + quote(name) + " is ambiguous",
              "PostgreSQL reads the sign of this offset the POSIX way: plus is west of Greenwich.",
              "Name a place, such as \"Europe/Istanbul\", or give the hours east of Greenwich as a "
              "plain number, such as \"+3\" or \"-3.5\".");
}

void refuse_unknown_zone(std::string_view name, std::string_view closest, std::string_view prefix) {
  throw Error(ErrorKind::invalid, std::string(prefix) + "unknown time zone " + quote(name), "",
              closest.empty()
                  ? "Use a name from pg_timezone_names, such as \"Europe/Berlin\"."
                  : "Did you mean " + quote(closest) + "? pg_timezone_names lists all the names.");
}

}  // namespace cron::schedule
