// The boundary between PostgreSQL's errors, which are longjmps, and C++ exceptions. A longjmp must
// never cross a frame that has a destructor to run, and an exception must never cross into C.
//
//   C++ calls C:  pg::call(get_rel_name, oid)  or  pg::call([&] { ...several C calls... })
//   C calls C++:  pg::entry([&] { ... })       or  CRON_FUNCTION(name) { ... }
//
// Code that catches an Error which came from PostgreSQL must roll back the transaction or a
// subtransaction before it does anything else in the database.
#pragma once

#include <exception>
#include <type_traits>

#include "pg/postgres.hpp"

namespace cron::pg {

class Error : public std::exception {
 public:
  Error(int sqlstate, std::string message, std::string detail = {}, std::string hint = {},
        std::string context = {});

  // Copies the texts only.
  explicit Error(const ErrorData& data);

  // Keeps every field, to raise again unchanged.
  explicit Error(std::shared_ptr<ErrorData> original);

  // Translates the exception that is being handled, of whatever type.
  static Error current();

  const char* what() const noexcept override { return message_.c_str(); }
  int sqlstate() const { return sqlstate_; }
  const std::string& message() const { return message_; }

  // The message, then any detail, hint and context on labelled lines, as psql shows them.
  std::string full_text() const;

  // Writes it to the server log as the ERROR that it is.
  void log() const;

  // Hands it to PostgreSQL. Only for frames without destructors, outside any catch handler.
  [[noreturn]] void raise() const;

 private:
  int sqlstate_;
  std::string message_;
  std::string detail_;
  std::string hint_;
  std::string context_;
  std::shared_ptr<ErrorData> original_;
};

// A name in double quotes, for a message.
std::string quoted(std::string_view name);

// Sends a message below ERROR, such as a NOTICE.
void report(int level, const std::string& message, const std::string& hint = {});

// Throws if the process was asked to cancel its query; exits if it was asked to.
void check_for_interrupts();

namespace detail {
void run_guarded(void (*body)(void*), void* argument);
void keep_current_exception() noexcept;
[[noreturn]] void raise_kept_exception();
}  // namespace detail

// Calls C, and throws Error if it raises one. A lambda given here must not throw, nor have a
// variable or temporary with a destructor.
template <class Function, class... Arguments>
auto call(Function&& function, Arguments... arguments) {
  using Value = decltype(function(arguments...));
  if constexpr (std::is_void_v<Value>) {
    auto body = [&] { function(arguments...); };
    detail::run_guarded([](void* self) { (*static_cast<decltype(body)*>(self))(); }, &body);
  } else {
    static_assert(std::is_trivially_destructible_v<Value>);
    Value value{};
    call([&] { value = function(arguments...); });
    return value;
  }
}

// Runs C++ on behalf of C, and raises what it throws as a PostgreSQL error. The caller's frame
// must have no destructor to run.
template <class Body>
auto entry(Body&& body) {
  try {
    return body();
  } catch (...) {
    detail::keep_current_exception();
  }
  detail::raise_kept_exception();
}

}  // namespace cron::pg

// Defines a SQL-callable function. The body that follows sees `fcinfo` and returns a Datum.
#define CRON_FUNCTION(name)                                      \
  static Datum name##_body(FunctionCallInfo fcinfo);             \
  CRON_EXPORT Datum name(FunctionCallInfo fcinfo) {              \
    return cron::pg::entry([=] { return name##_body(fcinfo); }); \
  }                                                              \
  extern "C" {                                                   \
  PG_FUNCTION_INFO_V1(name);                                     \
  }                                                              \
  static Datum name##_body([[maybe_unused]] FunctionCallInfo fcinfo)
