#include "api/schedule_cache.hpp"

#include "pg/time_zone.hpp"

extern "C" {
#include <access/xact.h>
#include <executor/executor.h>
#include <utils/snapmgr.h>
}

namespace cron::api {
namespace {

// Valid until the calling row is done with.
std::string_view text_of(Datum datum) {
  auto* value = reinterpret_cast<varlena*>(DatumGetPointer(datum));
  if (VARATT_IS_EXTERNAL(value) || VARATT_IS_COMPRESSED(value))
    value = pg::call(pg_detoast_datum_packed, value);
  return {VARDATA_ANY(value), VARSIZE_ANY_EXHDR(value)};
}

ReturnSetInfo& set_info(FunctionCallInfo fcinfo) {
  if (fcinfo->resultinfo == nullptr || !IsA(fcinfo->resultinfo, ReturnSetInfo)) {
    throw pg::Error(ERRCODE_FEATURE_NOT_SUPPORTED,
                    "set-valued function called in context that cannot accept a set");
  }
  return *reinterpret_cast<ReturnSetInfo*>(fcinfo->resultinfo);
}

}  // namespace

ScheduleCache& ScheduleCache::of(FunctionCallInfo fcinfo) {
  FmgrInfo& call = *fcinfo->flinfo;
  if (call.fn_extra == nullptr) {
    auto* const callback = static_cast<MemoryContextCallback*>(
        pg::call(MemoryContextAlloc, call.fn_mcxt, sizeof(MemoryContextCallback)));
    callback->func = [](void* cache) { delete static_cast<ScheduleCache*>(cache); };
    callback->arg = call.fn_extra = new ScheduleCache;
    MemoryContextRegisterResetCallback(call.fn_mcxt, callback);
  }
  return *static_cast<ScheduleCache*>(call.fn_extra);
}

const schedule::Schedule& ScheduleCache::load(FunctionCallInfo fcinfo,
                                              std::optional<Instant> default_anchor) {
  parse_unless_cached(text_of(fcinfo->args[0].value), zone_named(fcinfo->args[fcinfo->nargs - 2]));
  schedule_->set_start(pg::argument<Instant>(fcinfo, fcinfo->nargs - 1), default_anchor);
  return *schedule_;
}

const schedule::Schedule& ScheduleCache::load_text(FunctionCallInfo fcinfo) {
  parse_unless_cached(text_of(fcinfo->args[0].value), pg::session_zone());
  return *schedule_;
}

const schedule::Zone& ScheduleCache::zone_named(NullableDatum name) {
  if (name.isnull) return pg::session_zone();
  const std::string_view text = text_of(name.value);
  if (named_zone_ == nullptr || text != zone_name_) {
    named_zone_ = nullptr;
    zone_name_ = text;
    named_zone_ = &pg::zone_argument(text);
  }
  return *named_zone_;
}

// While a snapshot's xmax stays the same, its set of open transactions can only shrink.
ScheduleCache::View ScheduleCache::current_view() {
  const SnapshotData none{};
  const SnapshotData& snapshot = ActiveSnapshotSet() ? *GetActiveSnapshot() : none;
  return {GetUserId(), GetCurrentSubTransactionId(), snapshot.curcid, snapshot.xmax,
          snapshot.xcnt + static_cast<std::uint32_t>(snapshot.subxcnt)};
}

void ScheduleCache::parse_unless_cached(std::string_view text, const schedule::Zone& zone) {
  const bool has_stale_calendar = calendar_view_ && *calendar_view_ != current_view();
  if (schedule_ && &zone == zone_ && text == text_ && !has_stale_calendar) return;
  schedule_.reset();
  environment_ = {};  // for the role that is current now
  schedule::Schedule parsed = schedule::Schedule::parse(
      text, {.environment = &environment_, .zone = &zone, .allow_blank = true});
  text_ = text;
  zone_ = &zone;
  calendar_view_ = parsed.calendars().empty() ? std::nullopt : std::optional(current_view());
  schedule_ = std::move(parsed);
}

void ScheduleCache::drop_cursor(Datum cache) {
  reinterpret_cast<ScheduleCache*>(DatumGetPointer(cache))->cursor_.reset();
}

// The executor calls back when it abandons the set, as it does before it scans again.
void ScheduleCache::start_fires(FunctionCallInfo fcinfo, FireCursor cursor) {
  pg::call(RegisterExprContextCallback, set_info(fcinfo).econtext, drop_cursor,
           PointerGetDatum(this));
  cursor_ = cursor;
}

Datum ScheduleCache::next_fire(FunctionCallInfo fcinfo) {
  ReturnSetInfo& set = set_info(fcinfo);
  const std::optional<Instant> fire =
      cursor_->remaining > 0 ? schedule_->next(cursor_->after) : std::nullopt;
  if (!fire || *fire >= cursor_->before) {
    UnregisterExprContextCallback(set.econtext, drop_cursor, PointerGetDatum(this));
    cursor_.reset();
    return end_of_set(fcinfo);
  }
  cursor_->after = *fire;
  --cursor_->remaining;
  set.isDone = ExprMultipleResult;
  return pg::result(fcinfo, *fire);
}

Datum end_of_set(FunctionCallInfo fcinfo) {
  set_info(fcinfo).isDone = ExprEndResult;
  PG_RETURN_NULL();
}

}  // namespace cron::api
