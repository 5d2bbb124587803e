// How a role logs in to a postgres_fdw or dblink foreign server.
#pragma once

#include "pg/error.hpp"

namespace cron::pg {

struct RemoteLogin {
  std::string server;
  std::map<std::string, std::string> options;  // of the server and the user mapping

  // Otherwise a role could log in with the identity of the server's own operating system user.
  bool must_use_password;
};

// Throws if the server does not exist, or the role may not use it. Needs a transaction.
RemoteLogin remote_login(const std::string& server, Oid role);

Error password_required(const std::string& detail, const std::string& hint);

}  // namespace cron::pg
