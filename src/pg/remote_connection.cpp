#include "pg/remote_connection.hpp"

#include "pg/datum.hpp"
#include "pg/text.hpp"

extern "C" {
#include <mb/pg_wchar.h>
#include <pgstat.h>
#include <storage/latch.h>
}

namespace cron::pg {
namespace {

using namespace std::chrono_literals;

constexpr std::chrono::seconds kDefaultConnectTimeout{30};

// A cancel that arrives before its query has begun is lost, so there are several.
constexpr int kCancels = 3;
constexpr std::chrono::seconds kCancelInterval{1};

// Ends the other side's process if this one goes away. Servers before 14 lack the setting.
constexpr const char* kWatchClient =
    "SELECT pg_catalog.set_config(name, '1s', false) FROM pg_catalog.pg_settings "
    "WHERE name OPERATOR(pg_catalog.=) 'client_connection_check_interval'";

// Before the login, the other side knows nothing of our encoding.
std::string text_of(const char* remote) {
  std::string text = remote != nullptr ? remote : "";
  const bool is_valid = pg_verifymbstr(text.c_str(), static_cast<int>(text.size()), true);
  return is_valid ? text : ascii_only(std::move(text));
}

PGconn* begin_login(const RemoteLogin& login, const std::string& application_name) {
  // Later entries win.
  std::vector<const char*> keywords{"keepalives_idle", "fallback_application_name"};
  std::vector<const char*> values{"60", application_name.c_str()};
  const std::unique_ptr<PQconninfoOption, decltype(&PQconninfoFree)> known(
      PQconninfoParse("", nullptr), PQconninfoFree);
  if (!known) throw std::bad_alloc();
  for (const PQconninfoOption* option = known.get(); option->keyword != nullptr; ++option) {
    const auto given = login.options.find(option->keyword);
    if (given == login.options.end()) continue;
    keywords.push_back(given->first.c_str());
    values.push_back(given->second.c_str());
  }
  keywords.insert(keywords.end(), {"client_encoding", nullptr});
  values.insert(values.end(), {GetDatabaseEncodingName(), nullptr});
  return PQconnectStartParams(keywords.data(), values.data(), 0);
}

// libpq applies it only to a login that blocks.
std::chrono::seconds connect_timeout(const RemoteLogin& login) {
  const auto given = login.options.find("connect_timeout");
  if (given == login.options.end()) return kDefaultConnectTimeout;
  const std::chrono::seconds timeout(std::atoi(given->second.c_str()));
  return timeout > 0s ? timeout : std::chrono::years(1);
}

std::vector<RemoteConnection::Field> row_of(const PGresult* result) {
  std::vector<RemoteConnection::Field> row;
  for (int i = 0; i < PQnfields(result); ++i) {
    row.push_back({text_of(PQfname(result, i)), PQftype(result, i), std::nullopt});
    if (PQgetisnull(result, 0, i) == 0) row.back().text = text_of(PQgetvalue(result, 0, i));
  }
  return row;
}

}  // namespace

RemoteConnection::RemoteConnection(const RemoteLogin& login, const std::string& application_name)
    : server_(login.server), handle_(begin_login(login, application_name), PQfinish) {
  PQsetNoticeProcessor(
      handle_.get(), [](void*, const char*) {}, nullptr);
  complete_login(connect_timeout(login));
  if (login.must_use_password && PQconnectionUsedPassword(handle_.get()) == 0) {
    throw password_required(
        "The other server asked for none, and the job's owner is not a superuser.",
        "Change its authentication method, or have a superuser set password_required to false in "
        "a postgres_fdw user mapping.");
  }
  PQsetnonblocking(handle_.get(), 1);
  try {
    query(kWatchClient);
  } catch (const Error& error) {
    // Some operating systems cannot do it.
    if (error.sqlstate() != ERRCODE_INVALID_PARAMETER_VALUE) throw;
  }
}

void RemoteConnection::complete_login(std::chrono::seconds patience) {
  const int sqlstate = ERRCODE_SQLCLIENT_UNABLE_TO_ESTABLISH_SQLCONNECTION;
  const std::string message = "could not connect to server " + quoted(server_);
  const Clock::time_point deadline = Clock::now() + patience;
  for (auto state = PGRES_POLLING_WRITING; state != PGRES_POLLING_OK;) {
    if (PQstatus(handle_.get()) == CONNECTION_BAD) throw failure(sqlstate, message);
    check_for_interrupts();
    if (Clock::now() >= deadline) {
      throw Error(sqlstate, message,
                  "It did not answer in " + std::to_string(patience.count()) + " s.");
    }
    const int event = state == PGRES_POLLING_READING ? WL_SOCKET_READABLE : WL_SOCKET_CONNECTED;
    if (wait_for_socket(event, deadline)) state = PQconnectPoll(handle_.get());
  }
}

bool RemoteConnection::wait_for_socket(int events, Clock::time_point until) const {
  const auto wait = std::chrono::ceil<std::chrono::milliseconds>(
      std::clamp<Clock::duration>(until - Clock::now(), 0s, 1h));
  const int happened =
      call(WaitLatchOrSocket, MyLatch, events | WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH,
           PQsocket(handle_.get()), static_cast<long>(wait.count()), PG_WAIT_EXTENSION);
  ResetLatch(MyLatch);
  return (happened & events) != 0;
}

// While a query is under way.
void RemoteConnection::await_server(int events) {
  const bool is_stopping = QueryCancelPending || ProcDiePending;
  if (is_stopping && Clock::now() >= cancel_again_at_ && cancels_sent_++ < kCancels) {
    const std::unique_ptr<PGcancel, decltype(&PQfreeCancel)> cancel(PQgetCancel(handle_.get()),
                                                                    PQfreeCancel);
    std::array<char, 256> ignored{};
    PQcancel(cancel.get(), ignored.data(), ignored.size());
    cancel_again_at_ = Clock::now() + kCancelInterval;
  }
  if (!is_stopping || cancels_sent_ > kCancels) check_for_interrupts();
  wait_for_socket(events, is_stopping ? cancel_again_at_ : Clock::time_point::max());
  PQconsumeInput(handle_.get());
}

RemoteConnection::Result RemoteConnection::next_result() {
  while (PQstatus(handle_.get()) == CONNECTION_OK && PQisBusy(handle_.get()) != 0) {
    const bool has_unsent = PQflush(handle_.get()) == 1;
    if (PQstatus(handle_.get()) != CONNECTION_OK) break;
    await_server(WL_SOCKET_READABLE | (has_unsent ? WL_SOCKET_WRITEABLE : 0));
  }
  return {PQgetResult(handle_.get()), PQclear};
}

RemoteConnection::Reply RemoteConnection::query(const std::string& sql) {
  check_for_interrupts();
  if (PQsendQuery(handle_.get(), sql.c_str()) == 0) throw failure(nullptr);
  PQsetSingleRowMode(handle_.get());
  Reply reply;
  std::optional<std::vector<Field>> first_row;
  while (const Result result = next_result()) {
    const ExecStatusType status = PQresultStatus(result.get());
    if (status == PGRES_SINGLE_TUPLE) {
      if (!first_row) first_row = row_of(result.get());
    } else if (status == PGRES_COMMAND_OK || status == PGRES_TUPLES_OK) {
      reply = {text_of(PQcmdStatus(result.get())), std::exchange(first_row, std::nullopt)};
    } else {
      // If this process asked for the error, its own reason is the better one.
      check_for_interrupts();
      throw failure(result.get());
    }
  }
  return reply;
}

Error RemoteConnection::failure(int sqlstate, const std::string& message) const {
  return {sqlstate, message, std::string(trimmed(text_of(PQerrorMessage(handle_.get()))))};
}

Error RemoteConnection::failure(const PGresult* result) const {
  const auto field = [&](char code) { return text_of(PQresultErrorField(result, code)); };
  const std::string code = field(PG_DIAG_SQLSTATE);
  if (code.size() != 5) {
    return failure(ERRCODE_CONNECTION_FAILURE, "lost the connection to server " + quoted(server_));
  }
  const std::string context = field(PG_DIAG_CONTEXT);
  return {MAKE_SQLSTATE(code[0], code[1], code[2], code[3], code[4]),
          field(PG_DIAG_MESSAGE_PRIMARY), field(PG_DIAG_MESSAGE_DETAIL),
          field(PG_DIAG_MESSAGE_HINT),
          context + (context.empty() ? "" : "\n") + "on server " + quoted(server_)};
}

}  // namespace cron::pg
