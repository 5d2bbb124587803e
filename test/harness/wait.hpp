#pragma once

#include <chrono>
#include <functional>

namespace cron::test {

using Timeout = std::chrono::milliseconds;

// Long enough for a loaded machine: only a failing test waits this long.
inline constexpr Timeout kPatience = std::chrono::seconds(30);

// Polls until the condition holds, and says whether it did before the timeout.
[[nodiscard]] bool wait_until(const std::function<bool()>& condition, Timeout timeout = kPatience);

}  // namespace cron::test
