// The SQL functions that say when a schedule fires. They are not strict, as time_zone and
// start_date may be NULL; a NULL schedule or time gives NULL, or no rows.
#include <limits>

#include "api/schedule_cache.hpp"

namespace cron::api {
namespace {

// Whether one of the first `count` arguments is NULL.
bool lacks_argument(FunctionCallInfo fcinfo, int count) {
  return std::any_of(fcinfo->args, fcinfo->args + count,
                     [](const NullableDatum& argument) { return argument.isnull; });
}

Instant time_argument(FunctionCallInfo fcinfo, int position) {
  return pg::Codec<Instant>::get(fcinfo->args[position].value);
}

// `anchor` applies where start_date is NULL.
const schedule::Schedule& schedule_argument(FunctionCallInfo fcinfo,
                                            std::optional<Instant> anchor) {
  return ScheduleCache::of(fcinfo).load(fcinfo, anchor);
}

}  // namespace

CRON_FUNCTION(cron_next_run) {
  if (lacks_argument(fcinfo, 2)) PG_RETURN_NULL();
  const Instant after = time_argument(fcinfo, 1);
  return pg::result(fcinfo, schedule_argument(fcinfo, after).next(after));
}

CRON_FUNCTION(cron_previous_run) {
  if (lacks_argument(fcinfo, 2)) PG_RETURN_NULL();
  const Instant before = time_argument(fcinfo, 1);
  return pg::result(fcinfo, schedule_argument(fcinfo, std::nullopt).previous(before));
}

CRON_FUNCTION(cron_next_runs) {
  ScheduleCache& cache = ScheduleCache::of(fcinfo);
  if (cache.is_returning_fires()) return cache.next_fire(fcinfo);
  if (lacks_argument(fcinfo, 3)) return end_of_set(fcinfo);
  const std::int32_t count = PG_GETARG_INT32(1);
  if (count < 0) throw pg::Error(ERRCODE_INVALID_PARAMETER_VALUE, "n must not be negative");
  const Instant after = time_argument(fcinfo, 2);
  cache.load(fcinfo, after);
  cache.start_fires(fcinfo, {after, Instant::max(), count});
  return cache.next_fire(fcinfo);
}

CRON_FUNCTION(cron_runs_between) {
  ScheduleCache& cache = ScheduleCache::of(fcinfo);
  if (cache.is_returning_fires()) return cache.next_fire(fcinfo);
  if (lacks_argument(fcinfo, 3)) return end_of_set(fcinfo);
  const Instant since = time_argument(fcinfo, 1);
  const Instant just_before = since == Instant::min() ? since : since - Span(1);
  cache.load(fcinfo, since);
  cache.start_fires(
      fcinfo, {just_before, time_argument(fcinfo, 2), std::numeric_limits<std::int64_t>::max()});
  return cache.next_fire(fcinfo);
}

CRON_FUNCTION(cron_matches) {
  if (lacks_argument(fcinfo, 2)) PG_RETURN_NULL();
  const Instant at = time_argument(fcinfo, 1);
  const Instant last_run = pg::argument<Instant>(fcinfo, 2).value_or(Instant::min());
  const bool fires = schedule_argument(fcinfo, std::nullopt).matches(at);
  return pg::result(fcinfo, fires && last_run <= at - std::chrono::minutes(1));
}

CRON_FUNCTION(cron_is_overdue) {
  if (lacks_argument(fcinfo, 3)) PG_RETURN_NULL();
  const Instant last_run = time_argument(fcinfo, 1);
  const std::optional<Instant> fire = schedule_argument(fcinfo, last_run).next(last_run);
  return pg::result(fcinfo, fire && *fire <= time_argument(fcinfo, 2));
}

CRON_FUNCTION(cron_describe) {
  return pg::result(fcinfo, ScheduleCache::of(fcinfo).load_text(fcinfo).describe());
}

}  // namespace cron::api
