// What a rule takes from its anchor, and the periods and days that it steps through.
#pragma once

#include <memory>

#include "schedule/day_set.hpp"
#include "schedule/syntax.hpp"

namespace cron::schedule {

// The rule with the parts that it leaves open taken from the anchor. Its clock has no empty field.
Rule anchored(Rule rule, WallTime anchor);

// Whether the days, and whether the times of day, have a part that comes from the anchor.
bool leaves_day_open(const Rule& rule);
bool leaves_time_open(const Rule& rule);

// Whether the anchor is more to the rule than its earliest fire.
bool depends_on_anchor(const Rule& rule);

bool is_continuous(const Rule& rule);

// The seconds in a period of a frequency up to daily.
int period_length(Frequency frequency);

// Numbers the days, weeks, months or years that a rule steps through.
std::int64_t period_of(DayNumber day, const Rule& rule);

// The days of the week, month or year that holds `day`.
Range<DayNumber> period_around(DayNumber day, const Rule& rule);

// The days that pass an anchored rule's filters and lie in `periods`. Refers to `rule`.
std::unique_ptr<DaySet> days_of(const Rule& rule, Stride periods, CancelPoint& cancel);

// Whether nothing but the weekday decides which days pass the filters.
bool filters_only_weekdays(const Rule& rule);

}  // namespace cron::schedule
