// The shared memory. It only speeds things up: the tables are the truth, and all of this may be
// lost at any moment. One lock, Board::Lock, covers every field that is not atomic or constant.
// Nothing that can raise an error is called under it.
//
//   Desk    a database that has something going on
//   Lane    the queue of one role's tickets for one database
//   Ticket  an attempt, from when a scheduler posts it until it has been reaped
//   Seat    a scheduler or executor process
#pragma once

#include "catalog/rows.hpp"
#include "pg/scope.hpp"
#include "policy/backlog.hpp"
#include "policy/slots.hpp"

extern "C" {
#include <lib/ilist.h>
#include <storage/condition_variable.h>
#include <storage/latch.h>
#include <storage/lwlock.h>
#include <utils/dsa.h>
}

namespace cron::worker {

using policy::JobId;
using policy::RunId;
using policy::SteadyTime;
using policy::WorkerKind;

inline SteadyTime steady_now() {
  return std::chrono::steady_clock::now();
}

// In rising order of force.
enum class Stop : std::uint8_t {
  none,
  cancel,
  halt,  // cancel, and skip the rest of its flow
  terminate,
};

struct Desk;
struct Lane;
struct Seat;

//                     ┌────── recalled or stopped ──────┐
//   free ─► waiting ──┴► taken ─► recorded | reported | returned ─► free
//     scheduler     executor    executor                     scheduler
struct Ticket {
  enum class Phase : std::uint8_t {
    free,
    waiting,
    taken,
    recorded,  // its history row is committed
    reported,  // it has ended, and may lack one: the scheduler looks, and writes it from `report`
    returned,  // it never started
  };

  dlist_node link{};  // in the free list, its lane, or its desk's finished list
  Phase phase = Phase::free;
  Desk* desk = nullptr;
  Lane* lane = nullptr;  // while waiting

  Oid extension = InvalidOid;  // run ids mean nothing once the extension has been made anew
  policy::Run run{};
  policy::Owner owner{};
  std::int32_t priority = 0;
  bool fresh_session = false;

  // For a guest, which runs in another database and cannot read its job there.
  dsa_pointer parcel = InvalidDsaPointer;
  std::optional<Span> timeout{};
  bool autocommit = false;

  Stop stop = Stop::none;
  enum class Start : std::uint8_t {
    unwanted,
    wanted,
    happened,
    sent
  } start_event = Start::unwanted;
  std::int32_t pid = 0;
  policy::Ending ending{};
  dsa_pointer report = InvalidDsaPointer;

  bool is_finished() const { return phase >= Phase::recorded; }
  static Ticket& at(dlist_node* link) { return *reinterpret_cast<Ticket*>(link); }
};

// Until `visit` returns false. PostgreSQL's dlist_foreach does not compile as C++.
template <class Visit>
void for_each_ticket(dlist_head& list, Visit visit) {
  for (dlist_node* link = list.head.next; link != &list.head && visit(Ticket::at(link));) {
    link = link->next;
  }
}

struct Lane {
  Desk* desk = nullptr;  // nullptr: unused
  policy::Lane key{};
  dlist_head waiting{};  // higher priority first
  int waiting_count = 0;
  SteadyTime since{};  // when it began to wait, or last gained or gave up an executor

  // Executors wanted ahead of a due time.
  int warm = 0;
  SteadyTime warm_until{};

  Oid database() const { return static_cast<Oid>(key.database); }
};

struct Desk {
  Oid database = InvalidOid;  // InvalidOid: unused
  Seat* scheduler = nullptr;

  bool attention = false;                      // a scheduler is wanted at once
  std::int64_t lowest_request = PG_INT64_MAX;  // of those committed since a scheduler last looked
  std::uint64_t recalls = 0;
  dlist_head finished{};
  std::optional<SteadyTime> finished_since{};
  int tickets = 0;

  std::optional<Instant> due_at{};  // left by the last scheduler
  std::optional<SteadyTime> needed_since{};
  SteadyTime served_at{};  // when it last gained an executor
  int evictions = 0;       // commands that need the database free of our workers

  int failures = 0;  // of schedulers in a row
  SteadyTime retry_at{};
  std::array<char, 512> last_error{};
};

struct Seat {
  enum class Activity : std::uint8_t { vacant, starting, busy, idle };

