// A round is one transaction of a scheduler. Its steps, in order, are declared at the end.
#pragma once

#include "catalog/store.hpp"
#include "worker/events.hpp"
#include "worker/mail.hpp"
#include "worker/pruner.hpp"

namespace cron::worker {

// What a scheduler remembers from round to round. The tables and the board can give all of it
// back, so it is thrown away whenever a round fails or anything unusual happens.
struct Memory {
  // Jobs that were found due together.
  struct Due {
    std::vector<JobId> jobs;
    Instant noticed;
    std::size_t next = 0;
  };

  Memory(Oid installed, bool is_paused)
      : extension(installed), paused(is_paused), backlog(is_paused) {}

  Oid extension;
  bool paused;
  policy::Backlog backlog;
  std::unordered_map<RunId, Ticket*> tickets;  // of the posted runs

  // Newest last, and claimed first, so that a lone job is not late behind a crowd.
  std::vector<Due> due;

  // The due index holds nothing up to here that is not in `due`. Scans start here, past the dead
  // entries that a long transaction may be keeping.
  Instant scanned_until = Instant::min();

  std::int64_t next_request = 0;
  bool has_fired_startup = false;
  std::optional<Instant> warmed_for;
  Pruner pruner;
};

struct Round {
  catalog::Store& store;
  Desk& desk;
  Memory& memory;
  const Mail& mail;
  const Instant now;
  catalog::Upkeep upkeep;

  // The job being worked on, to blame if the round fails; and those that were blamed before.
  std::optional<JobId>& in_hand;
  const std::map<JobId, pg::Error>& unreadable;

  Events& events;
  Outbox& outbox;

  // Dependents that have heard from a parent, and flows that may have run out.
  std::set<std::pair<RunId, JobId>> arrivals{};
  std::set<RunId> stirred_flows{};
  std::set<RunId> halted_flows{};

  bool must_flush = false;
  bool has_more = false;             // the next round should follow at once
  std::optional<Instant> wake_at{};  // or by then
  std::optional<Instant> warm_at{};  // and this one, if still there, to ask for executors

  void wake_by(std::optional<Instant> time) { wake_at = policy::earliest(wake_at, time); }
};

// reap.cpp: fills a new Memory from the queue, and deals with attempts that have ended.
void recover(Round& round);
void reap(Round& round);

// requests.cpp: what committed calls, stop_job, the clock and the settings ask for.
void follow_clock_and_settings(Round& round);
bool serve_requests(Round& round);  // false if some are left

// claims.cpp: turns fires into runs. `waited` is how long the scheduler itself waited for a slot.
void claim_startup_fires(Round& round);
void claim_due_fires(Round& round, Span waited);
void look_ahead(Round& round);

// flows.cpp
void advance_flows(Round& round);

// dispatch.cpp: drafts tickets for the runs that may start.
void dispatch(Round& round);

}  // namespace cron::worker
