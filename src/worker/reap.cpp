// Attempts that have ended: those that executors hand back, and those that a crash left behind.

#include "catalog/history.hpp"
#include "worker/dossier.hpp"
#include "worker/parcel.hpp"

namespace cron::worker {
namespace {

using policy::Run;
using policy::Status;

// The attempt's most telling mark.
std::optional<catalog::Mark> mark_of(catalog::Store& store, const Run& run) {
  const auto last = store.marks.find(run.id);
  if (!last || last->attempt != run.attempt) return std::nullopt;
  return static_cast<const catalog::Mark&>(*last);
}

// Returns whether history has the attempt.
bool conclude_if_recorded(Round& round, Dossier& dossier, const Run& run, Stop stop) {
  const auto attempt = catalog::find_attempt(round.store, run, catalog::Detail::brief);
  if (!attempt) return false;
  const catalog::Outcome& outcome = attempt->outcome;
  dossier.conclude(run, policy::Ending{outcome.status, outcome.started_at, outcome.finished_at},
                   stop);
  return true;
}

// A queued run that has no ticket. One that committed is over; one that left a mark was cut short;
// any other has left no trace, and simply runs.
void recover_run(Round& round, Dossier& dossier, const Run& run) {
  if (conclude_if_recorded(round, dossier, run, Stop::none)) return;
  const auto mark = mark_of(round.store, run);
  if (!mark) return dossier.admit(run);
  catalog::Outcome outcome = catalog::outcome_of(
      Status::interrupted,
      pg::Error(ERRCODE_CRASH_SHUTDOWN, "the server stopped during the run",
                mark->partial ? "Part of its work may have been committed." : ""));
  outcome.started_at = mark->started_at;
  dossier.conclude(run, std::move(outcome), Stop::none, mark->partial);
}

void reap_ticket(Round& round, Dossier& dossier, const Ticket& ticket) {
  const Run& run = ticket.run;
  const Stop stop = ticket.stop;
  if (ticket.start_event == Ticket::Start::happened && dossier.job() != nullptr) {
    round.events.started(*dossier.job(), run, ticket.ending.started_at.value_or(round.now));
  }
  if (ticket.phase == Ticket::Phase::recorded) return dossier.conclude(run, ticket.ending, stop);
  if (ticket.phase == Ticket::Phase::reported) {
    if (conclude_if_recorded(round, dossier, run, stop)) return;
    const auto mark = mark_of(round.store, run);
    return dossier.conclude(run, unpack_report(ticket), stop,
                            ticket.ending.partly_committed || (mark && mark->partial));
  }
  round.memory.tickets.erase(run.id);
  if (stop != Stop::none) return dossier.stop(run, stop, "the run was cancelled before it started");
  // A guest was marked when it was posted.
  round.store.marks.remove_all({catalog::Mark::kById, {pg::equals(run.id)}}, pg::Wait::block);
  dossier.admit(run);
}

// Not one of another installation's, nor one that an earlier scheduler reaped and failed to
// release.
bool is_awaited(const Memory& memory, const TicketCopy& ticket) {
  const auto posted = memory.tickets.find(ticket.run.id);
  return posted != memory.tickets.end() && posted->second == ticket.original;
}

}  // namespace

void recover(Round& round) {
  std::map<std::pair<RunId, std::int32_t>, Ticket*> tickets;
  for (const TicketCopy& ticket : all_tickets(round.desk)) {
    if (ticket.extension != round.memory.extension) continue;
    tickets[{ticket.run.id, ticket.run.attempt}] = ticket.original;
  }
  std::map<JobId, std::vector<Run>> runs;
  round.store.queue.scan({catalog::Queued::kById}, [&](catalog::Queued& queued) {
    queued.run.suspect = queued.boot != board().boot;
    runs[queued.run.job].push_back(queued.run);
  });
  for (const auto& entry : runs) {
    Dossier::open(round, entry.first, [&](Dossier& dossier) {
      for (const Run& run : entry.second) {
        const auto posted = tickets.find({run.id, run.attempt});
        if (posted != tickets.end()) {
          dossier.adopt(run, posted->second);
        } else {
          recover_run(round, dossier, run);
        }
      }
    });
  }
}

void reap(Round& round) {
  for (const TicketCopy& ticket : round.mail.started) {
    const auto job =
        is_awaited(round.memory, ticket) ? round.store.jobs.find(ticket.run.job) : std::nullopt;
    if (job) round.events.started(*job, ticket.run, ticket.ending.started_at.value_or(round.now));
  }
  for (const TicketCopy& ticket : round.mail.finished) {
    if (!is_awaited(round.memory, ticket)) continue;
    Dossier::open(round, ticket.run.job,
                  [&](Dossier& dossier) { reap_ticket(round, dossier, ticket); });
  }
  round.has_more |= round.mail.has_more;
}

}  // namespace cron::worker
