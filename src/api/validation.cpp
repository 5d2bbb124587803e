#include "api/validation.hpp"

#include "api/caller.hpp"
#include "catalog/job_schedule.hpp"
#include "catalog/jobs.hpp"
#include "pg/foreign_server.hpp"
#include "pg/script.hpp"

extern "C" {
#include <mb/pg_wchar.h>
}

namespace cron::api {
namespace {

using policy::Options;

constexpr std::chrono::years kLongestSpan{100};

pg::Error invalid(std::string message, std::string detail = {}, std::string hint = {}) {
  return {ERRCODE_INVALID_PARAMETER_VALUE, std::move(message), std::move(detail), std::move(hint)};
}

enum class Zero { allowed, refused };

template <class T>
void check_sign(std::optional<T> value, Zero zero, const std::string& what) {
  if (value && (*value < T{} || (*value == T{} && zero == Zero::refused))) {
    throw invalid(what +
                  (zero == Zero::allowed ? " must not be negative" : " must be greater than zero"));
  }
}

void check_span(std::optional<Span> span, Zero zero, const std::string& what) {
  check_sign(span, zero, what);
  if (span && *span > kLongestSpan) throw invalid(what + " must not be over 100 years");
}

void check_values(const Options& options) {
  check_size(options.job_action.size(), kMaxActionBytes, "job_action");
  check_size(options.comments.size(), kMaxArgumentBytes, "comments");
  if (options.arguments)
    check_size(options.arguments->stored.size(), kMaxArgumentBytes, "arguments");
  check_span(options.missed_tolerance, Zero::refused, "missed_tolerance");
  check_span(options.timeout, Zero::refused, "timeout");
  check_span(options.retry_delay, Zero::allowed, "retry_delay");
  check_span(options.jitter, Zero::allowed, "jitter");
  check_sign(std::optional(options.max_retries), Zero::allowed, "max_retries");
  check_sign(options.max_failures, Zero::refused, "max_failures");
  check_sign(options.max_runs, Zero::refused, "max_runs");
  if (options.concurrency_group) check_name(*options.concurrency_group, "concurrency_group");
  if (options.notify_channel &&
      (options.notify_channel->empty() || options.notify_channel->size() >= NAMEDATALEN)) {
    throw invalid("notify_channel must have 1 to " + std::to_string(NAMEDATALEN - 1) + " bytes");
  }
}

void check_dates(const Options& options, const Options* old) {
  for (const auto& date : {options.start_date, options.last_run}) {
    if (date == Instant::min() || date == Instant::max()) {
      throw invalid("start_date and last_run must be finite");
    }
  }
  if (options.end_date && options.end_date < options.start_date) {
    throw invalid("end_date must not be before start_date",
                  "A start_date that is not given is now.");
  }
  const bool is_new = old == nullptr || old->last_run != options.last_run;
  if (is_new && options.last_run > pg::clock_now())
    throw invalid("last_run must not be in the future");
}

// A client would take an error's position as one in the statement that it sent.
void point_into_action(void* action) {
  if (const int position = geterrposition(); position > 0) {
    errposition(0);
    internalerrposition(position);
    internalerrquery(static_cast<const char*>(action));
  }
}

void check_action(const Options& options) {
  const pg::ErrorContextScope scope(point_into_action, options.job_action.c_str());
  const auto stretches = pg::parse_script(options.job_action, options.autocommit);
  if (stretches.empty()) throw invalid("job_action holds no SQL statement");
  if (stretches.size() > 1 && !options.autocommit) {
    pg::report(NOTICE,
               "the action will run as " + std::to_string(stretches.size()) +
                   " separate parts, as it has a statement that cannot run in a transaction block",
               "Each part commits by itself, and the first error stops the rest.");
  }
}

void check_server(const Job& job, const Job* old) {
  const auto& server = job.options.server;
  // A row of pg_cron's for another node is loaded, inactive, with a server that may not exist.
  const bool is_as_before = old != nullptr && old->options.server == server &&
                            old->owner == job.owner && old->database == job.database &&
                            old->options.enabled >= job.options.enabled;
  if (!server || is_as_before) return;
  if (job.database) {
    throw invalid("a job cannot have both a server and a database", {},
                  "Name the database in the foreign server's dbname option.");
  }
  pg::remote_login(server->text, catalog::role_of(job.owner));
}

void check_can_fire(catalog::Store& store, const Job& job, const catalog::JobSchedule& schedule,
                    bool is_new) {
  catalog::State state;
  if (const auto stored = is_new ? std::nullopt : store.states.find(job.id)) {
    state = static_cast<const catalog::State&>(*stored);
  }
  schedule.plan(state, job.planned_at);
  if (!schedule.timetable(state).is_spent(job.planned_at)) return;
  const bool used_up = job.options.max_runs && state.progress.runs >= *job.options.max_runs;
  throw invalid("cannot enable " + catalog::job_label(job) + ", as it would never fire",
                used_up ? "It has had its max_runs."
                        : "Its schedule names no time that is still to come and within its dates.");
}

std::vector<std::string> check_schedule(catalog::Store& store, const Job& job, const Job* old) {
  if (!catalog::has_schedule(job)) {
    if (!job.options.enabled) return {};
    throw invalid(
        "cannot enable " + catalog::job_label(job) + ", as it has no schedule", {},
        "Give it a repeat_interval, or leave it disabled and start it with cron.run_job.");
  }
  const catalog::JobSchedule schedule(job, {});
  const bool is_new_text =
      old == nullptr || old->options.repeat_interval != job.options.repeat_interval;
  if (const auto notice = is_new_text ? schedule->notice() : std::nullopt)
    pg::report(NOTICE, *notice);
  // pg_cron accepts a schedule that never fires.
  if (job.options.enabled && !job.from_pg_cron)
    check_can_fire(store, job, schedule, old == nullptr);
  return schedule->calendars();
}

}  // namespace

void check_name(const std::string& name, const std::string& what) {
  if (pg::trimmed(name).empty()) throw invalid(what + " must not be empty");
  if (pg::call(pg_mbstrlen, name.c_str()) > kMaxNameCharacters) {
    throw invalid(what + " is too long",
                  "It may have " + std::to_string(kMaxNameCharacters) + " characters.");
  }
}

void check_size(std::size_t bytes, std::size_t most, const std::string& what) {
  if (bytes <= most) return;
  throw pg::Error(
      ERRCODE_PROGRAM_LIMIT_EXCEEDED, what + " is too long",
      "It has " + std::to_string(bytes) + " bytes, and may have " + std::to_string(most) + ".");
}

std::optional<std::vector<std::string>> validate(catalog::Store& store, const Job& job,
                                                 const Job* old) {
  const Options& options = job.options;
  check_values(options);
  check_dates(options, old != nullptr ? &old->options : nullptr);
  const bool is_new_action = old == nullptr || old->options.job_action != options.job_action ||
                             old->options.autocommit != options.autocommit;
  // pg_cron does not parse commands in advance.
  if (is_new_action && !job.from_pg_cron) check_action(options);
  check_server(job, old);

  const bool is_enabling = options.enabled && (old == nullptr || !old->options.enabled);
  const bool has_moved = old == nullptr || old->owner != job.owner || old->database != job.database;
  if (is_enabling || has_moved || old->defined_at != job.defined_at) {
    if (auto obstacle = catalog::obstacle_to_running(job.owner, catalog::database_of(job))) {
      throw std::move(*obstacle);
    }
  }
  // A job whose schedule has become unreadable can still be disabled.
  const bool only_disables =
      old != nullptr && !options.enabled && old->options.repeat_interval == options.repeat_interval;
  if (only_disables || (!has_moved && old->planned_at == job.planned_at)) return std::nullopt;
  auto calendars = check_schedule(store, job, old);
  if (is_enabling) require_scheduler();
  return calendars;
}

}  // namespace cron::api
