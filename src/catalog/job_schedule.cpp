#include "catalog/job_schedule.hpp"

#include "catalog/jobs.hpp"
#include "pg/settings.hpp"
#include "pg/time_zone.hpp"

namespace cron::catalog {
namespace {

// pg_cron reads a plain number as POSIX does: hours west of Greenwich.
std::string configured_zone() {
  const std::string name = pg::settings().timezone;
  return name.find_first_of("+-0123456789") == 0 ? "UTC" + name : name;
}

const schedule::Zone& zone_of(const Job& job) {
  const std::string name = job.options.time_zone ? *job.options.time_zone : configured_zone();
  const schedule::Zone* zone = pg::find_zone(name);
  return zone != nullptr ? *zone : pg::zone_argument(name);
}

schedule::Context context_of(const Job& job, const State& state,
                             const schedule::Environment& environment, JobSchedule::Fields fields) {
  const bool moved = state.anchor && !is_stale(state, job);
  return {.environment = &environment,
          .zone = &zone_of(job),
          .start_date = job.start_given ? job.options.start_date : std::nullopt,
          .default_anchor = moved ? state.anchor : job.options.start_date,
          .refuse_bare_seconds = fields == JobSchedule::Fields::five,
          .days_must_both_match = job.from_pg_cron && pg::settings().match_dom_and_dow};
}

}  // namespace

JobSchedule::JobSchedule(const Job& job, const State& state, Fields fields)
    : job_(job),
      environment_(role_of(job.owner)),
      schedule_(schedule::Schedule::parse(job.options.repeat_interval,
                                          context_of(job, state, environment_, fields))) {}

void JobSchedule::plan(State& state, Instant committed) const {
  if (state.defined_at != job_.defined_at) state.progress.runs = 0;
  state.defined_at = job_.defined_at;
  state.planned_at = job_.planned_at;
  state.anchor.reset();
  state.tally.failures_in_a_row = 0;
  timetable(state).start(job_.planned_at, committed);
  // An @at time before a start_date that was asked for is no fire.
  auto& extra = state.progress.extra_fire;
  if (job_.start_given && extra && extra < job_.options.start_date) extra.reset();
}

void JobSchedule::move_anchor(State& state, Instant now) {
  const auto anchor = state.anchor ? state.anchor : job_.options.start_date;
  if (job_.start_given || !anchor || *anchor <= now) return;
  const auto first = schedule_.next(*anchor);
  if (!first || !schedule_.follows_clock(*first)) return;
  state.anchor = *anchor - std::chrono::ceil<std::chrono::minutes>(*anchor - now);
  schedule_.set_start(std::nullopt, state.anchor);
}

State expected_state(Store& store, const Job& job) {
  State state;
  if (const auto stored = store.states.find(job.id)) state = static_cast<const State&>(*stored);
  if (!job.options.enabled || !has_schedule(job)) {
    state.progress.next_fire = state.progress.extra_fire = std::nullopt;
  } else if (is_stale(state, job)) {
    JobSchedule(job, state).plan(state, job.planned_at);
  }
  return state;
}

}  // namespace cron::catalog
