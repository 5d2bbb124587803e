// Parses any text, and checks that what it accepts gives answers that agree with each other.
#include <fuzzer/FuzzedDataProvider.h>

#include <cstdio>
#include <cstdlib>

#include "unit/schedule_world.hpp"

namespace cron::test {
namespace {

using schedule::Schedule;

// A search may be long if it can be cancelled. One that cannot runs into libFuzzer's timeout.
constexpr std::int64_t kCancelChecksAllowed = 20;

void require(bool holds, const char* claim) {
  if (holds) return;
  std::fprintf(stderr, "violated: %s\n", claim);
  std::abort();
}

Instant any_instant(FuzzedDataProvider& input) {
  const auto kind = input.ConsumeIntegral<std::uint8_t>();
  const auto value = input.ConsumeIntegral<std::int64_t>();
  const Span year = std::chrono::days(366);
  if (kind == 255) return value < 0 ? Instant::min() : Instant::max();
  if (kind > 245) return Instant(Span(value));
  if (kind > 235) return utc("9999-12-31") + Span(value) % year;
  if (kind > 225) return utc("1970-01-01") + Span(value) % year;
  if (kind > 180)
    return utc(kind % 2 == 0 ? "2027-03-28" : "2027-10-31") + Span(value) % (year / 200);
  return utc("2027-06-01") + Span(value) % (kind * year / 20 + year);
}

void check_answers(const Schedule& schedule, const Schedule& fresh, Instant time) {
  const std::optional<Instant> next = schedule.next(time);
  const std::optional<Instant> previous = schedule.previous(time);
  if (next) {
    require(*next > time, "the next fire is later");
    require(fresh.matches(*next) && !fresh.is_excluded(*next), "the next fire matches");
    require(fresh.previous(*next + Span(1)) == next, "a backward search finds the next fire");
    require(!(fresh.previous(*next) > time), "no fire comes before the next");
    fresh.follows_clock(*next);
  }
  if (previous) {
    require(*previous < time, "the previous fire is earlier");
    require(fresh.next(*previous - Span(1)) == previous,
            "a forward search finds the previous fire");
    require(fresh.next(*previous).value_or(time) >= time, "no fire comes after the previous");
  }
  schedule.next_without_delay(time);
  schedule.latest_single_time(time);
}

void check(FuzzedDataProvider& input) {
  static World world;
  world.cancel_checks = 0;
  world.cancel_after = kCancelChecksAllowed;
  schedule::Context context =
      world.context(input.PickValueInArray({"UTC", "Berlin", "HalfHour", "Midnight", "DateLine"}));
  const auto flags = input.ConsumeIntegral<std::uint8_t>();
  const Instant anchor = any_instant(input);
  const Instant time = any_instant(input);
  if (flags % 8 != 7) (flags % 2 == 0 ? context.start_date : context.default_anchor) = anchor;
  context.refuse_bare_seconds = flags > 240;
  context.days_must_both_match = flags > 230;
  const std::string text = input.ConsumeRemainingBytesAsString();
  const Schedule schedule = Schedule::parse(text, context);
  require(!schedule.describe().empty(), "there is a description");
  schedule.notice();
  check_answers(schedule, Schedule::parse(text, context), time);
}

}  // namespace
}  // namespace cron::test

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  FuzzedDataProvider input(data, size);
  try {
    cron::test::check(input);
  } catch (const cron::schedule::Error& error) {
    cron::test::require(error.message().starts_with("invalid schedule: "),
                        "errors say what they are");
  } catch (const cron::test::Cancelled&) {
    return 0;
  }
  return 0;
}
