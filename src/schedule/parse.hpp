// From text to syntax. Each function throws Error for text that it cannot read; all but the first
// take the trimmed text of one part, without its prefixes.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "schedule/schedule.hpp"
#include "schedule/syntax.hpp"

namespace cron::schedule {

Syntax parse_syntax(std::string_view text, const Context& context);

// How weekdays are numbered: from 0 for Sunday, or from 1.
enum class Dialect { unix_cron, quartz };

Cron parse_cron(std::string_view text, std::optional<Dialect> dialect, const Context& context);

// `text` follows the keyword, if there is one; `part` is all of it.
Span parse_span(std::string_view text, std::string_view part);
SingleTime parse_single_time(std::string_view text, const Zone& zone);

// Looks up the zones and calendars that one schedule names.
class Names {
 public:
  Names(const Environment& environment, std::vector<Calendar>& used)
      : environment_(environment), used_(used) {}

  const Zone& zone(std::string_view name) const;
  std::optional<Calendar> find_calendar(std::string_view name);
  Calendar calendar(std::string_view name);

 private:
  const Environment& environment_;
  std::vector<Calendar>& used_;
};

// A rule and its iCalendar lines. `part` brings the zone, which DTSTART may replace.
void parse_recurrence(std::string_view text, Names& names, Part& part);

// The clauses of a rule. An RRULE: prefix rules out pg_cron_helper's reading.
Rule parse_rule(std::string_view text, bool has_rrule_prefix, Names& names);

// iCalendar's 20270301, 20270301T090000 or 20270301T090000Z.
struct Stamp {
  WallTime time;
  bool has_time;
  bool is_utc;
};

// `clause` names the place for an error.
Stamp parse_stamp(std::string_view text, std::string_view clause);

}  // namespace cron::schedule
