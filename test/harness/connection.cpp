#include "harness/connection.hpp"

#include <libpq-fe.h>

#include <sstream>
#include <utility>

namespace cron::test {
namespace {

using Result = std::unique_ptr<PGresult, decltype(&PQclear)>;
template <typename T>
using Allocated = std::unique_ptr<T, decltype(&PQfreemem)>;

Diagnostic connection_failure(const PGconn* connection) {
  return {"FATAL", "08006", PQerrorMessage(connection), "", "", ""};
}

Diagnostic diagnose(const PGresult* result) {
  const auto field = [result](int code) -> std::string {
    const char* text = PQresultErrorField(result, code);
    return text != nullptr ? text : "";
  };
  return {field(PG_DIAG_SEVERITY_NONLOCALIZED), field(PG_DIAG_SQLSTATE),
          field(PG_DIAG_MESSAGE_PRIMARY),       field(PG_DIAG_MESSAGE_DETAIL),
          field(PG_DIAG_MESSAGE_HINT),          field(PG_DIAG_CONTEXT)};
}

void keep_notice(void* notices, const PGresult* result) {
  static_cast<std::vector<Diagnostic>*>(notices)->push_back(diagnose(result));
}

Rows rows_of(const PGresult* result) {
  Rows rows(PQntuples(result));
  for (int row = 0; row < PQntuples(result); ++row) {
    for (int column = 0; column < PQnfields(result); ++column) {
      const bool null = PQgetisnull(result, row, column) != 0;
      rows[row].emplace_back(null ? "NULL" : PQgetvalue(result, row, column));
    }
  }
  return rows;
}

// libpq would return the same COPY result for ever.
void abandon_copy(PGconn* connection, ExecStatusType status) {
  if (status == PGRES_COPY_IN) PQputCopyEnd(connection, "use psql or handle() for COPY");
  char* line = nullptr;
  while (status == PGRES_COPY_OUT && PQgetCopyData(connection, &line, 0) > 0) PQfreemem(line);
}

std::string describe(const Diagnostic& diagnostic, const std::string& sql) {
  std::ostringstream text;
  text << diagnostic << "\nSTATEMENT: " << sql.substr(0, 2000);
  return text.str();
}

}  // namespace

std::ostream& operator<<(std::ostream& stream, const Diagnostic& diagnostic) {
  stream << diagnostic.severity << ' ' << diagnostic.sqlstate << ": " << diagnostic.message;
  if (!diagnostic.detail.empty()) stream << "\nDETAIL: " << diagnostic.detail;
  if (!diagnostic.hint.empty()) stream << "\nHINT: " << diagnostic.hint;
  if (!diagnostic.context.empty()) stream << "\nCONTEXT: " << diagnostic.context;
  return stream;
}

SqlError::SqlError(const Diagnostic& cause, const std::string& sql)
    : std::runtime_error(describe(cause, sql)), diagnostic(cause) {}

Connection::Connection(const std::string& conninfo)
    : notices_(std::make_unique<std::vector<Diagnostic>>()),
      handle_(PQconnectdb(conninfo.c_str()), PQfinish) {
  if (PQstatus(handle()) != CONNECTION_OK) throw SqlError(connection_failure(handle()), conninfo);
  PQsetNoticeReceiver(handle(), keep_notice, notices_.get());
}

void Connection::exec(const std::string& sql, const Parameters& parameters) {
  rows(sql, parameters);
}

Rows Connection::rows(const std::string& sql, const Parameters& parameters) {
  send(sql, parameters);
  return receive();
}

std::string Connection::value(const std::string& sql, const Parameters& parameters) {
  std::string text;
  const char* separator = "";
  for (const Row& row : rows(sql, parameters)) {
    for (const std::string& field : row) text += std::exchange(separator, "|") + field;
    separator = "\n";
  }
  return text;
}

std::int64_t Connection::number(const std::string& sql, const Parameters& parameters) {
  const std::string text = value(sql, parameters);
  char* end = nullptr;
  const std::int64_t result = std::strtoll(text.c_str(), &end, 10);
  if (text.empty() || *end != '\0') {
    throw std::runtime_error("expected one integer, not \"" + text + "\", from: " + sql);
  }
  return result;
}

Diagnostic Connection::error(const std::string& sql, const Parameters& parameters) {
  try {
    exec(sql, parameters);
    return {};
  } catch (const SqlError& failure) {
    return failure.diagnostic;
  }
}

void Connection::send(const std::string& sql, const Parameters& parameters) {
  sent_ = sql;
  std::vector<const char*> values;
  for (const Parameter& each : parameters)
    values.push_back(each.text ? each.text->c_str() : nullptr);
  const int sent = values.empty()
                       ? PQsendQuery(handle(), sql.c_str())
                       : PQsendQueryParams(handle(), sql.c_str(), static_cast<int>(values.size()),
                                           nullptr, values.data(), nullptr, nullptr, 0);
  if (sent == 0) throw SqlError(connection_failure(handle()), sql);
}

bool Connection::busy() {
  return PQconsumeInput(handle()) != 0 && PQisBusy(handle()) != 0;
}

Rows Connection::receive() {
  Rows last;
  std::optional<Diagnostic> failure;
  while (const Result result{PQgetResult(handle()), PQclear}) {
    const ExecStatusType status = PQresultStatus(result.get());
    abandon_copy(handle(), status);
    if (status == PGRES_FATAL_ERROR && !failure) failure = diagnose(result.get());
    last = rows_of(result.get());
  }
  if (!failure && PQstatus(handle()) == CONNECTION_OK) return last;
  throw SqlError(failure && !failure->sqlstate.empty() ? *failure : connection_failure(handle()),
                 sent_);
}

Diagnostic Connection::receive_error() {
  try {
    receive();
    return {};
  } catch (const SqlError& failure) {
    return failure.diagnostic;
  }
}

std::vector<Diagnostic> Connection::take_notices() {
  return std::exchange(*notices_, {});
}

std::optional<Notification> Connection::next_notification(Timeout timeout) {
  Allocated<PGnotify> next(nullptr, PQfreemem);
  const auto arrived = [&] {
    PQconsumeInput(handle());
    next.reset(PQnotifies(handle()));
    return next != nullptr;
  };
  if (!wait_until(arrived, timeout)) return std::nullopt;
  return Notification{next->relname, next->extra};
}

std::string Connection::literal(const std::string& text) {
  return Allocated<char>(PQescapeLiteral(handle(), text.data(), text.size()), PQfreemem).get();
}

std::string Connection::identifier(const std::string& text) {
  return Allocated<char>(PQescapeIdentifier(handle(), text.data(), text.size()), PQfreemem).get();
}

int Connection::pid() const {
  return PQbackendPID(handle_.get());
}

int Connection::server_major() const {
  return PQserverVersion(handle_.get()) / 10000;
}

void Connection::reconnect() {
  const auto connected = [this] {
    PQreset(handle());
    return PQstatus(handle()) == CONNECTION_OK;
  };
  if (!wait_until(connected)) throw SqlError(connection_failure(handle()), "(reconnecting)");
}

}  // namespace cron::test
