#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <string>

namespace cron::bench {

inline double number_from_environment(const char* name, double fallback) {
  const char* text = std::getenv(name);
  return text != nullptr && *text != '\0' ? std::stod(text) : fallback;
}

inline int repeats() {
  return std::max(1, static_cast<int>(number_from_environment("REPEAT", 3)));
}

// A number of jobs, rows or seconds. A SCALE below 1 checks the benchmark itself quickly.
inline std::int64_t scaled(std::int64_t full, std::int64_t least = 10) {
  return std::max(least, static_cast<std::int64_t>(full * number_from_environment("SCALE", 1)));
}

inline std::chrono::microseconds flush_delay() {
  return std::chrono::microseconds(
      static_cast<std::int64_t>(1000 * number_from_environment("FLUSH_DELAY_MS", 0)));
}

}  // namespace cron::bench
