// TRUNCATE and LOCK, which PostgreSQL refuses for a view or passes on to the tables behind it.
#pragma once

#include "pg/error.hpp"

extern "C" {
#include <nodes/plannodes.h>
}

namespace cron::api::pg_cron {

// Does our views' part of a utility command, or refuses it. Returns what is left for the server.
PlannedStmt* handle_view_command(PlannedStmt* statement);

}  // namespace cron::api::pg_cron
