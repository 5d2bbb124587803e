// One job in the scheduler's hands, within a round: its definition, its state, and every change
// that can happen to its runs. Only one is open at a time.
#pragma once

#include "catalog/job_schedule.hpp"
#include "worker/round.hpp"

namespace cron::worker {

class Dossier : pg::Pinned {
 public:
  // Calls `work` with the job's dossier, then retires the job if it is done and saves its state.
  static void open(Round& round, JobId job, const std::function<void(Dossier&)>& work);

  // nullptr if it has been dropped, or cannot be read.
  const catalog::Job* job() const { return job_ ? &*job_ : nullptr; }
  catalog::State& state();

  // nullptr unless the job is enabled and its schedule can be read. One that cannot is disabled.
  catalog::JobSchedule* schedule();

  // The same, if the state also belongs to the job's present timing.
  catalog::JobSchedule* planned_schedule();

  void enqueue(policy::Cause cause, Instant scheduled_at, std::optional<RunId> flow = {});

  // Records fires, or a dependent's turn, that got no run.
  void pass(policy::Status status, policy::Passed fires, const std::string& message,
            std::optional<RunId> flow = {});

  // Puts a queued run in the backlog, or ends it if the job's present definition rules it out.
  void admit(const policy::Run& run);
  void adopt(const policy::Run& run, Ticket* ticket);

  // Decides again about the runs that have not started.
  void review_runs();

  void stop(const policy::Run& run, Stop how, const std::string& message);

  // Ends an attempt whose history row is there.
  void conclude(const policy::Run& run, const policy::Ending& ending, Stop stop = Stop::none);

  // Ends one whose history row is yet to be written.
  void conclude(const policy::Run& run, catalog::Outcome outcome, Stop stop = Stop::none,
                bool partly_committed = false);

  policy::Gate gate() const;

 private:
  Dossier(Round& round, JobId id);

  void count_history_row();
  void tell_others(const policy::Run& run, policy::Status status, bool is_last, Stop stop);
  void disable(const std::string& reason, bool is_problem);
  void retire();
  void settle();
  void save();

  Round& round_;
  catalog::Store& store_;
  const JobId id_;
  std::optional<catalog::Stored<catalog::Job>> job_;
  const pg::Error* unreadable_ = nullptr;
  std::optional<catalog::Stored<catalog::State>> state_;
  std::optional<catalog::State> stored_state_;  // as the table has it
  std::optional<catalog::JobSchedule> schedule_;
  std::optional<Instant> last_ended_;  // of the scheduled runs concluded here
  bool must_retry_ = false;            // a user has the job's row locked
};

// flows.cpp: lets the dependents of a job know how its run ended.
void tell_dependents(Round& round, const catalog::Job& job, const policy::Run& run,
                     policy::Status status, bool halted);

}  // namespace cron::worker
