// Drafts tickets for the runs that may start, as far as their lanes have room.

#include "catalog/history.hpp"
#include "catalog/jobs.hpp"
#include "pg/roles.hpp"
#include "worker/dossier.hpp"
#include "worker/parcel.hpp"

namespace cron::worker {
namespace {

using Entry = policy::Backlog::Entry;

constexpr int kRefusalsPerRound = 1024;
constexpr std::chrono::milliseconds kRetryWithoutRoom{100};

// Nothing that a guest commits can be seen from here, so it counts as partly committed from now on.
bool pack_for_guest(Round& round, Ticket& draft) {
  round.in_hand = draft.run.job;
  const auto job = round.store.jobs.find(draft.run.job, catalog::Detail::full);
  round.in_hand.reset();
  if (!job) return false;
  draft.parcel = pack({job->options.job_action, job->name});
  draft.timeout = job->options.timeout;
  draft.autocommit = job->options.autocommit;
  round.store.marks.insert({draft.run.id, round.now, draft.run.attempt, true});
  round.must_flush = true;
  return true;
}

void draft(Round& round, const Entry& entry) {
  const policy::Lane lane = entry.gate.lane;
  Ticket draft{.extension = round.memory.extension,
               .run = entry.run,
               .owner = lane.owner,
               .priority = entry.gate.priority,
               .fresh_session = entry.gate.fresh_session};
  const bool is_guest = static_cast<Oid>(lane.database) != MyDatabaseId;
  if (is_guest && (round.unreadable.contains(draft.run.job) || !pack_for_guest(round, draft))) {
    round.has_more = true;
    return Dossier::open(round, draft.run.job, [&](Dossier& dossier) { dossier.admit(draft.run); });
  }
  if (entry.gate.announces) draft.start_event = Ticket::Start::wanted;
  round.memory.backlog.mark_posted(draft.run.id);
  round.outbox.drafts.emplace_back(lane, draft);
}

void refuse(Round& round, policy::Lane lane, const pg::Error& obstacle) {
  // An orphan never runs, so it never fails either.
  const bool is_orphan = !pg::find_role(catalog::role_of(lane.owner));
  const auto status = is_orphan ? policy::Status::skipped : policy::Status::failed;
  for (int i = 0; i < kRefusalsPerRound; ++i) {
    const Entry* entry = round.memory.backlog.first_ready(lane);
    if (entry == nullptr) break;
    const policy::Run run = entry->run;
    Dossier::open(round, run.job, [&](Dossier& dossier) {
      dossier.conclude(run, catalog::outcome_of(status, obstacle));
    });
  }
  round.has_more = true;
}

void fill(Round& round, policy::Lane lane) {
  const auto room = room_in(round.desk, lane);
  if (!room) return round.wake_by(round.now + kRetryWithoutRoom);
  constexpr int kMostOvertaking = 16;
  for (int left = room->tickets, overtaking = 0;; --left) {
    const Entry* entry = round.memory.backlog.first_ready(lane);
    if (entry == nullptr) return;
    const bool overtakes = room->lowest_priority && entry->gate.priority > *room->lowest_priority;
    if (left <= 0 && (!overtakes || ++overtaking > kMostOvertaking)) return;
    draft(round, *entry);
  }
}

}  // namespace

void dispatch(Round& round) {
  policy::Backlog& backlog = round.memory.backlog;
  backlog.advance(round.now);
  std::vector<policy::Lane> open;
  for (const policy::Lane lane : backlog.ready_lanes()) {
    if (const auto obstacle =
            catalog::obstacle_to_running(lane.owner, static_cast<Oid>(lane.database))) {
      refuse(round, lane, *obstacle);
    } else {
      open.push_back(lane);
    }
  }
  for (const policy::Lane lane : open) fill(round, lane);
  // For the runs that were refused.
  advance_flows(round);
}

}  // namespace cron::worker
