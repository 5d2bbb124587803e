// Shares the cluster's worker slots among databases, and within a database among its lanes.
#pragma once

#include <vector>

#include "policy/types.hpp"

namespace cron::policy {

enum class WorkerKind { scheduler, executor };

// Whom a worker serves: a database as its scheduler, or one of that database's lanes.
struct Post {
  WorkerKind kind = WorkerKind::scheduler;
  DatabaseId database{};
  std::size_t lane = 0;  // any number that tells lanes apart
  auto operator<=>(const Post&) const = default;
};

struct SlotHolder {
  enum class State { busy, idle, leaving };
  Post post;
  State state = State::busy;
  SteadyTime idle_since{};
};

struct SlotRequest {
  Post post;
  int workers = 1;
  bool ahead_of_time = false;  // nothing waits yet, so it takes free slots only
  SteadyTime since{};          // when it began to wait, or was last given a worker
  SteadyTime database_served{};
};

struct SlotLimits {
  int slots = 0;
  int running = 0;  // cron.max_running_jobs

  // One slot is kept for schedulers, so that hanging jobs cannot stop fires from being recorded.
  int executors() const;
};

struct SlotPlan {
  std::vector<std::size_t> start;      // requests, once for each worker to start
  std::vector<std::size_t> dismiss;    // idle holders that must leave
  std::vector<std::size_t> may_yield;  // busy holders, of which the first to pause should leave

  // How many of may_yield should leave, by WorkerKind.
  std::array<int, 2> yields{};

  // Whether something waits that no slot was found for.
  bool is_short = false;
};

// A request that has had no worker for this long goes first, whatever its database holds.
inline constexpr std::chrono::seconds kStarvation{10};

SlotPlan share_slots(SlotLimits limits, const std::vector<SlotHolder>& holders,
                     const std::vector<SlotRequest>& requests, SteadyTime now);

}  // namespace cron::policy
