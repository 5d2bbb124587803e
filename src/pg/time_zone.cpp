#include "pg/time_zone.hpp"

#include <charconv>
#include <cmath>

#include "pg/error.hpp"
#include "schedule/text.hpp"

extern "C" {
#include <pgtime.h>
#include <utils/varlena.h>
}

namespace cron::pg {
namespace {

// PostgreSQL never frees a pg_tz, and looking at one raises no error.
class PostgresZone final : public schedule::Zone {
 public:
  explicit PostgresZone(pg_tz* zone) : zone_(zone) {}

  std::string_view name() const override { return pg_get_timezone_name(zone_); }

 private:
  struct Boundary {
    long offset_before = 0;
    std::optional<Change> change;
  };

  // Asked about the very second of the last change in its table, PostgreSQL overlooks the rule
  // that continues the table. No zone changes twice in two seconds, so ask about the next.
  Boundary boundary_after(schedule::UnixSeconds time) const {
    const pg_time_t from = time + 1;
    Boundary boundary;
    pg_time_t at = 0;
    long offset_after = 0;
    int is_summer = 0;
    if (pg_next_dst_boundary(&from, &boundary.offset_before, &is_summer, &at, &offset_after,
                             &is_summer, zone_) == 1) {
      boundary.change = Change{at, static_cast<std::int32_t>(offset_after)};
    }
    return boundary;
  }

  std::int32_t offset_at(schedule::UnixSeconds time) const override {
    return static_cast<std::int32_t>(boundary_after(time).offset_before);
  }

  std::optional<Change> next_change(schedule::UnixSeconds time) const override {
    return boundary_after(time).change;
  }

  pg_tz* zone_;
};

// Null for a zone that counts leap seconds, which SET timezone refuses too.
const schedule::Zone* zone_of(pg_tz* zone) {
  static std::unordered_map<pg_tz*, PostgresZone> zones;
  if (const auto known = zones.find(zone); known != zones.end()) return &known->second;
  if (zone == nullptr || !pg_tz_acceptable(zone)) return nullptr;
  return &zones.try_emplace(zone, zone).first->second;
}

// SET timezone takes a plain number as hours east of Greenwich.
std::optional<double> read_hours(std::string_view text) {
  constexpr double kMostHours = 167;
  schedule::take(text, "+");
  double hours = 0;
  const char* const end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, hours, std::chars_format::fixed);
  if (error != std::errc() || stop != end || !(std::abs(hours) <= kMostHours)) return std::nullopt;
  return hours;
}

int edit_distance(std::string_view one, std::string_view other) {
  return call(varstr_levenshtein, one.data(), static_cast<int>(one.size()), other.data(),
              static_cast<int>(other.size()), 1, 1, 1, true);
}

}  // namespace

const schedule::Zone* find_zone(std::string_view name) {
  if (const std::optional<double> hours = read_hours(name)) {
    return zone_of(call(pg_tzset_offset, static_cast<long>(-*hours * 3600)));
  }
  const std::string terminated(name);
  return name.empty() ? nullptr : zone_of(call(pg_tzset, terminated.c_str()));
}

std::string closest_zone_name(std::string_view name) {
  constexpr std::size_t kLongestName = 64;
  if (name.size() < 3 || name.size() > kLongestName) return {};
  const std::string wanted = schedule::lower_case(name);
  int least = static_cast<int>(name.size()) / 4 + 1;
  std::string closest;
  pg_tzenum* const zones = call(pg_tzenumerate_start);
  while (pg_tz* const zone = call(pg_tzenumerate_next, zones)) {
    const std::string_view candidate = pg_get_timezone_name(zone);
    const std::string whole = schedule::lower_case(candidate);
    if (whole.starts_with("posix/")) continue;
    const std::string_view place = std::string_view(whole).substr(whole.rfind('/') + 1);
    const int distance = std::min(edit_distance(wanted, whole), edit_distance(wanted, place));
    if (distance < least || (distance == least && candidate < closest)) {
      least = distance;
      closest = candidate;
    }
  }
  call(pg_tzenumerate_end, zones);
  return closest;
}

const schedule::Zone& zone_argument(std::string_view name) {
  std::string storage;
  name = schedule::trim(schedule::with_plain_spaces(name, storage));
  schedule::refuse_reversed_offset(name, "");
  const schedule::Zone* zone = find_zone(name);
  if (zone == nullptr) schedule::refuse_unknown_zone(name, closest_zone_name(name), "");
  return *zone;
}

const schedule::Zone& session_zone() {
  return *zone_of(session_timezone);
}

}  // namespace cron::pg
