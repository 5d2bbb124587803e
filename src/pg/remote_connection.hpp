// A libpq connection whose waits can be cancelled, and which passes a cancel on to the other side.
// It needs no transaction. The texts that it returns are valid in this database's encoding.
#pragma once

#include "pg/foreign_server.hpp"

extern "C" {
#include <libpq-fe.h>
}

namespace cron::pg {

class RemoteConnection {
 public:
  struct Field {
    std::string name;
    Oid type;
    std::optional<std::string> text;
  };

  // Of a query's last statement.
  struct Reply {
    std::string command_tag;
    std::optional<std::vector<Field>> first_row;
  };

  RemoteConnection(const RemoteLogin& login, const std::string& application_name);

  // Throws the other server's error, or libpq's. If this process is told to stop, the other side
  // gets a few seconds to say how the query ended, so it may yet succeed.
  Reply query(const std::string& sql);

  bool is_in_transaction() const { return PQtransactionStatus(handle_.get()) != PQTRANS_IDLE; }

 private:
  using Clock = std::chrono::steady_clock;
  using Result = std::unique_ptr<PGresult, decltype(&PQclear)>;

  void complete_login(std::chrono::seconds patience);
  bool wait_for_socket(int events, Clock::time_point until) const;  // whether it is ready
  void await_server(int events);
  Result next_result();
  Error failure(int sqlstate, const std::string& message) const;
  Error failure(const PGresult* result) const;

  std::string server_;
  std::unique_ptr<PGconn, decltype(&PQfinish)> handle_;
  int cancels_sent_ = 0;
  Clock::time_point cancel_again_at_{};
};

}  // namespace cron::pg
