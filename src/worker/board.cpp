#include "worker/board.hpp"

#include <csignal>

#include "pg/compat.hpp"
#include "pg/datum.hpp"

extern "C" {
#include <storage/shmem.h>
}

namespace cron::worker {
namespace {

constexpr const char* kName = "pg_cron_cpp";
constexpr std::size_t kParcelAreaBytes = std::size_t{256} * 1024;
constexpr std::size_t kBoardBytes = MAXALIGN(sizeof(Board));

Board* shared = nullptr;
shmem_startup_hook_type previous_startup = nullptr;

void request_memory() {
  RequestAddinShmemSpace(kBoardBytes + kParcelAreaBytes);
  RequestNamedLWLockTranche(kName, 1);
}

void create_parcel_area(void* place, int tranche) {
  dsa_area* area = dsa_create_in_place(place, kParcelAreaBytes, tranche, nullptr);
  dsa_pin(area);
  dsa_detach(area);
}

void start_up() {
  if (previous_startup != nullptr) previous_startup();
  bool found = false;
  LWLockAcquire(AddinShmemInitLock, LW_EXCLUSIVE);
  auto* memory = static_cast<char*>(ShmemInitStruct(kName, kBoardBytes + kParcelAreaBytes, &found));
  shared = found ? reinterpret_cast<Board*>(memory) : new (memory) Board;
  if (!found) {
    shared->lock = &GetNamedLWLockTranche(kName)->lock;
    shared->boot = catalog::BootId{pg::clock_now().time_since_epoch().count()};
    shared->parcel_area = memory + kBoardBytes;
    ConditionVariableInit(&shared->progress);
    dlist_init(&shared->free_tickets);
    create_parcel_area(shared->parcel_area, shared->lock->tranche);
  }
  LWLockRelease(AddinShmemInitLock);
}

}  // namespace

bool has_board() {
  return shared != nullptr;
}
Board& board() {
  return *shared;
}

void request_board() {
  pg::call(pg::compat::on_shared_memory_request<request_memory>);
  previous_startup = std::exchange(shmem_startup_hook, start_up);
}

void Seat::vacate() {
  if (desk->scheduler == this) desk->scheduler = nullptr;
  *this = {.generation = generation};
}

Board::Lock::Lock() {
  LWLockAcquire(shared->lock, LW_EXCLUSIVE);
}
Board::Lock::~Lock() {
  LWLockRelease(shared->lock);
}

Desk* Board::find_desk(Oid database) {
  return desks.find([&](const Desk& desk) { return desk.database == database; });
}

Desk* Board::open_desk(Oid database) {
  if (Desk* open = find_desk(database)) return open;
  Desk* desk = desks.find_or_grow([](const Desk& each) { return !OidIsValid(each.database); });
  if (desk == nullptr) return nullptr;
  *desk = {.database = database};
  dlist_init(&desk->finished);
  return desk;
}

Lane* Board::open_lane(Desk& desk, policy::Lane key) {
  Lane* lane = lanes.find([&](const Lane& each) { return each.desk == &desk && each.key == key; });
  if (lane != nullptr) return lane;
  lane = lanes.find_or_grow([](const Lane& each) { return each.desk == nullptr; });
  if (lane == nullptr) return nullptr;
  *lane = {.desk = &desk, .key = key};
  dlist_init(&lane->waiting);
  return lane;
}

void Board::wake_launcher() const {
  if (launcher != nullptr) SetLatch(launcher);
}

void Board::wake_scheduler(const Desk& desk) const {
  if (desk.scheduler == nullptr) return wake_launcher();
  if (desk.scheduler->latch != nullptr) SetLatch(desk.scheduler->latch);
}

void Board::call_attention(Desk& desk) const {
  if (!std::exchange(desk.attention, true)) wake_scheduler(desk);
}

void Board::dismiss(Seat& seat) const {
  seat.dismissed = true;
  if (seat.latch != nullptr) SetLatch(seat.latch);
}

void Board::warm(Desk& desk, policy::Lane key, int executors, SteadyTime until) {
  Lane* lane = open_lane(desk, key);
  if (lane == nullptr) return;
  lane->warm = executors;
  lane->warm_until = until;
  const auto present = std::count_if(seats.begin(), seats.end(),
                                     [&](const Seat& seat) { return seat.lane == lane; });
  if (present < executors) wake_launcher();
}

Ticket* Board::post(Lane& lane, const Ticket& draft) {
  Ticket* ticket = dlist_is_empty(&free_tickets) ? tickets.grow()
                                                 : &Ticket::at(dlist_pop_head_node(&free_tickets));
  if (ticket == nullptr) return nullptr;
  *ticket = draft;
  ticket->phase = Ticket::Phase::waiting;
  ticket->desk = lane.desk;
  ticket->lane = &lane;
  ++tickets_in_use;
  ++lane.desk->tickets;
  if (lane.waiting_count++ == 0) lane.since = steady_now();

  dlist_node* before = lane.waiting.head.prev;
  while (before != &lane.waiting.head && Ticket::at(before).priority < ticket->priority) {
    before = before->prev;
  }
  dlist_insert_after(before, &ticket->link);
  return ticket;
}

void Board::unqueue(Ticket& ticket) {
  dlist_delete(&ticket.link);
  --std::exchange(ticket.lane, nullptr)->waiting_count;
}

void Board::finish(Ticket& ticket, Ticket::Phase phase) const {
  Desk& desk = *ticket.desk;
  ticket.phase = phase;
  dlist_push_tail(&desk.finished, &ticket.link);
  if (desk.finished_since) return;
  desk.finished_since = steady_now();
  wake_scheduler(desk);
}

void Board::release(Ticket& ticket) {
  dlist_delete(&ticket.link);
  --ticket.desk->tickets;
  --tickets_in_use;
  ticket = {};
  dlist_push_head(&free_tickets, &ticket.link);
}

void Board::recall(Ticket& ticket) {
  if (ticket.phase != Ticket::Phase::waiting) return;
  unqueue(ticket);
  finish(ticket, Ticket::Phase::returned);
  call_attention(*ticket.desk);
}

void Board::recall_all(Desk& desk) {
  ++desk.recalls;
  for (Lane& lane : lanes) {
    while (lane.desk == &desk && lane.waiting_count > 0) {
      recall(Ticket::at(dlist_head_node(&lane.waiting)));
    }
  }
}

void Board::stop(Ticket& ticket, Stop how) {
  if (how <= ticket.stop) return;
  ticket.stop = how;
  recall(ticket);
  if (ticket.phase != Ticket::Phase::taken) return;
  Seat* seat = seats.find([&](const Seat& each) { return each.ticket == &ticket; });
  stop_of(*seat) = how;
  // Under the lock, so that the process is still ours.
  kill(seat->pid, SIGUSR2);
}

}  // namespace cron::worker
