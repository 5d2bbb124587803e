#include "pg/foreign_server.hpp"

#include "pg/compat.hpp"

extern "C" {
#include <commands/defrem.h>
#include <foreign/foreign.h>
#include <utils/lsyscache.h>
}

namespace cron::pg {
namespace {

// Their validators keep plain roles from the options that would lend them the server's identity.
bool speaks_libpq(const ForeignServer& server) {
  const Oid validator = call(GetForeignDataWrapper, server.fdwid)->fdwvalidator;
  const std::string_view name = OidIsValid(validator) ? call(get_func_name, validator) : "";
  return name == "postgres_fdw_validator" || name == "dblink_fdw_validator";
}

void add_options(RemoteLogin& login, const List* options) {
  for (int i = 0; i < list_length(options); ++i) {
    auto* option = list_nth_node(DefElem, options, i);
    if (strcmp(option->defname, "password_required") == 0) {
      login.must_use_password &= call(defGetBoolean, option);
    } else {
      login.options[option->defname] = call(defGetString, option);
    }
  }
}

}  // namespace

RemoteLogin remote_login(const std::string& name, Oid role) {
  const ForeignServer* server = call(GetForeignServerByName, name.c_str(), false);
  if (!call(compat::can_use_server, server->serverid, role)) {
    throw Error(ERRCODE_INSUFFICIENT_PRIVILEGE,
                "permission denied for foreign server " + quoted(name), {},
                "The job's owner needs USAGE on it.");
  }
  if (!speaks_libpq(*server)) {
    throw Error(ERRCODE_WRONG_OBJECT_TYPE,
                "foreign server " + quoted(name) + " does not use postgres_fdw or dblink_fdw");
  }
  RemoteLogin login{name, {}, !call(superuser_arg, role)};
  add_options(login, server->options);
  add_options(login, call(GetUserMapping, role, server->serverid)->options);
  const auto password = login.options.find("password");
  if (login.must_use_password && (password == login.options.end() || password->second.empty())) {
    throw password_required("The user mapping has none, and the job's owner is not a superuser.",
                            "Add the password option with ALTER USER MAPPING.");
  }
  return login;
}

Error password_required(const std::string& detail, const std::string& hint) {
  return {ERRCODE_S_R_E_PROHIBITED_SQL_STATEMENT_ATTEMPTED, "password is required", detail, hint};
}

}  // namespace cron::pg
