#include "worker/seating.hpp"

#include "worker/process.hpp"

namespace cron::worker {
namespace {

using namespace std::chrono_literals;

// Runs that finish while others still wait are not worth a new scheduler each.
constexpr auto kReapWithoutScheduler = 500ms;

// Nothing tells the launcher when a worker of someone else's frees its slot.
constexpr auto kRetryWhenShort = 1s;

policy::Post post_of(const Desk& desk, const Lane* lane) {
  if (lane == nullptr) return {WorkerKind::scheduler, policy::DatabaseId{desk.database}};
  return {WorkerKind::executor, policy::DatabaseId{desk.database},
          static_cast<std::size_t>(lane - board().lanes.begin())};
}

template <class Test>
int count_seats(Test test) {
  return static_cast<int>(std::count_if(board().seats.begin(), board().seats.end(), test));
}

policy::SlotHolder holder_of(const Seat& seat) {
  using State = policy::SlotHolder::State;
  const bool has_work = seat.lane != nullptr ? seat.lane->waiting_count > 0 : seat.desk->attention;
  State state = seat.activity == Seat::Activity::idle && !has_work ? State::idle : State::busy;
  if (seat.dismissed && seat.ticket == nullptr) state = State::leaving;
  return {post_of(*seat.desk, seat.lane), state, seat.idle_since};
}

bool is_evicted(Oid database) {
  const Desk* desk = board().find_desk(database);
  return desk != nullptr && desk->evictions > 0;
}

class Requests {
 public:
  explicit Requests(Instant now) : now_(now) {
    for (Desk& desk : board().desks) {
      if (OidIsValid(desk.database) && !desk.scheduler && desk.evictions == 0) add(desk);
    }
    for (Lane& lane : board().lanes) {
      if (lane.desk != nullptr && !is_evicted(lane.database())) add(lane);
    }
  }

  std::vector<policy::SlotRequest> list;
  std::optional<SteadyTime> look_again;

 private:
  // Whether the time has come; if not, the launcher wakes for it.
  bool has_come(SteadyTime time) {
    if (time > steady_) look_again = policy::earliest(look_again, {time});
    return time <= steady_;
  }

  bool is_due(const Desk& desk, Span ahead) {
    if (!desk.due_at) return false;
    return has_come(steady_ + std::min<Span>(*desk.due_at - ahead - now_, kLongestSleep));
  }

  void add(Desk& desk) {
    if (!desk.attention && !has_come(desk.retry_at)) return;
    const bool needed =
        desk.attention || is_due(desk, {}) ||
        (desk.finished_since && has_come(*desk.finished_since + kReapWithoutScheduler));
    if (!needed && !is_due(desk, kLead)) return;
    if (needed && !desk.needed_since) desk.needed_since = steady_;
    list.push_back({post_of(desk, nullptr), 1, !needed, desk.needed_since.value_or(steady_)});
  }

  void add(Lane& lane) {
    const int free = count_seats([&](const Seat& seat) {
      return seat.lane == &lane && seat.ticket == nullptr && !seat.dismissed;
    });
    const bool waits = lane.waiting_count > free;
    const bool warms = lane.warm > 0 && !has_come(lane.warm_until);
    const int wanted = (waits ? lane.waiting_count : warms ? lane.warm : 0) - free;
    if (wanted <= 0) return;
    list.push_back({post_of(*lane.desk, &lane), wanted, !waits, lane.since, lane.desk->served_at});
  }

  Instant now_;
  SteadyTime steady_ = steady_now();
};

Seat& seat_for(policy::Post post) {
  Board& shared = board();
  Seat& seat = *shared.seats.find_or_grow([](const Seat& each) { return each.desk == nullptr; });
  Desk& desk = *shared.find_desk(static_cast<Oid>(post.database));
  seat = {.activity = Seat::Activity::starting,
          .generation = seat.generation + 1,
          .kind = post.kind,
          .desk = &desk,
          .seated_at = steady_now()};
  if (post.kind == WorkerKind::scheduler) {
    desk.scheduler = &seat;
  } else {
    seat.lane = shared.lanes.begin() + post.lane;
    seat.lane->since = desk.served_at = seat.seated_at;
  }
  return seat;
}

}  // namespace

bool is_quiet(const Desk& desk, Instant now) {
  Board& shared = board();
  return desk.scheduler == nullptr && !desk.attention && desk.tickets == 0 && desk.evictions == 0 &&
         desk.failures == 0 && (!desk.due_at || *desk.due_at > now + kLead) &&
         !shared.lanes.find([&](const Lane& lane) { return lane.desk == &desk; }) &&
         !shared.orders.find([&](const StopOrder& order) { return order.desk == &desk; });
}

void close_idle_lanes() {
  for (Lane& lane : board().lanes) {
    if (lane.desk != nullptr && lane.waiting_count == 0 && lane.warm_until <= steady_now() &&
        count_seats([&](const Seat& seat) { return seat.lane == &lane; }) == 0) {
      lane.desk = nullptr;
    }
  }
}

Seating seat_workers(policy::SlotLimits limits, Instant now) {
  Board& shared = board();
  std::vector<Seat*> seats;
  std::vector<policy::SlotHolder> holders;
  for (Seat& seat : shared.seats) {
    if (seat.desk == nullptr) continue;
    seat.may_yield = false;
    seats.push_back(&seat);
    holders.push_back(holder_of(seat));
  }
  const Requests requests(now);
  const policy::SlotPlan plan = policy::share_slots(limits, holders, requests.list, steady_now());

  shared.limits = limits;
  shared.is_short = plan.is_short;
  shared.yields = plan.yields;
  for (const std::size_t i : plan.dismiss) shared.dismiss(*seats[i]);
  for (const std::size_t i : plan.may_yield) seats[i]->may_yield = true;
  Seating seating{{}, requests.look_again};
  for (const std::size_t i : plan.start)
    seating.to_start.push_back(&seat_for(requests.list[i].post));
  if (plan.is_short) {
    seating.look_again = policy::earliest(seating.look_again, {steady_now() + kRetryWhenShort});
  }
  return seating;
}

}  // namespace cron::worker
