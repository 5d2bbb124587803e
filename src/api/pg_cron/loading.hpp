// Rows that bring their own ids, as those of a dump of pg_cron's tables do.
#pragma once

#include "api/caller.hpp"

namespace cron::api::pg_cron {

// Throws unless the caller is a superuser. Keeps the sequence from handing that id out.
void claim_id(const Caller& caller, catalog::Member sequence, std::int64_t id,
              const std::string& column);

// A role that does not exist gives an orphan.
Owner owner_or_orphan(const std::string& username);

}  // namespace cron::api::pg_cron
