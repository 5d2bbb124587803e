// Who is calling, and whose jobs they may touch. The role is current_user, never the session's.
#pragma once

#include "catalog/store.hpp"

namespace cron::api {

using catalog::Job;
using catalog::Stored;
using policy::JobId;
using policy::Owner;
using policy::RunId;

class Caller {
 public:
  enum class Intent {
    look,
    act,    // on running jobs only, so a read-only transaction will do
    write,  // refused on a standby, too
  };

  // Throws 42501 unless the role has been granted USAGE on the schema.
  explicit Caller(Intent intent);

  const catalog::Installation installation;
  const Oid role = GetUserId();

  // A user_name argument; NULL is the caller. The first throws 42501 unless may_manage.
  Owner owner_to_manage(const std::optional<policy::Identifier>& user_name) const;
  Owner owner_named(const std::optional<policy::Identifier>& user_name) const;

  bool may_manage(Owner owner) const;
  bool may_watch(Owner owner) const;
};

// The same tests for views, which show nothing rather than fail.
bool may_manage(const catalog::Installation& installation, Owner owner);
bool may_watch(const catalog::Installation& installation, Owner owner);

// Throws 55000, saying what to set, unless the library is preloaded.
void require_scheduler();

pg::Error permission_denied(Owner owner);
pg::Error unknown_job(const std::string& name);

}  // namespace cron::api
