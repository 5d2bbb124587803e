// Made-up zones and calendars, so that schedules are tested, fuzzed and timed without a server.
#pragma once

#include <array>
#include <chrono>
#include <cstdio>
#include <map>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "schedule/schedule.hpp"
#include "schedule/text.hpp"

namespace cron::test {

// "2027-03-01 09:00:00" in UTC; the later fields may be left out.
inline Instant utc(const std::string& text) {
  int year = 0;
  unsigned month = 1;
  unsigned day = 1;
  int hour = 0;
  int minute = 0;
  int second = 0;
  std::sscanf(text.c_str(), "%d-%u-%u %d:%d:%d", &year, &month, &day, &hour, &minute, &second);
  const std::chrono::sys_days date = std::chrono::year(year) / std::chrono::month(month) / day;
  return date + std::chrono::seconds((hour * 60 + minute) * 60 + second);
}

inline std::string text_of(std::optional<Instant> time) {
  if (!time) return "never";
  const auto day = std::chrono::floor<std::chrono::days>(*time);
  const std::chrono::year_month_day date(day);
  const std::chrono::hh_mm_ss clock(*time - day);
  std::array<char, 64> text{};
  std::snprintf(text.data(), text.size(), "%04d-%02u-%02u %02d:%02d:%02d", int(date.year()),
                unsigned(date.month()), unsigned(date.day()), int(clock.hours().count()),
                int(clock.minutes().count()), int(clock.seconds().count()));
  const auto micros = clock.subseconds().count();
  return text.data() + (micros == 0 ? "" : "." + std::to_string(1'000'000 + micros).substr(1));
}

// Every year, the clocks go forward on the last Sunday of March and back on that of October.
class SeasonalZone final : public schedule::Zone {
 public:
  struct Rules {
    int winter_offset;
    int summer_offset;
    int time_of_change;  // seconds after midnight UTC
  };

  SeasonalZone(std::string name, Rules rules) : name_(std::move(name)), rules_(rules) {}

  std::string_view name() const override { return name_; }

  std::int32_t offset_at(schedule::UnixSeconds time) const override {
    const bool is_summer = next_change(time)->offset == rules_.winter_offset;
    return is_summer ? rules_.summer_offset : rules_.winter_offset;
  }

  std::optional<Change> next_change(schedule::UnixSeconds time) const override {
    namespace chrono = std::chrono;
    const chrono::sys_seconds from{chrono::seconds(time)};
    for (auto year =
             chrono::year_month_day(chrono::floor<chrono::days>(from)).year() - chrono::years(1);
         ; ++year) {
      for (const chrono::month month : {chrono::March, chrono::October}) {
        const auto at = chrono::sys_days(year / month / chrono::Sunday[chrono::last]) +
                        chrono::seconds(rules_.time_of_change);
        const int offset = month == chrono::March ? rules_.summer_offset : rules_.winter_offset;
        if (at > from) return Change{at.time_since_epoch().count(), offset};
      }
    }
  }

 private:
  std::string name_;
  Rules rules_;
};

struct Cancelled : std::exception {};

class World final : public schedule::Environment {
 public:
  World() {
    add("Berlin", {3600, 7200, 3600});
    add("HalfHour", {37'800, 39'600, -30'600});  // a shift of 30 minutes, at 02:00
    add("Midnight", {-14'400, -10'800, 14'400});
    add("DateLine", {-36'000, 50'400, 36'000});  // skips a whole day, and repeats one
    calendars["holidays"] = {day("2027-12-24"), day("2027-05-31"), day("2027-01-01"),
                             day("2027-03-28"), day("2027-10-31")};
  }

  const schedule::Zone* find_zone(std::string_view name) const override {
    if (schedule::equals(name, "UTC")) return &schedule::utc_zone();
    const auto found = zones.find(schedule::lower_case(name));
    return found == zones.end() ? nullptr : &found->second;
  }

  std::optional<std::vector<schedule::Day>> find_calendar(std::string_view name) const override {
    const auto found = calendars.find(std::string(name));
    return found == calendars.end() ? std::nullopt : std::optional(found->second);
  }

  void check_cancel() const override {
    if (++cancel_checks > cancel_after) throw Cancelled();
  }

  schedule::Context context(std::string_view zone = "UTC",
                            std::optional<Instant> start = std::nullopt) const {
    return {.environment = this, .zone = find_zone(zone), .start_date = start};
  }

  static schedule::Day day(const std::string& text) {
    return std::chrono::floor<std::chrono::days>(utc(text));
  }

  std::map<std::string, SeasonalZone> zones;
  std::map<std::string, std::vector<schedule::Day>> calendars;

  // A search checks once in about a thousand steps, so the count measures its work.
  mutable std::int64_t cancel_checks = 0;
  std::int64_t cancel_after = INT64_MAX;

 private:
  void add(const std::string& name, SeasonalZone::Rules rules) {
    zones.try_emplace(schedule::lower_case(name), name, rules);
  }
};

}  // namespace cron::test
