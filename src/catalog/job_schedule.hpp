// A stored job's schedule, parsed as that job reads it.
#pragma once

#include "catalog/schedule_environment.hpp"
#include "policy/fires.hpp"

namespace cron::catalog {

inline bool has_schedule(const Job& job) {
  return !schedule::is_blank(job.options.repeat_interval);
}

// Whether the state has yet to take in the job's last change of timing.
inline bool is_stale(const State& state, const Job& job) {
  return state.planned_at != job.planned_at;
}

class JobSchedule : pg::Pinned {
 public:
  enum class Fields { any, five };  // of a cron expression without a DIALECT= prefix

  // The job must have a schedule. Throws schedule::Error if it cannot be read.
  JobSchedule(const Job& job, const State& state, Fields fields = Fields::any);

  const schedule::Schedule* operator->() const { return &schedule_; }
  policy::Timetable timetable(State& state) const {
    return {schedule_, job_.options, state.progress};
  }

  // Starts a stale state's fires afresh, as of the commit that changed the job.
  void plan(State& state, Instant committed) const;

  // After the clock stepped back to before the job was made, moves an anchor that the job was not
  // given to before `now`, so that an interval carries on.
  void move_anchor(State& state, Instant now);

 private:
  const Job& job_;
  ScheduleEnvironment environment_;
  schedule::Schedule schedule_;
};

// The job's state as the scheduler has it or, if that lags behind, as it soon will.
State expected_state(Store& store, const Job& job);

}  // namespace cron::catalog
