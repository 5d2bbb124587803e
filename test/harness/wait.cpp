#include "harness/wait.hpp"

#include <algorithm>
#include <thread>

namespace cron::test {

bool wait_until(const std::function<bool()>& condition, Timeout timeout) {
  const auto deadline = std::chrono::steady_clock::now() + timeout;
  for (Timeout pause(2); !condition(); pause = std::min(2 * pause, Timeout(40))) {
    if (std::chrono::steady_clock::now() >= deadline) return false;
    std::this_thread::sleep_for(pause);
  }
  return true;
}

}  // namespace cron::test
