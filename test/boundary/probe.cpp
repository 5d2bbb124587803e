// SQL functions that send errors and exceptions through src/pg/error.hpp.

#include <csignal>
#include <stdexcept>

#include "pg/error.hpp"
#include "schedule/error.hpp"

extern "C" {
#include <access/xact.h>
#include <executor/spi.h>
#include <utils/builtins.h>
#include <utils/resowner.h>

PG_MODULE_MAGIC;
}

namespace cron::test {
namespace {

std::string trail;

// Leaves its name on the trail when it is destroyed.
struct Witness {
  char name;
  ~Witness() { trail += name; }
};

// Meets an error of its own while another is on its way out.
struct Stumbler {
  ~Stumbler() {
    try {
      pg::call([] { elog(ERROR, "stumbled"); });
    } catch (const pg::Error& error) {
      trail += '(' + error.message() + ')';
    }
  }
};

const char* first_argument(FunctionCallInfo fcinfo) {
  return pg::call([&] { return text_to_cstring(PG_GETARG_TEXT_PP(0)); });
}

Datum text_result(const std::string& text) {
  return PointerGetDatum(pg::call(cstring_to_text, text.c_str()));
}

void execute(const char* sql) {
  SPI_connect();
  SPI_execute(sql, false, 0);
  SPI_finish();
}

void execute_watched(const char* sql) {
  const Witness inner{'i'};
  pg::call(execute, sql);
}

// Returns the error once the subtransaction that it came from, and all its memory, are gone.
pg::Error error_of(const char* sql) {
  MemoryContext context = CurrentMemoryContext;
  ResourceOwner owner = CurrentResourceOwner;
  pg::call(BeginInternalSubTransaction, nullptr);
  try {
    execute_watched(sql);
  } catch (const pg::Error& error) {
    pg::call(RollbackAndReleaseCurrentSubTransaction);
    MemoryContextSwitchTo(context);
    CurrentResourceOwner = owner;
    return error;
  }
  throw std::logic_error("the statement did not fail");
}

}  // namespace

// With no boundary, for comparison.
CRON_EXPORT Datum run_in_c(FunctionCallInfo fcinfo) {
  execute(text_to_cstring(PG_GETARG_TEXT_PP(0)));
  PG_RETURN_NULL();
}
extern "C" {
PG_FUNCTION_INFO_V1(run_in_c);
}

CRON_FUNCTION(run) {
  const Witness outer{'o'};
  execute_watched(first_argument(fcinfo));
  return text_result("done");
}

CRON_FUNCTION(run_and_stumble) {
  const Stumbler stumbler;
  return run_body(fcinfo);
}

CRON_FUNCTION(run_and_raise_later) {
  throw error_of(first_argument(fcinfo));
}

CRON_FUNCTION(run_and_log) {
  const pg::Error error = error_of(first_argument(fcinfo));
  error.log();
  return text_result(error.full_text());
}

CRON_FUNCTION(throw_a) {
  const Witness witness{'t'};
  const std::string_view kind = first_argument(fcinfo);
  if (kind == "error") throw pg::Error(ERRCODE_DUPLICATE_OBJECT, "100%s", "a %n", "b %m");
  if (kind == "bad schedule") throw schedule::Error(schedule::ErrorKind::invalid, "bad", "a", "b");
  if (kind == "long schedule") throw schedule::Error(schedule::ErrorKind::too_long, "long");
  if (kind == "bad_alloc") throw std::bad_alloc();
  if (kind == "exception") throw std::out_of_range("too far");
  throw 42;
}

CRON_FUNCTION(cancel_itself) {
  const Witness witness{'c'};
  raise(SIGINT);
  for (;;) pg::check_for_interrupts();
}

// A longjmp out of a handler would leave the C++ runtime with an exception in hand for good.
CRON_FUNCTION(take_trail) {
  if (std::uncaught_exceptions() > 0 || std::current_exception()) trail += " and an exception";
  return text_result(std::exchange(trail, {}));
}

}  // namespace cron::test
