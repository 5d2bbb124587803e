// Schedules in English. With an anchor, the parts that a rule takes from it are spelt out.
#pragma once

#include <optional>
#include <string>

#include "schedule/syntax.hpp"

namespace cron::schedule {

// Phrases that start in lower case.
std::string describe(const Part& part, std::optional<Instant> anchor);
std::string describe(const Recurrence& recurrence, const Zone& zone, std::optional<Instant> anchor);

// A sentence, without a full stop.
std::string describe(const Syntax& syntax, std::optional<Instant> anchor);

}  // namespace cron::schedule
