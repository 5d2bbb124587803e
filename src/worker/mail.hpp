// A scheduler's side of the board: what comes in before a round, and goes out after its commit.
#pragma once

#include "worker/board.hpp"

namespace cron::worker {

// A ticket as it was when copied. It stays where it is until its own scheduler releases it.
struct TicketCopy : Ticket {
  Ticket* original;
};

struct Mail {
  std::vector<TicketCopy> finished;
  std::vector<TicketCopy> started;  // running, and owed a "started" event
  std::vector<StopOrder> orders;
  std::int64_t lowest_request = PG_INT64_MAX;
  std::uint64_t recalls = 0;
  bool has_more = false;
};

// Before the round takes its snapshot, which then shows all that the mail tells of.
Mail collect_mail(Desk& desk);

std::vector<TicketCopy> all_tickets(const Desk& desk);

struct Room {
  int tickets = 0;
  std::optional<std::int32_t> lowest_priority;  // a higher one need not wait for room
};

// How much more a lane should be given now. Empty if the board has no room at all.
std::optional<Room> room_in(Desk& desk, policy::Lane lane);

struct Outbox {
  std::vector<std::pair<policy::Lane, Ticket>> drafts;  // those of a lane together
  std::map<policy::Lane, int> warm;
  SteadyTime warm_until{};
};

// Releases the mail's tickets and orders, and posts the drafts. Returns each draft's ticket, or
// nullptr where another database took the last of the room.
std::vector<Ticket*> deliver(Desk& desk, const Mail& mail, const Outbox& outbox);

}  // namespace cron::worker
