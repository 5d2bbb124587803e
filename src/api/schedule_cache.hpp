// The schedule that a call in a query last parsed, so that a constant one is parsed once.
#pragma once

#include "catalog/schedule_environment.hpp"
#include "pg/function.hpp"
#include "schedule/schedule.hpp"

namespace cron::api {

// The fires that a set-returning call has yet to return.
struct FireCursor {
  Instant after;
  Instant before;
  std::int64_t remaining;
};

class ScheduleCache {
 public:
  // The cache of this place in the query, which lives as long as the query's plan state.
  static ScheduleCache& of(FunctionCallInfo fcinfo);

  // Argument 0 is the text, which must not be NULL; the last two are time_zone and start_date.
  const schedule::Schedule& load(FunctionCallInfo fcinfo, std::optional<Instant> default_anchor);

  // For a function whose only argument is the text.
  const schedule::Schedule& load_text(FunctionCallInfo fcinfo);

  bool is_returning_fires() const { return cursor_.has_value(); }

  // A set is returned a fire at a time, so that a LIMIT can end an endless one.
  void start_fires(FunctionCallInfo fcinfo, FireCursor cursor);
  Datum next_fire(FunctionCallInfo fcinfo);

 private:
  // What decides which calendars a reader finds. PL/pgSQL keeps a call's state for the whole
  // transaction, in which all of this can change.
  using View = std::tuple<Oid, SubTransactionId, CommandId, TransactionId, std::uint32_t>;

  static View current_view();
  static void drop_cursor(Datum cache);
  const schedule::Zone& zone_named(NullableDatum name);
  void parse_unless_cached(std::string_view text, const schedule::Zone& zone);

  catalog::ScheduleEnvironment environment_;
  std::optional<schedule::Schedule> schedule_;
  std::string text_;
  const schedule::Zone* zone_ = nullptr;
  std::optional<View> calendar_view_;  // set if the schedule uses a calendar

  std::string zone_name_;
  const schedule::Zone* named_zone_ = nullptr;

  std::optional<FireCursor> cursor_;
};

// Ends a set-returning call that has no rows.
Datum end_of_set(FunctionCallInfo fcinfo);

}  // namespace cron::api
