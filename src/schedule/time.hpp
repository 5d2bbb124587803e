// The units of time that every layer shares.
#pragma once

#include <chrono>

namespace cron {

// A stretch of real time.
using Span = std::chrono::microseconds;

// A point in real time, counted from the Unix epoch.
using Instant = std::chrono::sys_time<Span>;

}  // namespace cron
