// The launcher: knows when each database next has work, and starts workers for it.

#include <csignal>

#include "pg/datum.hpp"
#include "pg/roles.hpp"
#include "pg/settings.hpp"
#include "worker/parcel.hpp"
#include "worker/process.hpp"
#include "worker/seating.hpp"

extern "C" {
#include <storage/ipc.h>
#include <storage/proc.h>
#include <storage/procarray.h>
}

namespace cron::worker {
namespace {

using namespace std::chrono_literals;

// Background workers that are connected to the server, apart from those of parallel queries.
std::vector<int> resident_workers() {
  std::vector<int> pids;
  for (PGPROC& process : std::span(ProcGlobal->allProcs, ProcGlobal->allProcCount)) {
    const int pid = process.pid;
    const bool is_parallel =
        process.lockGroupLeader != nullptr && process.lockGroupLeader != &process;
    if (process.procgloballist == &ProcGlobal->bgworkerFreeProcs && !is_parallel &&
        BackendPidGetProc(pid) == &process) {
      pids.push_back(pid);
    }
  }
  return pids;
}

// Under the lock, so that none of our own workers comes or goes while the others are counted.
policy::SlotLimits slot_limits() {
  auto others = resident_workers();
  std::erase_if(others, [](int pid) {
    return board().seats.find([&](const Seat& seat) { return seat.pid == pid; }) != nullptr;
  });
  const int slots =
      max_worker_processes - static_cast<int>(others.size()) - pg::settings().reserved_worker_slots;
  return {std::clamp<int>(slots, 0, Board::kMaxSeats), pg::settings().max_running_jobs};
}

std::string settings_version() {
  return pg::schedule_settings_version() + pg::history_settings_version() +
         (pg::settings().launch_active_jobs ? '+' : '-');
}

// Under the lock. These workers find their seats gone, and exit.
void unseat_starting_workers() {
  for (Seat& seat : board().seats) {
    if (seat.desk != nullptr && seat.pid == 0) seat.vacate();
  }
}

// PostgreSQL discards a SIGHUP that reaches a worker between its fork and its signal handlers.
void pass_on_reload() {
  const Board::Lock lock;
  unseat_starting_workers();
  for (const Seat& seat : board().seats) {
    if (seat.pid != 0) kill(seat.pid, SIGHUP);
  }
}

class Launcher {
 public:
  // Running workers of an earlier launcher carry on.
  Launcher() {
    const Board::Lock lock;
    board().launcher = MyLatch;
    board().databases_changed = true;
    unseat_starting_workers();
  }

  [[noreturn]] void run() {
    for (;;) {
      if (between_work()) pass_on_reload();
      now_ = pg::clock_now();
      wake_at_ = steady_now() + kLongestSleep;
      notice_changes();
      check_starts();
      start(plan());
      sleep_for(wake_at_ - steady_now());
    }
  }

 private:
  struct Start {
    Seat* seat;
    std::uint32_t generation;
    BackgroundWorkerHandle* handle;
  };

  void wake_by(SteadyTime time) { wake_at_ = std::min(wake_at_, time); }

  bool clock_went_back() {
    const Span offset =
        now_.time_since_epoch() - std::chrono::duration_cast<Span>(steady_now().time_since_epoch());
    const Span last_offset = std::exchange(clock_offset_, offset).value_or(offset);
    const Instant last_now = std::exchange(last_now_, now_);
    return offset < last_offset - kClockStep || now_ < last_now - kClockStep;
  }

  void notice_changes() {
    const std::string settings = settings_version();
    const bool reconfigured = std::exchange(settings_, settings) != settings;
    bool visit_all = clock_went_back() || reconfigured;
    bool list_databases = false;
    {
      const Board::Lock lock;
      visit_all |= std::exchange(board().visit_all, false);
      list_databases = std::exchange(board().databases_changed, false);
      for (Desk& desk : board().desks) {
        if (reconfigured && OidIsValid(desk.database)) board().recall_all(desk);
      }
    }
    if (list_databases) read_databases();
    if (visit_all) to_visit_ = served_;
  }

  void read_databases() {
    std::set<Oid> served;
    pg::in_relaxed_transaction([&] {
      for (const pg::Database& database : pg::all_databases()) {
        if (!database.is_open || database.is_template) continue;
        served.insert(database.oid);
        if (!served_.contains(database.oid)) to_visit_.insert(database.oid);
      }
    });
    served_ = std::move(served);
    std::erase_if(to_visit_, [&](Oid database) { return !served_.contains(database); });
    std::erase_if(parked_, [&](const auto& entry) { return !served_.contains(entry.first); });
  }

