// Preloaded into a server to step its wall clock and to slow its disk while it runs.
//
// libfaketime can follow a changing offset only by reading a file on every call, which is unsafe in
// PostgreSQL's signal handlers and too slow for a benchmark. This costs one load from memory.

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <ctime>

#include "harness/shim/controls.hpp"

namespace {

using cron::test::ShimControls;

constexpr std::int64_t kMillion = 1'000'000;

const ShimControls kNeutral{};
const ShimControls* controls = &kNeutral;

[[gnu::constructor]] void map_controls() {
  const char* path = std::getenv(cron::test::kShimControlsVariable);
  if (path == nullptr) return;
  const int file = open(path, O_RDONLY);
  void* memory = mmap(nullptr, sizeof(ShimControls), PROT_READ, MAP_SHARED, file, 0);
  if (memory == MAP_FAILED) std::abort();
  close(file);
  controls = static_cast<const ShimControls*>(memory);
}

std::int64_t now_us() {
  timespec now{};
  clock_gettime(CLOCK_REALTIME, &now);
  return now.tv_sec * kMillion + now.tv_nsec / 1000 + controls->clock_offset_us;
}

int slow_flush(long call, int file) {
  if (const std::int64_t delay = controls->flush_delay_us; delay > 0) {
    timespec left{delay / kMillion, delay % kMillion * 1000};
    while (nanosleep(&left, &left) != 0 && errno == EINTR) {
    }
  }
  return static_cast<int>(syscall(call, file));
}

}  // namespace

// PostgreSQL reads the wall clock through these two only.
extern "C" int gettimeofday(timeval* result, void* /*zone*/) noexcept {
  const std::int64_t now = now_us();
  *result = {now / kMillion, now % kMillion};
  return 0;
}

extern "C" time_t time(time_t* result) noexcept {
  const time_t now = now_us() / kMillion;
  if (result != nullptr) *result = now;
  return now;
}

extern "C" int fdatasync(int file) {
  return slow_flush(SYS_fdatasync, file);
}

extern "C" int fsync(int file) {
  return slow_flush(SYS_fsync, file);
}
