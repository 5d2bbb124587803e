#include "api/watch/health.hpp"

#include "api/watch/conditions.hpp"
#include "api/watch/job_reader.hpp"
#include "catalog/jobs.hpp"
#include "pg/function.hpp"

namespace cron::api {
namespace {

using catalog::Store;

// Shorter waits are part of any busy moment.
constexpr std::chrono::seconds kPatience{5};

Check check(std::string name, std::optional<Trouble> trouble, std::string otherwise) {
  if (!trouble) return {std::move(name), true, std::move(otherwise), std::nullopt};
  return {std::move(name), false, std::move(trouble->detail), std::move(trouble->hint)};
}

std::string seconds_text(Span span) {
  return counted(std::chrono::duration_cast<std::chrono::seconds>(span).count(), "second");
}

std::optional<Trouble> version_trouble() {
  const auto error = pg::try_in_subtransaction([] { catalog::Installation::require(); });
  if (!error) return std::nullopt;
  return Trouble{error->message(),
                 "Run ALTER EXTENSION pg_cron_cpp UPDATE, or install the matching library."};
}

// A scheduler leaves when it has nothing to do, so it is judged by what it has left undone.
std::optional<Trouble> scheduler_trouble(Store& store, const Conditions& conditions) {
  if (conditions.scheduler) return conditions.scheduler;
  std::optional<Instant> oldest;
  if (const auto request = store.requests.first({catalog::Request::kById})) {
    oldest = request->made_at;
  }
  const auto due = store.states.column<Instant>({catalog::State::kByDue}, 1, 1);
  if (!due.empty() && !conditions.pause) oldest = policy::earliest(oldest, {due.front()});
  const Instant now = pg::clock_now();
  if (!oldest || *oldest > now - kPatience) return std::nullopt;
  return Trouble{"the scheduler is " + seconds_text(now - *oldest) + " behind",
                 "See the check of worker slots, and the server log."};
}

std::optional<Trouble> slot_trouble(const Conditions& conditions) {
  const worker::WorkerStatus& workers = conditions.workers;
  if (!workers.launcher_alive) return std::nullopt;
  Trouble slots = conditions.slots();
  if (conditions.has_no_slot()) return slots;
  if (workers.longest_wait.value_or(Span::zero()) < kPatience) return std::nullopt;
  slots.detail = "runs have been waiting for a worker slot for " +
                 seconds_text(*workers.longest_wait) + ": " + slots.detail;
  return slots;
}

Check check_backlog(JobReader& reader, const Conditions& conditions) {
  std::set<RunId> begun;
  for (const auto& live : worker::live_runs(reader.caller.installation.extension())) {
    begun.insert(live.run.id);
  }
  const Instant now = pg::clock_now();
  Instant oldest = now;
  std::int64_t waiting = 0;
  Store store(reader.caller.installation, pg::Access::read);
  store.queue.scan({catalog::Queued::kById}, [&](const catalog::Queued& row) {
    const bool is_held =
        ready_at(row.run) > now || (conditions.pause && policy::is_pausable(row.run));
    if (is_held || begun.contains(row.run.id) || !reader.facts_of(row.owner).may_watch) return;
    ++waiting;
    oldest = std::min(oldest, ready_at(row.run));
  });
  const std::string detail = counted(waiting, "run") + " waiting";
  if (now - oldest < kPatience || conditions.is_standby) return check("backlog", {}, detail);
  return check("backlog",
               Trouble{detail + ", the oldest for " + seconds_text(now - oldest),
                       "The problem column of cron.job_status says what for."},
               {});
}

// Jobs that fail one check.
struct Finding {
  std::int64_t jobs = 0;
  std::string first;  // which it is, and why

  Check as_check(std::string name, const std::string& hint) const {
    if (jobs == 0) return check(std::move(name), {}, "none");
    const std::string others = jobs > 1 ? " (and " + counted(jobs - 1, "more job") + ")" : "";
    return check(std::move(name), Trouble{first + others, hint}, {});
  }
};

// Goes through the caller's jobs by single columns, as a row may be unreadable as a whole.
class Census {
 public:
  Census(JobReader& reader, Store& store) {
    store.jobs.untyped().scan({Job::kById}, [&](pg::Tuple row) {
      const pg::Scratch scratch(store.jobs.untyped().scratch());
      const OwnerFacts& owner = reader.facts_of(column_of(row, shape_, shape_.owner));
      if (owner.may_watch) examine(row, owner);
      return true;
    });
  }

  Finding orphaned;
  Finding barred;
  Finding disabled;
  Finding replicated;

 private:
  void examine(pg::Tuple row, const OwnerFacts& owner) {
    const auto note = [&](Finding& finding, std::string_view why) {
      if (finding.jobs++ > 0) return;
      finding.first = catalog::job_label(column_of(row, shape_, shape_.id),
                                         column_of(row, shape_, shape_.name));
      finding.first.append(": ").append(why);
    };
    const auto problem = column_of(row, shape_, shape_.problem);
    if (!owner.name) return note(orphaned, "its role does not exist");
    if (problem && !column_of(row, shape_, shape_.options.enabled)) {
      return note(column_of(row, shape_, shape_.replicated) ? replicated : disabled, *problem);
    }
    shape_.owner = column_of(row, shape_, shape_.owner);
    shape_.database = column_of(row, shape_, shape_.database);
    if (const auto& obstacle = obstacles_.of(shape_)) note(barred, *obstacle);
  }

  Job shape_;
  Obstacles obstacles_;
};

void check_jobs(JobReader& reader, Store& store, std::vector<Check>& checks) {
  const Census census(reader, store);
  checks.push_back(census.orphaned.as_check(
      "orphaned jobs",
      "They have no user_name in cron.job_status. A superuser can remove each with "
      "cron.unschedule(job_id)."));
  checks.push_back(census.barred.as_check(
      "barred jobs", "A job runs as its owner, which needs LOGIN, and CONNECT on the database."));
  checks.push_back(census.disabled.as_check(
      "disabled jobs",
      "See the problem column of cron.job_status. Mend each job and enable it, or drop it."));
  checks.push_back(census.replicated.as_check(
      "replicated jobs", "Once the publisher no longer runs them, use cron.enable_job here."));
}

}  // namespace

std::vector<Check> check_health() {
  const auto version = version_trouble();
  std::vector<Check> checks{
      check("library preloaded", library_trouble(), "pg_cron_cpp is in shared_preload_libraries"),
      check(kVersionCheck, version, CRON_VERSION),
      check("standby", standby_trouble(), "this server is a primary")};
  if (version) {
    checks.push_back(check("scheduler alive", version, {}));
    return checks;
  }
  JobReader reader;
  const Conditions conditions(reader.caller);
  const worker::WorkerStatus& workers = conditions.workers;
  Store store(reader.caller.installation, pg::Access::read);
  checks.push_back(check("scheduler alive", scheduler_trouble(store, conditions),
                         workers.scheduler_alive ? "running" : "it starts when there is work"));
  checks.push_back(check("worker slots", slot_trouble(conditions),
                         workers.launcher_alive ? conditions.slots().detail : "none in use"));
  checks.push_back(check_backlog(reader, conditions));
  checks.push_back(check("paused", conditions.pause, "not paused"));
  check_jobs(reader, store, checks);
  return checks;
}

CRON_FUNCTION(cron_health) {
  const std::vector<Check> checks = check_health();
  pg::Rows rows(fcinfo);
  for (const Check& each : checks) rows.add(each.name, each.ok, each.detail, each.hint);
  return 0;
}

}  // namespace cron::api
