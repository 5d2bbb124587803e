// What the three kinds of background worker have in common.
#pragma once

#include "worker/board.hpp"

extern "C" {
#include <postmaster/bgworker.h>
}

namespace cron::worker {

// The longest sleep, after which a worker would notice that the clock has been stepped.
inline constexpr std::chrono::seconds kLongestSleep{60};

// A smaller step of the clock is simply waited out.
inline constexpr std::chrono::seconds kClockStep{1};

// How long before a due time a scheduler is started. It asks for executors at half of that.
inline constexpr std::chrono::milliseconds kLead{400};

void register_launcher();

// Asks the postmaster for the worker that a seat was given to. nullptr if it has no free slot.
BackgroundWorkerHandle* start_worker(std::size_t seat, std::uint32_t generation, WorkerKind kind);

// Sets up signals and MessageContext, which is current from then on.
void begin_process();

// Takes the seat that start_worker named, and gives it back at exit. Exits if it was given away.
Seat& take_seat(Datum argument);

// The error that is ending this process, if one is.
const std::optional<pg::Error>& fatal_error();

// Under the lock, between pieces of work: whether the seat must go to someone else.
bool must_leave(Seat& seat, std::chrono::nanoseconds least_tenure = {});

// Does what a session does between commands: interrupts, reloads, invalidations and statistics.
// Returns whether it reloaded the configuration.
bool between_work();

// Has table statistics sent even if no more work comes, as autovacuum relies on them.
void note_work_done();

// May return early, and does if the latch is set.
void sleep_for(std::chrono::nanoseconds span);

// Keeps a setting that ALTER DATABASE could have changed from affecting this process.
void override_setting(const char* name, const char* value);

}  // namespace cron::worker
