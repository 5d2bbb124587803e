// One field of a cron expression. Each function throws Error for text that it cannot read.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "schedule/parse.hpp"

namespace cron::schedule {

Bits parse_second_field(std::string_view text);
Bits parse_minute_field(std::string_view text);
Bits parse_hour_field(std::string_view text);
void parse_day_field(std::string_view text, Cron& cron);
Bits parse_month_field(std::string_view text);
std::vector<int> parse_year_field(std::string_view text);

// Without a dialect, a weekday number is refused as ambiguous.
Weekdays parse_weekday_field(std::string_view text, std::optional<Dialect> dialect);

}  // namespace cron::schedule
