// Keeps the triggers on our tables as the extension's script set them.
#pragma once

#include "pg/postgres.hpp"

extern "C" {
#include <nodes/parsenodes.h>
}

namespace cron::api {

// To follow any ALTER TABLE. A restore with --disable-triggers would otherwise load jobs unseen,
// and leave the triggers firing for ordinary sessions only, and so not for a subscription.
void keep_store_triggers(const AlterTableStmt* command);

}  // namespace cron::api
