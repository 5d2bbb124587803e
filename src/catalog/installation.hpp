// Finds the extension's tables in the current database: by membership, never by a name that a user
// could have taken.
#pragma once

#include "pg/error.hpp"
#include "policy/types.hpp"

extern "C" {
#include <nodes/primnodes.h>
}

namespace cron::catalog {

enum class Member {
  job,
  state,
  queue,
  mark,
  history,
  request,
  dependency,
  arrival,
  calendar,
  calendar_use,
  pause,
  upkeep,
  job_ids,  // the sequences come last
  run_ids,
};
inline constexpr std::size_t kTableCount = static_cast<std::size_t>(Member::job_ids);
inline constexpr std::size_t kMemberCount = static_cast<std::size_t>(Member::run_ids) + 1;

class Installation {
 public:
  // Empty if the extension is not in this database. Throws if this library does not know its
  // version. Needs a transaction, as does everything here.
  static std::optional<Installation> find();

  // Throws if it is absent, and keeps DROP EXTENSION waiting until the transaction ends.
  static Installation require();

  Oid extension() const { return extension_; }
  Oid schema() const { return schema_; }
  Oid operator[](Member member) const { return members_[static_cast<std::size_t>(member)]; }

  // Locks every table for writing until the transaction ends, unless that would mean waiting.
  bool try_lock_tables() const;

  // A session that loads rows into the tables holds the scheduler off until it ends.
  void begin_restore() const;
  bool try_exclude_restores() const;

  policy::JobId new_job_id() const;
  policy::RunId new_run_id() const;

 private:
  static Installation read_members(Oid extension);

  Oid extension_ = InvalidOid;
  Oid schema_ = InvalidOid;
  std::array<Oid, kMemberCount> members_{};
};

// InvalidOid unless the name is that of one of the extension's relations, in whatever version.
Oid own_relation(const RangeVar* name);

// Locks of our own, held until the transaction ends. No SQL function can take them.
enum class Topic : std::uint32_t { restore, dependencies, calendar };
enum class Sharing { shared, exclusive };
void lock_topic(Topic topic, std::uint32_t key, Sharing sharing);

}  // namespace cron::catalog