  Activity activity = Activity::vacant;
  std::uint32_t generation = 0;  // tells a late worker that its seat was given away
  WorkerKind kind = WorkerKind::scheduler;
  Desk* desk = nullptr;
  Lane* lane = nullptr;  // an executor's
  std::int32_t pid = 0;
  Latch* latch = nullptr;

  SteadyTime seated_at{};
  SteadyTime idle_since{};
  bool dismissed = false;  // it leaves before it takes more work
  bool may_yield = false;
  bool waits_for_run = false;

  Ticket* ticket = nullptr;

  void vacate();
  Oid connected_to() const { return lane != nullptr ? lane->database() : desk->database; }
};

// stop_job's word to the scheduler, which no rollback takes back.
struct StopOrder {
  Desk* desk = nullptr;  // nullptr: unused
  JobId job{};
  RunId up_to{};
  Stop how = Stop::none;
  std::uint64_t serial = 0;

  bool covers(const Ticket& ticket) const {
    return ticket.desk == desk && ticket.run.job == job && ticket.run.id <= up_to;
  }
};

// A fixed array of which only a prefix has ever been touched.
template <class T, std::size_t N>
struct Pool {
  std::size_t used = 0;
  alignas(T) std::array<std::byte, N * sizeof(T)> storage;

  T* begin() { return reinterpret_cast<T*>(storage.data()); }
  T* end() { return begin() + used; }
  T* grow() { return used < N ? new (begin() + used++) T{} : nullptr; }

  // The first that passes `test`, or nullptr.
  template <class Test>
  T* find(Test test) {
    T* found = std::find_if(begin(), end(), test);
    return found == end() ? nullptr : found;
  }

  // One that `is_unused`, or a new one, or nullptr.
  template <class Test>
  T* find_or_grow(Test is_unused) {
    T* found = find(is_unused);
    return found != nullptr ? found : grow();
  }
};

struct Board {
  static constexpr std::size_t kTickets = 16384;
  static constexpr std::size_t kMaxSeats = 1024;

  class Lock : pg::Pinned {
   public:
    Lock();
    ~Lock();
  };

  // Constant.
  LWLock* lock = nullptr;
  catalog::BootId boot{};
  void* parcel_area = nullptr;

  // Broadcast when runs have finished for good, and when workers or stop orders have gone.
  ConditionVariable progress;

  // By seat: read by an executor's signal handler, written under the lock.
  std::array<std::atomic<Stop>, kMaxSeats> stops{};

  Latch* launcher = nullptr;
  bool databases_changed = false;
  bool visit_all = false;  // a desk was wanted and none was free
  policy::SlotLimits limits{};
  bool is_short = false;
  std::array<int, 2> yields{};  // by WorkerKind

  std::uint64_t orders_made = 0;
  dlist_head free_tickets{};
  std::size_t tickets_in_use = 0;
  Pool<Seat, kMaxSeats> seats;
  Pool<StopOrder, 256> orders;
  Pool<Desk, 1024> desks;
  Pool<Lane, 1024> lanes;
  Pool<Ticket, kTickets> tickets;

  // The rest need the lock. Those that return a pointer return nullptr when there is no room.
  Desk* find_desk(Oid database);
  Desk* open_desk(Oid database);
  Lane* open_lane(Desk& desk, policy::Lane key);

  void wake_launcher() const;
  void wake_scheduler(const Desk& desk) const;  // or the launcher, if it has none
  void call_attention(Desk& desk) const;
  void dismiss(Seat& seat) const;
  void warm(Desk& desk, policy::Lane key, int executors, SteadyTime until);

  Ticket* post(Lane& lane, const Ticket& draft);
  void unqueue(Ticket& ticket);
  void finish(Ticket& ticket, Ticket::Phase phase) const;
  void release(Ticket& ticket);

  // Sends waiting tickets back to the scheduler, to be decided again.
  void recall(Ticket& ticket);
  void recall_all(Desk& desk);

  // In whatever phase it is.
  void stop(Ticket& ticket, Stop how);

  std::atomic<Stop>& stop_of(const Seat& seat) { return stops[&seat - seats.begin()]; }
};

// False unless the library is in shared_preload_libraries.
bool has_board();
Board& board();

// As the library is preloaded.
void request_board();

}  // namespace cron::worker
