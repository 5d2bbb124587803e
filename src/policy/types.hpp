// The vocabulary of jobs and runs.
#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "schedule/time.hpp"

namespace cron::policy {

enum class JobId : std::int64_t {};
enum class RunId : std::int64_t {};

// A role's OID, or a negative number for a role that was gone when the row was restored.
enum class Owner : std::int64_t {};

enum class DatabaseId : std::uint32_t {};

// Unaffected by steps of the wall clock.
using SteadyTime = std::chrono::steady_clock::time_point;

// A jsonb value as the server stores it.
struct Json {
  std::string stored;
  bool operator==(const Json&) const = default;
};

// The name of a database object.
struct Identifier {
  std::string text;
  bool operator==(const Identifier&) const = default;
};

// How an attempt ended, or why a fire got none.
enum class Status { succeeded, failed, timed_out, cancelled, interrupted, missed, skipped };

enum class Cause { schedule, manual, dependency, startup };
enum class OnMissed { run_once, run_all, skip };
enum class OnOverlap { queue, skip, allow, replace };
enum class Condition { succeeded, failed, skipped, any };

// Gives an enumeration the words that SQL uses: kAll in its order, and kWhat for messages.
template <class T>
struct Names;

template <class T>
concept Named = requires {
  Names<T>::kAll;
};

template <class... Words>
constexpr std::array<std::string_view, sizeof...(Words)> words(Words... all) {
  return {all...};
}

template <Named T>
constexpr std::string_view name_of(T value) {
  return Names<T>::kAll[static_cast<std::size_t>(value)];
}

template <>
struct Names<Status> {
  static constexpr std::string_view kWhat = "status";
  static constexpr auto kAll =
      words("succeeded", "failed", "timed_out", "cancelled", "interrupted", "missed", "skipped");
};

template <>
struct Names<Cause> {
  static constexpr std::string_view kWhat = "triggered_by";
  static constexpr auto kAll = words("schedule", "manual", "dependency", "startup");
};

template <>
struct Names<OnMissed> {
  static constexpr std::string_view kWhat = "on_missed";
  static constexpr auto kAll = words("run_once", "run_all", "skip");
};

template <>
struct Names<OnOverlap> {
  static constexpr std::string_view kWhat = "on_overlap";
  static constexpr auto kAll = words("queue", "skip", "allow", "replace");
};

template <>
struct Names<Condition> {
  static constexpr std::string_view kWhat = "on_outcome";
  static constexpr auto kAll = words("succeeded", "failed", "skipped", "any");
};

// The ends that retries follow and that max_failures counts.
constexpr bool is_failure(Status status) {
  return status == Status::failed || status == Status::timed_out || status == Status::interrupted;
}

// The next attempt of an unfinished run.
struct Run {
  RunId id{};
  JobId job{};
  RunId flow{};  // the root run
  Cause cause = Cause::schedule;
  Instant scheduled_at{};
  std::optional<Instant> not_before{};
  std::int32_t attempt = 1;
  std::int32_t retries = 0;        // used, of max_retries
  std::int32_t interruptions = 0;  // attempts that crashes have cut short

  // It was unfinished when the server last stopped, so an attempt may have begun unrecorded.
  bool suspect = false;

  bool is_scheduled() const { return cause == Cause::schedule || cause == Cause::startup; }
};

// The earlier of two times, either of which may be absent.
template <class Time>
constexpr std::optional<Time> earliest(std::optional<Time> a, std::optional<Time> b) {
  return !a || (b && *b < *a) ? b : a;
}

}  // namespace cron::policy
