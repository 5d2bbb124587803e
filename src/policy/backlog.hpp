// A database's unfinished runs, and which of them may start. A run moves one way:
//
//   delayed ──its time──► eligible ──its job is free──► admitted ──its group is free──► ready
//   (paused stays put)                                            ──the scheduler──► posted
#pragma once

#include <map>
#include <set>
#include <unordered_map>
#include <vector>

#include "policy/fires.hpp"
#include "policy/types.hpp"

namespace cron::policy {

// The runs that one executor can serve: one role's, in one database.
struct Lane {
  Owner owner{};
  DatabaseId database{};
  auto operator<=>(const Lane&) const = default;
};

// What a run's job says about starting it.
struct Gate {
  Lane lane{};
  std::int32_t priority = 0;
  bool exclusive = true;  // one run of the job at a time
  bool fresh_session = false;
  bool announces = false;  // its start is an event
  std::optional<std::string> group{};
};

class Backlog {
 public:
  enum class Stage { paused, delayed, eligible, admitted, ready, posted };

  struct Entry {
    Run run;
    Gate gate;
    Stage stage;
  };

  // While `paused`, scheduled runs and retries are kept but never become ready.
  explicit Backlog(bool paused = false) : paused_(paused) {}

  // Nothing becomes ready until advance, so a run can be removed and added without losing its turn.
  void add(const Run& run, const Gate& gate);
  void add_posted(const Run& run, const Gate& gate);
  void remove(RunId run);
  void advance(Instant now);

  // The lanes that have ready runs, and the one to start first in a lane, or nullptr.
  std::vector<Lane> ready_lanes() const;
  const Entry* first_ready(Lane lane) const;
  void mark_posted(RunId run);

  const Entry* find(RunId run) const;
  std::vector<RunId> runs_of(JobId job) const;
  std::vector<RunId> all_runs() const;
  Occupancy occupancy(JobId job) const;
  bool has_scheduled_run(JobId job) const;

  // Whether any dependent's run in that flow is unfinished.
  bool is_flowing(RunId flow) const { return flows_.contains(flow); }

  // The delayed run that comes first.
  const Entry* first_delayed() const;
  bool empty() const { return entries_.empty(); }

 private:
  // Higher priority first, then older.
  using Turn = std::pair<std::int64_t, RunId>;
  using GroupKey = std::pair<Owner, std::string>;

  struct JobRuns {
    std::set<RunId> all;
    std::set<RunId> eligible_scheduled;
    std::set<RunId> eligible_requested;
    std::size_t scheduled = 0;
    std::size_t active = 0;  // admitted or beyond
  };

  struct Group {
    std::set<Turn> admitted;
    std::size_t active = 0;  // ready or posted
  };

  void insert(const Run& run, const Gate& gate, Stage stage);
  void enter(Entry& entry, Stage stage);
  void leave(const Entry& entry);
  void move(Entry& entry, Stage stage);
  Entry* next_to_admit(const JobRuns& job);

  bool paused_;
  std::unordered_map<RunId, Entry> entries_;
  std::unordered_map<JobId, JobRuns> jobs_;
  std::map<GroupKey, Group> groups_;
  std::unordered_map<RunId, std::size_t> flows_;
  std::set<std::pair<Instant, RunId>> delayed_;
  std::map<Lane, std::set<Turn>> ready_;
  std::vector<JobId> changed_jobs_;
  std::set<GroupKey> changed_groups_;
};

}  // namespace cron::policy
