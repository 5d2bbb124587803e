// An action's SQL, parsed and cut into the stretches that each run as one `psql -c` would.
#pragma once

#include "pg/error.hpp"

extern "C" {
#include <nodes/parsenodes.h>
}

namespace cron::pg {

struct Stretch {
  std::vector<RawStmt*> statements;

  // Its one statement cannot run in a transaction block, and may commit as it goes.
  bool stands_alone = false;
};

// The parse trees are in the current memory context. Throws for a syntax error, and for what no
// job may do. Needs a transaction.
std::vector<Stretch> parse_script(const std::string& text, bool autocommit);

// The text of a stretch of that script.
std::string stretch_text(const std::string& text, const Stretch& stretch);

}  // namespace cron::pg
