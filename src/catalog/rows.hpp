// One struct for each of the extension's tables. `columns` lists the members in the table's order,
// and the constants name its indexes; sql/extension/10_store.sql says what they are for.
#pragma once

#include <tuple>
#include <vector>

#include "policy/attempts.hpp"
#include "policy/fires.hpp"
#include "policy/options.hpp"

namespace cron::catalog {

using policy::JobId;
using policy::Owner;
using policy::RunId;

// Differs for each start of the server, a restart after a crash included.
enum class BootId : std::int64_t {};

struct Job {
  static constexpr const char* kById = "store_job_pkey";
  static constexpr const char* kByName = "store_job_name";  // job_name, owner
  static constexpr std::size_t kFirstOption = 3;
  static constexpr std::uint64_t kOptionColumns =
      ((std::uint64_t{1} << std::tuple_size_v<decltype(policy::kOptions)>)-1) << kFirstOption;

  JobId id{};
  Owner owner{};
  std::optional<std::string> name;  // pg_cron's jobs may have none
  policy::Options options;
  bool from_pg_cron = false;
  std::optional<policy::Identifier> database;  // none: this one
  bool start_given = false;                    // otherwise start_date is only an anchor
  Instant defined_at{};                        // max_runs counts from here
  Instant planned_at{};                        // of the last change to a timing option
  RunId last_disabled{};                       // see policy::is_withdrawn
  bool replicated = false;                     // last written by logical replication
  std::optional<std::string> problem;          // why it was disabled for its owner

  static auto columns(auto& row) {
    return std::tuple_cat(
        std::tie(row.id, row.owner, row.name),
        std::apply([&](auto... each) { return std::tie(row.options.*each.member...); },
                   policy::kOptions),
        std::tie(row.from_pg_cron, row.database, row.start_given, row.defined_at, row.planned_at,
                 row.last_disabled, row.replicated, row.problem));
  }

  // The columns that a brief read leaves out.
  static constexpr std::uint64_t bulky() {
    std::uint64_t mask = 0;
    policy::for_each_option([&](const auto& option, std::size_t position) {
      if (option.trait == policy::Trait::bulky)
        mask |= std::uint64_t{1} << (kFirstOption + position);
    });
    return mask;
  }
};

struct State {
  static constexpr const char* kById = "store_state_pkey";
  static constexpr const char* kByDue = "store_state_due";
  static constexpr const char* kAwaitingStartup = "store_state_startup";

  JobId id{};
  std::optional<Instant> due_at;  // when the scheduler must next look at the job
  policy::Progress progress;
  Instant defined_at{};  // the job's, as of the last look
  Instant planned_at{};
  std::optional<Instant> anchor;    // stands in for a start_date that the clock stepped back over
  std::optional<BootId> last_boot;  // the start that a @reboot job has dealt with
  policy::Tally tally;
  std::int64_t history_rows = 0;  // too high after users delete some

  static auto columns(auto& row) {
    auto& progress = row.progress;
    auto& tally = row.tally;
    return std::tie(row.id, row.due_at, progress.handled_until, progress.next_fire,
                    progress.extra_fire, progress.last_fire, progress.caught_up_from, progress.runs,
                    row.defined_at, row.planned_at, row.anchor, row.last_boot, row.history_rows,
                    tally.runs, tally.failures, tally.total_duration, tally.last_started,
                    tally.failures_in_a_row, tally.last_status, tally.recent);
  }
};

struct Queued {
  static constexpr const char* kById = "store_queue_pkey";
  static constexpr const char* kByJob = "store_queue_job";  // job_id, place

  policy::Run run;
  BootId boot{};
  std::int64_t place = 0;  // counts up through a job's waiting manual runs; 0 for other runs
  Owner owner{};
  std::optional<std::string> job_name;
  std::optional<policy::Json> arguments;  // in place of the job's

  static auto columns(auto& row) {
    auto& run = row.run;
    return std::tie(run.id, run.job, run.flow, run.scheduled_at, run.not_before, row.boot,
                    row.place, row.owner, run.attempt, run.retries, run.interruptions, run.cause,
                    row.job_name, row.arguments);
  }
  static constexpr std::uint64_t bulky() { return std::uint64_t{1} << 13; }
};

struct Mark {
  static constexpr const char* kById = "store_mark_pkey";

  RunId run{};
  Instant started_at{};
  std::int32_t attempt = 0;
  bool partial = false;

