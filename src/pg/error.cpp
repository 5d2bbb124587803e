#include "pg/error.hpp"

#include "schedule/error.hpp"

extern "C" {
#include <utils/memutils.h>
}

namespace cron::pg {
namespace {

// Outlives the longjmp that raises it, which no local variable could.
std::optional<Error> kept;

std::string or_empty(const char* text) {
  return text != nullptr ? text : "";
}

// The copy has its own memory context, as the current one may go with the transaction.
std::shared_ptr<ErrorData> take_pending_error() {
  MemoryContext home = AllocSetContextCreate(TopMemoryContext, "cron error", ALLOCSET_SMALL_SIZES);
  MemoryContext previous = MemoryContextSwitchTo(home);
  ErrorData* data = CopyErrorData();
  MemoryContextSwitchTo(previous);
  FlushErrorState();
  return {data, [home](ErrorData*) { MemoryContextDelete(home); }};
}

int add_detail_and_hint(std::string_view detail, std::string_view hint) {
  if (!detail.empty()) errdetail_internal("%.*s", static_cast<int>(detail.size()), detail.data());
  if (!hint.empty()) errhint("%.*s", static_cast<int>(hint.size()), hint.data());
  return 0;
}

}  // namespace

Error::Error(int sqlstate, std::string message, std::string detail, std::string hint,
             std::string context)
    : sqlstate_(sqlstate),
      message_(std::move(message)),
      detail_(std::move(detail)),
      hint_(std::move(hint)),
      context_(std::move(context)) {}

Error::Error(const ErrorData& data)
    : Error(data.sqlerrcode, or_empty(data.message), or_empty(data.detail), or_empty(data.hint),
            or_empty(data.context)) {}

Error::Error(std::shared_ptr<ErrorData> original) : Error(*original) {
  original_ = std::move(original);
}

Error Error::current() {
  try {
    throw;
  } catch (const Error& error) {
    return error;
  } catch (const schedule::Error& error) {
    const bool too_long = error.kind == schedule::ErrorKind::too_long;
    return {too_long ? ERRCODE_PROGRAM_LIMIT_EXCEEDED : ERRCODE_INVALID_PARAMETER_VALUE,
            error.message(), error.detail(), error.hint()};
  } catch (const std::bad_alloc&) {
    return {ERRCODE_OUT_OF_MEMORY, "out of memory"};
  } catch (const std::exception& error) {
    return {ERRCODE_INTERNAL_ERROR, error.what()};
  } catch (...) {
    return {ERRCODE_INTERNAL_ERROR, "unknown C++ exception"};
  }
}

std::string Error::full_text() const {
  std::string text = message_;
  if (!detail_.empty()) text += "\nDETAIL:  " + detail_;
  if (!hint_.empty()) text += "\nHINT:  " + hint_;
  if (!context_.empty()) text += "\nCONTEXT:  " + context_;
  return text;
}

void Error::log() const {
  MemoryContext context = CurrentMemoryContext;
  PG_TRY();
  { raise(); }
  PG_CATCH();
  {
    MemoryContextSwitchTo(context);
    EmitErrorReport();
    FlushErrorState();
  }
  PG_END_TRY();
}

void Error::raise() const {
  if (original_) ReThrowError(original_.get());
  ereport(ERROR, errcode(sqlstate_), errmsg_internal("%s", message_.c_str()),
          add_detail_and_hint(detail_, hint_));
  pg_unreachable();
}

std::string quoted(std::string_view name) {
  return '"' + std::string(name) + '"';
}

void report(int level, const std::string& message, const std::string& hint) {
  call([&] {
    ereport(level, errmsg_internal("%s", message.c_str()), add_detail_and_hint({}, hint));
  });
}

void check_for_interrupts() {
  if (INTERRUPTS_PENDING_CONDITION()) call(ProcessInterrupts);
}

void detail::run_guarded(void (*body)(void*), void* argument) {
  MemoryContext context = CurrentMemoryContext;
  volatile bool failed = false;
  PG_TRY();
  { body(argument); }
  PG_CATCH();
  { failed = true; }
  PG_END_TRY();
  if (!failed) return;
  MemoryContextSwitchTo(context);
  throw Error(take_pending_error());
}

void detail::keep_current_exception() noexcept {
  kept = Error::current();
}

void detail::raise_kept_exception() {
  kept->raise();
}

}  // namespace cron::pg