  // Frees the seats of processes that the postmaster could not start.
  void check_starts() {
    std::erase_if(starts_, [&](const Start& start) {
      pid_t pid = 0;
      const bool stopped = GetBackgroundWorkerPid(start.handle, &pid) == BGWH_STOPPED;
      const Board::Lock lock;
      const bool unseated = start.seat->generation == start.generation &&
                            start.seat->desk != nullptr && start.seat->pid == 0;
      if (unseated && !stopped) return false;
      if (unseated) {
        start.seat->vacate();
        start_after_ = steady_now() + 1s;
      }
      pfree(start.handle);
      return true;
    });
  }

  // The database is gone, closed or a template. Should it come back, its tables say what is left.
  void clear(Desk& desk, std::vector<Ticket>& released) {
    Board& shared = board();
    shared.recall_all(desk);
    for (Seat& seat : shared.seats) {
      if (seat.desk == &desk) shared.dismiss(seat);
    }
    for (Lane& lane : shared.lanes) {
      if (lane.desk == &desk) lane.warm_until = {};
    }
    if (desk.scheduler != nullptr) return;
    while (!dlist_is_empty(&desk.finished)) {
      Ticket& ticket = Ticket::at(dlist_head_node(&desk.finished));
      released.push_back(ticket);
      shared.release(ticket);
    }
    for (StopOrder& order : shared.orders) {
      if (order.desk == &desk) order = {};
    }
    desk.attention = false;
    desk.failures = 0;
    desk.due_at.reset();
    desk.finished_since.reset();
  }

  // A database's due time moves to the launcher's own memory while it is far off, so that desks
  // limit only how many databases are active at once.
  void close_desks(std::vector<Ticket>& released) {
    close_idle_lanes();
    for (Desk& desk : board().desks) {
      if (!OidIsValid(desk.database)) continue;
      if (!served_.contains(desk.database) && !board().databases_changed) clear(desk, released);
      if (desk.scheduler != nullptr && desk.scheduler->pid != 0) parked_.erase(desk.database);
      if (!is_quiet(desk, now_)) continue;
      if (desk.due_at) parked_[desk.database] = *desk.due_at;
      desk.database = InvalidOid;
    }
  }

  void open_desks() {
    std::erase_if(to_visit_, [&](Oid database) {
      Desk* desk = board().open_desk(database);
      if (desk != nullptr) board().call_attention(*desk);
      return desk != nullptr;
    });
    std::erase_if(parked_, [&](const auto& entry) {
      const auto& [database, due_at] = entry;
      if (due_at - kLead > now_) {
        wake_by(steady_now() + std::min<Span>(due_at - kLead - now_, kLongestSleep));
        return false;
      }
      Desk* desk = board().open_desk(database);
      if (desk != nullptr) desk->due_at = policy::earliest(desk->due_at, {due_at});
      return desk != nullptr;
    });
  }

  std::vector<Seat*> plan() {
    std::vector<Ticket> released;
    Seating seating;
    {
      const Board::Lock lock;
      close_desks(released);
      open_desks();
      seating = seat_workers(slot_limits(), now_);
    }
    for (const Ticket& ticket : released) discard_parcels(ticket);
    if (seating.look_again) wake_by(*seating.look_again);
    return seating.to_start;
  }

  // The postmaster has no slot while one of ours is on its way out, or parallel queries hold them.
  void start(const std::vector<Seat*>& seats) {
    bool refused = false;
    for (Seat* seat : seats) {
      const Start start{
          seat, seat->generation,
          refused || steady_now() < start_after_
              ? nullptr
              : start_worker(seat - board().seats.begin(), seat->generation, seat->kind)};
      if (start.handle != nullptr) {
        starts_.push_back(start);
        continue;
      }
      refused = true;
      const Board::Lock lock;
      seat->vacate();
      board().is_short = true;
    }
    retry_delay_ = refused ? std::min<std::chrono::milliseconds>(retry_delay_ * 2, 500ms) : 2ms;
    if (refused) wake_by(steady_now() + retry_delay_);
  }

  Instant now_{};
  SteadyTime wake_at_{};
  Instant last_now_{};
  std::optional<Span> clock_offset_;
  std::string settings_ = settings_version();

  std::set<Oid> served_;
  std::set<Oid> to_visit_;
  std::map<Oid, Instant> parked_;

  std::vector<Start> starts_;
  SteadyTime start_after_{};
  std::chrono::milliseconds retry_delay_ = 2ms;
};

void resign(int, Datum) {
  const Board::Lock lock;
  board().launcher = nullptr;
}

}  // namespace

CRON_EXPORT void cron_launcher_main(Datum) {
  pg::entry([] {
    begin_process();
    attach_parcels();
    pg::call(before_shmem_exit, resign, Datum{0});
    pg::call(BackgroundWorkerInitializeConnectionByOid, InvalidOid, InvalidOid, 0U);
    Launcher().run();
  });
}

}  // namespace cron::worker
