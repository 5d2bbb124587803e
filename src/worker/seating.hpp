// The launcher's view of the board: who wants a worker, who has one, and who gets the next slot.
// Everything here is called under the lock.
#pragma once

#include "worker/board.hpp"

namespace cron::worker {

// Whether nothing is going on at the desk, apart from a due time that is not yet near.
bool is_quiet(const Desk& desk, Instant now);

// Frees the lanes that have no tickets and no executors.
void close_idle_lanes();

struct Seating {
  std::vector<Seat*> to_start;
  std::optional<SteadyTime> look_again;
};

// Applies policy::share_slots to the board. The seats in to_start are taken, and await a process.
Seating seat_workers(policy::SlotLimits limits, Instant now);

}  // namespace cron::worker
