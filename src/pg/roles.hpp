// What the system catalogs say about roles and databases. All of it needs a transaction.
#pragma once

#include "pg/error.hpp"

namespace cron::pg {

struct Role {
  std::string name;
  bool can_log_in;
  bool is_superuser;
};

struct Database {
  Oid oid;
  std::string name;
  Oid owner;
  bool is_template;
  bool is_open;  // valid, and accepting connections
};

std::optional<Role> find_role(Oid role);
std::optional<Database> find_database(Oid database);
std::vector<Database> all_databases();

// InvalidOid if there is none.
Oid database_named(const std::string& name);

// Whether `member` is a superuser, or may SET ROLE to `role`.
bool can_act_as(Oid member, Oid role);

// Whether the schema's own ACL gives the role USAGE. pg_read_all_data's implied right is not
// enough.
bool was_granted_usage(Oid schema, Oid role);

// Changes whenever ALTER ROLE or ALTER DATABASE changes the settings that a new session of this
// role would get in this database.
std::uint64_t login_settings_version(Oid database, Oid role);

}  // namespace cron::pg
