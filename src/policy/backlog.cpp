#include "policy/backlog.hpp"

#include <algorithm>
#include <utility>

#include "policy/attempts.hpp"

namespace cron::policy {
namespace {

using Entry = Backlog::Entry;
using Stage = Backlog::Stage;

std::pair<std::int64_t, RunId> turn_of(const Entry& entry) {
  return {-std::int64_t{entry.gate.priority}, entry.run.id};
}

std::pair<Owner, std::string> group_of(const Entry& entry) {
  return {entry.gate.lane.owner, *entry.gate.group};
}

}  // namespace

void Backlog::insert(const Run& run, const Gate& gate, Stage stage) {
  JobRuns& job = jobs_[run.job];
  job.all.insert(run.id);
  if (run.is_scheduled()) ++job.scheduled;
  if (run.cause == Cause::dependency) ++flows_[run.flow];
  enter(entries_.emplace(run.id, Entry{run, gate, stage}).first->second, stage);
}

void Backlog::add(const Run& run, const Gate& gate) {
  if (paused_ && is_pausable(run)) return insert(run, gate, Stage::paused);
  insert(run, gate, run.not_before ? Stage::delayed : Stage::eligible);
}

void Backlog::add_posted(const Run& run, const Gate& gate) {
  insert(run, gate, Stage::posted);
}

void Backlog::remove(RunId run) {
  const auto found = entries_.find(run);
  if (found == entries_.end()) return;
  const Entry& entry = found->second;
  leave(entry);
  JobRuns& job = jobs_.at(entry.run.job);
  job.all.erase(run);
  if (entry.run.is_scheduled()) --job.scheduled;
  if (job.all.empty()) {
    jobs_.erase(entry.run.job);
  } else {
    changed_jobs_.push_back(entry.run.job);
  }
  if (entry.gate.group) changed_groups_.insert(group_of(entry));
  if (entry.run.cause == Cause::dependency && --flows_[entry.run.flow] == 0) {
    flows_.erase(entry.run.flow);
  }
  entries_.erase(found);
}

// enter and leave are the only functions that put a run in a stage's collection, or take it out.
void Backlog::enter(Entry& entry, Stage stage) {
  entry.stage = stage;
  const Run& run = entry.run;
  JobRuns& job = jobs_.at(run.job);
  if (stage >= Stage::admitted) ++job.active;
  if (stage >= Stage::ready && entry.gate.group) ++groups_[group_of(entry)].active;
  if (stage == Stage::delayed) {
    delayed_.emplace(*run.not_before, run.id);
  } else if (stage == Stage::eligible) {
    (run.is_scheduled() ? job.eligible_scheduled : job.eligible_requested).insert(run.id);
    changed_jobs_.push_back(run.job);
  } else if (stage == Stage::admitted) {
    groups_[group_of(entry)].admitted.insert(turn_of(entry));
    changed_groups_.insert(group_of(entry));
  } else if (stage == Stage::ready) {
    ready_[entry.gate.lane].insert(turn_of(entry));
  }
}

void Backlog::leave(const Entry& entry) {
  const Run& run = entry.run;
  JobRuns& job = jobs_.at(run.job);
  if (entry.stage >= Stage::admitted) --job.active;
  if (entry.stage >= Stage::ready && entry.gate.group) --groups_.at(group_of(entry)).active;
  if (entry.stage == Stage::delayed) {
    delayed_.erase({*run.not_before, run.id});
  } else if (entry.stage == Stage::eligible) {
    (run.is_scheduled() ? job.eligible_scheduled : job.eligible_requested).erase(run.id);
  } else if (entry.stage == Stage::admitted) {
    groups_.at(group_of(entry)).admitted.erase(turn_of(entry));
  } else if (entry.stage == Stage::ready) {
    const auto lane = ready_.find(entry.gate.lane);
    lane->second.erase(turn_of(entry));
    if (lane->second.empty()) ready_.erase(lane);
  }
}

void Backlog::move(Entry& entry, Stage stage) {
  leave(entry);
  enter(entry, stage);
}

// A scheduled run keeps its place behind all older runs. A requested one passes those that are
// delayed or paused.
Entry* Backlog::next_to_admit(const JobRuns& job) {
  if (!job.eligible_scheduled.empty()) {
    Entry& entry = entries_.at(*job.eligible_scheduled.begin());
    if (!entry.gate.exclusive || (job.active == 0 && entry.run.id == *job.all.begin())) {
      return &entry;
    }
  }
  if (job.eligible_requested.empty()) return nullptr;
  Entry& entry = entries_.at(*job.eligible_requested.begin());
  return !entry.gate.exclusive || job.active == 0 ? &entry : nullptr;
}

void Backlog::advance(Instant now) {
  while (!delayed_.empty() && delayed_.begin()->first <= now) {
    move(entries_.at(delayed_.begin()->second), Stage::eligible);
  }
  for (const JobId id : std::exchange(changed_jobs_, {})) {
    const auto job = jobs_.find(id);
    if (job == jobs_.end()) continue;
    while (Entry* entry = next_to_admit(job->second)) {
      move(*entry, entry->gate.group ? Stage::admitted : Stage::ready);
    }
  }
  for (const GroupKey& key : std::exchange(changed_groups_, {})) {
    Group& group = groups_[key];
    if (group.active > 0) continue;
    if (group.admitted.empty()) {
      groups_.erase(key);
    } else {
      move(entries_.at(group.admitted.begin()->second), Stage::ready);
    }
  }
}

std::vector<Lane> Backlog::ready_lanes() const {
  std::vector<Lane> lanes;
  for (const auto& [lane, runs] : ready_) lanes.push_back(lane);
  return lanes;
}

const Entry* Backlog::first_ready(Lane lane) const {
  const auto found = ready_.find(lane);
  return found == ready_.end() ? nullptr : find(found->second.begin()->second);
}

void Backlog::mark_posted(RunId run) {
  move(entries_.at(run), Stage::posted);
}

const Entry* Backlog::find(RunId run) const {
  const auto found = entries_.find(run);
  return found == entries_.end() ? nullptr : &found->second;
}

std::vector<RunId> Backlog::runs_of(JobId job) const {
  const auto found = jobs_.find(job);
  if (found == jobs_.end()) return {};
  return {found->second.all.begin(), found->second.all.end()};
}

std::vector<RunId> Backlog::all_runs() const {
  std::vector<RunId> runs;
  for (const auto& [id, entry] : entries_) runs.push_back(id);
  std::sort(runs.begin(), runs.end());
  return runs;
}

Occupancy Backlog::occupancy(JobId job) const {
  const auto found = jobs_.find(job);
  if (found == jobs_.end()) return {};
  const JobRuns& runs = found->second;
  const bool head_is_scheduled = entries_.at(*runs.all.begin()).run.is_scheduled();
  return {runs.all.size(), runs.scheduled - (head_is_scheduled ? 1 : 0)};
}

bool Backlog::has_scheduled_run(JobId job) const {
  const auto found = jobs_.find(job);
  return found != jobs_.end() && found->second.scheduled > 0;
}

const Entry* Backlog::first_delayed() const {
  return delayed_.empty() ? nullptr : find(delayed_.begin()->second);
}

}  // namespace cron::policy
