// How a job is doing: a row of cron.job_status, and a job's metrics.
#pragma once

#include "api/watch/conditions.hpp"
#include "api/watch/job_reader.hpp"

namespace cron::api {

struct JobStatus {
  JobHead head;
  std::string_view state = "unknown";
  bool enabled = false;
  std::optional<std::string> description{};
  std::optional<Instant> next_run{};
  policy::Tally tally{};
  std::optional<std::string> last_error{};
  std::optional<std::string> problem{};
  std::optional<Span> overdue{};
};

class StatusReader {
 public:
  JobReader jobs;

  std::vector<JobStatus> read(std::span<const JobHead> heads);

 private:
  // A job's unfinished runs.
  struct Activity {
    std::optional<RunId> running;
    std::optional<policy::Run> waiting;  // the one that has been ready for longest
  };

  JobStatus status_of(catalog::Store& store, const JobHead& head, const Job& job);
  Activity activity_of(catalog::Store& store, const Job& job, policy::Tally& tally) const;
  std::optional<std::string> description_of(catalog::Store& store, const Job& job,
                                            const catalog::State& state);
  std::optional<std::string> group_problem(catalog::Store& store, const Job& job) const;
  std::optional<std::string> lasting_problem(const Job& job, const catalog::State& state);
  std::optional<std::string> reason_to_wait(catalog::Store& store, const Job& job,
                                            const Activity& activity,
                                            const JobStatus& status) const;

  const Conditions conditions_{jobs.caller};
  Instant now_{};
  std::vector<worker::LiveRun> live_;  // in order of job
  std::unordered_map<std::string, std::string> descriptions_;
  Obstacles obstacles_;
};

}  // namespace cron::api
