// PostgreSQL's time zones, for schedules. Each zone lives as long as the process.
#pragma once

#include <string>
#include <string_view>

#include "schedule/zone.hpp"

namespace cron::pg {

// The zone that SET timezone knows by this name, or nullptr.
const schedule::Zone* find_zone(std::string_view name);

// The name of a zone that differs little from `name`, or an empty string. Reads every zone's file.
std::string closest_zone_name(std::string_view name);

// The zone that a time_zone argument names. Throws schedule::Error for an unknown name, and for an
// offset with the reversed POSIX sign.
const schedule::Zone& zone_argument(std::string_view name);

// The zone of the TimeZone setting.
const schedule::Zone& session_zone();

}  // namespace cron::pg
