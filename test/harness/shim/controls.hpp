#pragma once

#include <atomic>
#include <cstdint>

namespace cron::test {

// Names the file that holds a ShimControls, which the test and the server's processes all map.
inline constexpr const char* kShimControlsVariable = "CRON_SHIM_CONTROLS";

struct ShimControls {
  std::atomic<std::int64_t> clock_offset_us;
  std::atomic<std::int64_t> flush_delay_us;
};

}  // namespace cron::test
