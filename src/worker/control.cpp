#include "worker/control.hpp"

extern "C" {
#include <pgstat.h>
}

namespace cron::worker {
namespace {

using namespace std::chrono_literals;

// Waits until `is_done`, which is called under the lock, or for `most`.
template <class Test>
void wait_until(std::chrono::milliseconds most, Test is_done) {
  const auto locked_test = [&] {
    const Board::Lock lock;
    return is_done();
  };
  const SteadyTime deadline = steady_now() + most;
  const ProgressWait wait;
  while (!locked_test() && steady_now() < deadline) {
    wait(std::chrono::ceil<std::chrono::milliseconds>(deadline - steady_now()));
  }
}

StopOrder* place_order(JobId job, RunId up_to, Stop how) {
  Board& shared = board();
  Desk* desk = shared.open_desk(MyDatabaseId);
  if (desk == nullptr) return nullptr;
  StopOrder* order = shared.orders.find_or_grow([&](const StopOrder& each) { return !each.desk; });
  if (order == nullptr) return nullptr;
  *order = {desk, job, up_to, how, ++shared.orders_made};
  for (const Seat& seat : shared.seats) {
    if (seat.ticket != nullptr && order->covers(*seat.ticket)) shared.stop(*seat.ticket, how);
  }
  shared.call_attention(*desk);
  return order;
}

bool is_executor(const Seat& seat) {
  return seat.lane != nullptr;
}

}  // namespace

void summon_scheduler(const Summons& summons) noexcept {
  const Board::Lock lock;
  Board& shared = board();
  Desk* desk = shared.open_desk(MyDatabaseId);
  if (desk == nullptr) {
    shared.visit_all = true;
    return shared.wake_launcher();
  }
  desk->lowest_request = std::min(desk->lowest_request, summons.request.value_or(PG_INT64_MAX));
  if (summons.recall) shared.recall_all(*desk);
  shared.call_attention(*desk);
  if (summons.warm) shared.warm(*desk, *summons.warm, 1, steady_now() + 100ms);
}

void announce_changed_databases() noexcept {
  const Board::Lock lock;
  board().databases_changed = true;
  board().wake_launcher();
}

void stop_runs(JobId job, RunId up_to, Stop how) {
  const StopOrder* order = nullptr;
  std::uint64_t serial = 0;
  wait_until(10s, [&] {
    order = place_order(job, up_to, how);
    serial = board().orders_made;
    return order != nullptr;
  });
  if (order == nullptr) {
    throw pg::Error(ERRCODE_CONFIGURATION_LIMIT_EXCEEDED, "too many jobs are being stopped at once",
                    {}, "See cron.health() for why the schedulers are behind.");
  }
  // Once the scheduler has dealt with it, the waiting runs stay cancelled even after a crash.
  wait_until(1s, [&] { return order->serial != serial; });
}

bool begin_eviction(Oid database) {
  const Board::Lock lock;
  Board& shared = board();
  for (Seat& seat : shared.seats) {
    if (seat.desk != nullptr && seat.connected_to() == database) shared.dismiss(seat);
  }
  Desk* desk = shared.open_desk(database);
  if (desk != nullptr) ++desk->evictions;
  return desk != nullptr;
}

void await_eviction(Oid database) {
  wait_until(3s, [&] {
    return nullptr == board().seats.find([&](const Seat& seat) {
      return seat.desk != nullptr && seat.connected_to() == database && seat.ticket == nullptr;
    });
  });
}

void end_eviction(Oid database) noexcept {
  const Board::Lock lock;
  --board().find_desk(database)->evictions;
  board().wake_launcher();
}

std::vector<LiveRun> live_runs(Oid extension) {
  std::vector<LiveRun> runs;
  if (!has_board()) return runs;
  const Board::Lock lock;
  Desk* desk = board().find_desk(MyDatabaseId);
  if (desk == nullptr) return runs;
  const auto add = [&](const Ticket& ticket) {
    if (ticket.desk != desk || ticket.extension != extension || !ticket.ending.started_at) return;
    runs.push_back({ticket.run, ticket.owner, ticket.pid, *ticket.ending.started_at});
  };
  for (const Seat& seat : board().seats) {
    if (seat.ticket != nullptr) add(*seat.ticket);
  }
  for_each_ticket(desk->finished, [&](const Ticket& ticket) {
    add(ticket);
    return true;
  });
  return runs;
}

void ProgressWait::operator()(std::chrono::milliseconds most) const {
  pg::call(ConditionVariableTimedSleep, &board().progress, std::max<long>(most.count(), 1),
           PG_WAIT_EXTENSION);
}

void WaitingForRun::set(bool waiting) {
  const Board::Lock lock;
  Seat* own = board().seats.find([](const Seat& seat) { return seat.pid == MyProcPid; });
  if (own != nullptr) own->waits_for_run = waiting;
}

bool WaitingForRun::is_every_executor() {
  const Board::Lock lock;
  Board& shared = board();
  const auto waiting = std::count_if(shared.seats.begin(), shared.seats.end(),
                                     [](const Seat& seat) { return seat.waits_for_run; });
  const Seat* own = shared.seats.find([](const Seat& seat) { return seat.pid == MyProcPid; });
  return own != nullptr && waiting >= shared.limits.executors();
}

WorkerStatus worker_status() {
  const Board::Lock lock;
  Board& shared = board();
  WorkerStatus status{};
  status.launcher_alive = shared.launcher != nullptr;
  status.limits = shared.limits;
  status.is_short = shared.is_short;
  for (const Seat& seat : shared.seats) {
    if (seat.desk != nullptr) ++(is_executor(seat) ? status.executors : status.schedulers);
    if (seat.ticket != nullptr) ++status.busy_executors;
  }
  const Desk* desk = shared.find_desk(MyDatabaseId);
  if (desk == nullptr) return status;
  status.scheduler_alive = desk->scheduler != nullptr;
  if (desk->failures > 0) status.last_error = desk->last_error.data();
  auto since = desk->scheduler != nullptr ? std::nullopt : desk->needed_since;
  for (const Lane& lane : shared.lanes) {
    if (lane.desk == desk && lane.waiting_count > 0) since = policy::earliest(since, {lane.since});
  }
  if (since) status.longest_wait = std::chrono::duration_cast<Span>(steady_now() - *since);
  return status;
}

}  // namespace cron::worker
