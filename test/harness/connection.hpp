#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <ostream>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <vector>

#include "harness/wait.hpp"

struct pg_conn;

namespace cron::test {

// An error, warning or notice. All fields are empty when there was none.
struct Diagnostic {
  std::string severity;
  std::string sqlstate;
  std::string message;
  std::string detail;
  std::string hint;
  std::string context;
};

std::ostream& operator<<(std::ostream& stream, const Diagnostic& diagnostic);

struct SqlError : std::runtime_error {
  SqlError(const Diagnostic& cause, const std::string& sql);
  Diagnostic diagnostic;
};

struct Notification {
  std::string channel;
  std::string payload;
};

// The value of $1, $2 and so on: text, a number, a boolean, or std::nullopt for NULL.
struct Parameter {
  // NOLINTBEGIN(google-explicit-constructor)
  Parameter(std::nullopt_t /*null*/) {}
  Parameter(const char* value) : text(value) {}
  Parameter(const std::string& value) : text(value) {}
  template <typename Number, typename = std::enable_if_t<std::is_arithmetic_v<Number>>>
  Parameter(Number value) : text(std::to_string(value)) {}
  // NOLINTEND(google-explicit-constructor)

  std::optional<std::string> text;
};

using Parameters = std::vector<Parameter>;
using Row = std::vector<std::string>;  // NULL reads as "NULL"
using Rows = std::vector<Row>;

// A session. Without parameters, the SQL may hold several statements, and the last gives the
// result. A failure throws SqlError; a lost or refused connection has SQLSTATE 08006 or the
// server's own.
class Connection {
 public:
  explicit Connection(const std::string& conninfo);

  void exec(const std::string& sql, const Parameters& parameters = {});
  Rows rows(const std::string& sql, const Parameters& parameters = {});
  // The result as "psql -At" shows it: "a|b\nc|d", and "" for no rows.
  std::string value(const std::string& sql, const Parameters& parameters = {});
  std::int64_t number(const std::string& sql, const Parameters& parameters = {});
  // Returns the error instead of throwing it.
  Diagnostic error(const std::string& sql, const Parameters& parameters = {});

  // send() returns at once; receive() or receive_error() waits for what it sent.
  void send(const std::string& sql, const Parameters& parameters = {});
  bool busy();
  Rows receive();
  Diagnostic receive_error();

  // The notices and warnings since the last call.
  std::vector<Diagnostic> take_notices();
  std::optional<Notification> next_notification(Timeout timeout = kPatience);

  std::string literal(const std::string& text);
  std::string identifier(const std::string& text);
  int pid() const;
  int server_major() const;
  void reconnect();  // as after a restart
  pg_conn* handle() { return handle_.get(); }

 private:
  // On the heap, where libpq's callback finds it after a move.
  std::unique_ptr<std::vector<Diagnostic>> notices_;
  std::unique_ptr<pg_conn, void (*)(pg_conn*)> handle_;
  std::string sent_;
};

}  // namespace cron::test
