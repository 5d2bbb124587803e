// How an executor's attempt is cancelled or timed out. A plain cancel would not do: it can hit the
// next run, and it ends a wait for a synchronous standby as though the wait had succeeded. Ours
// names the attempt, and is put off while a transaction commits.
#pragma once

#include "worker/board.hpp"

namespace cron::worker::stopping {

// Once. `requested` is where others ask for the current attempt to stop.
void install(const std::atomic<Stop>& requested);

// The attempt can be stopped between these two.
void arm(std::optional<Span> timeout);
void disarm();

// Throws if the attempt has been stopped, even if it trapped the cancel: it must not commit.
void begin_commit();
void end_commit();

// Cancelled or timed out, if the attempt that was last armed is either.
std::optional<catalog::Outcome> verdict();

}  // namespace cron::worker::stopping