  static auto columns(auto& row) {
    return std::tie(row.run, row.started_at, row.attempt, row.partial);
  }
};

// How an attempt went, apart from which it was.
struct Outcome {
  policy::Status status = policy::Status::succeeded;
  std::optional<Instant> started_at{};
  Instant finished_at{};
  std::optional<std::int32_t> pid{};
  std::optional<std::string> message{};
  std::optional<std::string> sqlstate{};
  std::optional<policy::Json> result{};
};

struct Attempt {
  static constexpr const char* kById = "store_history_pkey";  // run_id, attempt
  static constexpr const char* kByJob = "store_history_job";  // job_id, run_id

  policy::Run run;
  Owner owner{};
  std::int64_t fires = 1;
  std::optional<std::string> job_name;
  Outcome outcome;
  std::optional<policy::Identifier> database;
  std::optional<std::string> command;  // kept for pg_cron's jobs only

  static auto columns(auto& row) {
    auto& run = row.run;
    auto& outcome = row.outcome;
    return std::tie(run.id, run.job, run.flow, row.owner, row.fires, run.scheduled_at,
                    outcome.started_at, outcome.finished_at, run.attempt, outcome.pid,
                    outcome.status, run.cause, row.job_name, outcome.sqlstate, outcome.message,
                    outcome.result, row.database, row.command);
  }
  static constexpr std::uint64_t bulky() { return std::uint64_t{0b1011} << 14; }
};

enum class RequestKind : std::int32_t {
  jobs_changed,  // `ids` are jobs
  jobs_loaded,   // the same, by a restore or other direct write
  runs_queued,   // `ids` are runs
  cancel,        // the runs of the jobs in `ids`
  terminate,     // the same, with force
  halt,          // every run and flow that is under way
};

struct Request {
  static constexpr const char* kById = "store_request_pkey";

  std::int64_t transaction = 0;
  Instant made_at{};
  BootId boot{};
  RunId up_to{};   // requested runs after this one are not stopped
  RunId spared{};  // nor is the run that asked
  std::int32_t part = 0;
  RequestKind kind = RequestKind::jobs_changed;
  std::vector<std::int64_t> ids;

  static auto columns(auto& row) {
    return std::tie(row.transaction, row.made_at, row.boot, row.up_to, row.spared, row.part,
                    row.kind, row.ids);
  }
};

struct Dependency {
  static constexpr const char* kById = "store_dependency_pkey";  // job_id, parent_id
  static constexpr const char* kByParent = "store_dependency_parent";

  JobId job{};
  JobId parent{};
  policy::Condition condition = policy::Condition::succeeded;

  static auto columns(auto& row) { return std::tie(row.job, row.parent, row.condition); }
};

struct Arrival {
  static constexpr const char* kById = "store_arrival_pkey";  // flow_id, job_id, parent_id

  RunId flow{};
  JobId job{};
  JobId parent{};
  bool holds = false;
  policy::Status status = policy::Status::succeeded;
  std::string parent_name;
  std::optional<policy::Json> result;

  static auto columns(auto& row) {
    return std::tie(row.flow, row.job, row.parent, row.holds, row.status, row.parent_name,
                    row.result);
  }
  static constexpr std::uint64_t bulky() { return std::uint64_t{1} << 6; }
};

struct Calendar {
  static constexpr const char* kById = "store_calendar_pkey";  // name, owner

  std::string name;
  Owner owner{};
  Instant created_at{};
  std::vector<schedule::Day> dates;

  static auto columns(auto& row) {
    return std::tie(row.name, row.owner, row.created_at, row.dates);
  }
};

struct CalendarUse {
  static constexpr const char* kById = "store_calendar_use_pkey";  // job_id, name
  static constexpr const char* kByName = "store_calendar_use_name";

  JobId job{};
  std::string name;

  static auto columns(auto& row) { return std::tie(row.job, row.name); }
};

struct Pause {
  static constexpr const char* kById = "store_pause_pkey";

  bool paused = true;
  Instant since{};

  static auto columns(auto& row) { return std::tie(row.paused, row.since); }
};

struct Upkeep {
  static constexpr const char* kById = "store_upkeep_pkey";

  bool only_row = true;
  Instant clock{};  // no time that the tables were planned from is later
  std::optional<Instant> sweep_at;
  JobId sweep_from{};
  std::string schedule_settings;
  std::string history_settings;

  static auto columns(auto& row) {
    return std::tie(row.only_row, row.clock, row.sweep_at, row.sweep_from, row.schedule_settings,
                    row.history_settings);
  }
  bool operator==(const Upkeep&) const = default;
};

}  // namespace cron::catalog
