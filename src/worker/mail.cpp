#include "worker/mail.hpp"

#include "worker/parcel.hpp"

namespace cron::worker {
namespace {

constexpr std::size_t kMostFinished = 1024;
constexpr int kLaneDepth = 2048;

// A crash leaves every posted guest in doubt, so few are posted ahead.
constexpr int kGuestLaneDepth = 16;

void wake_executors(Lane& lane) {
  int uncovered = lane.waiting_count;
  for (Seat& seat : board().seats) {
    if (uncovered == 0) return;
    if (seat.lane != &lane || seat.ticket != nullptr || seat.dismissed) continue;
    if (seat.latch != nullptr) SetLatch(seat.latch);
    --uncovered;
  }
  if (uncovered > 0) board().wake_launcher();
}

std::vector<Ticket*> post_drafts(Desk& desk, const Outbox& outbox, bool recalled) {
  std::vector<Ticket*> tickets;
  std::vector<Lane*> lanes;
  for (const auto& [key, draft] : outbox.drafts) {
    if (lanes.empty() || lanes.back() == nullptr || lanes.back()->key != key) {
      lanes.push_back(board().open_lane(desk, key));
    }
    Ticket* ticket = lanes.back() != nullptr ? board().post(*lanes.back(), draft) : nullptr;
    if (ticket != nullptr && recalled) board().recall(*ticket);
    tickets.push_back(ticket);
  }
  for (Lane* lane : lanes) {
    if (lane != nullptr) wake_executors(*lane);
  }
  return tickets;
}

}  // namespace

Mail collect_mail(Desk& desk) {
  Mail mail;
  const Board::Lock lock;
  desk.attention = false;
  mail.lowest_request = std::exchange(desk.lowest_request, PG_INT64_MAX);
  mail.recalls = desk.recalls;
  for_each_ticket(desk.finished, [&](Ticket& ticket) {
    mail.has_more = mail.finished.size() == kMostFinished;
    if (!mail.has_more) mail.finished.push_back({ticket, &ticket});
    return !mail.has_more;
  });
  if (desk.finished_since) desk.finished_since = steady_now();
  for (const Seat& seat : board().seats) {
    if (seat.desk != &desk || seat.ticket == nullptr) continue;
    if (seat.ticket->start_event != Ticket::Start::happened) continue;
    seat.ticket->start_event = Ticket::Start::sent;
    mail.started.push_back({*seat.ticket, seat.ticket});
  }
  for (const StopOrder& order : board().orders) {
    if (order.desk == &desk) mail.orders.push_back(order);
  }
  return mail;
}

std::vector<TicketCopy> all_tickets(const Desk& desk) {
  std::vector<TicketCopy> tickets;
  const Board::Lock lock;
  if (desk.tickets == 0) return tickets;
  for (Ticket& ticket : board().tickets) {
    if (ticket.desk == &desk) tickets.push_back({ticket, &ticket});
  }
  return tickets;
}

std::optional<Room> room_in(Desk& desk, policy::Lane key) {
  const Board::Lock lock;
  Lane* lane = board().open_lane(desk, key);
  const int free = static_cast<int>(Board::kTickets - board().tickets_in_use);
  if (lane == nullptr || free == 0) return std::nullopt;
  // A share of what is left, so that something is always left for the next lane.
  const int depth =
      std::clamp(free / 8, 1, lane->database() == desk.database ? kLaneDepth : kGuestLaneDepth);
  Room room{depth - lane->waiting_count, std::nullopt};
  if (lane->waiting_count > 0 && room.tickets > -depth) {
    room.lowest_priority = Ticket::at(dlist_tail_node(&lane->waiting)).priority;
  }
  return room;
}

std::vector<Ticket*> deliver(Desk& desk, const Mail& mail, const Outbox& outbox) {
  std::vector<Ticket*> tickets;
  {
    const Board::Lock lock;
    Board& shared = board();
    for (const TicketCopy& ticket : mail.finished) shared.release(*ticket.original);
    if (dlist_is_empty(&desk.finished)) desk.finished_since.reset();
    for (const StopOrder& done : mail.orders) {
      *shared.orders.find([&](const StopOrder& order) { return order.serial == done.serial; }) = {};
    }
    tickets = post_drafts(desk, outbox, desk.recalls != mail.recalls);
    for (const auto& [lane, count] : outbox.warm) shared.warm(desk, lane, count, outbox.warm_until);
  }
  for (const TicketCopy& ticket : mail.finished) discard_parcels(ticket);
  for (std::size_t i = 0; i < tickets.size(); ++i) {
    if (tickets[i] == nullptr) discard_parcels(outbox.drafts[i].second);
  }
  return tickets;
}

}  // namespace cron::worker
