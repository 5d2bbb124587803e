// The words and phrases that descriptions are made of.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "schedule/syntax.hpp"

namespace cron::schedule {

using Words = std::vector<std::string>;
using Namer = std::function<std::string(int)>;

// "a", "a and b", "a, b and c".
std::string join_list(const Words& items, std::string_view conjunction = "and");

// Joins the phrases that are not empty.
std::string join_phrases(const Words& phrases, std::string_view separator);

std::string counted(std::int64_t count, std::string_view noun);  // "1 day", "2 days"
std::string every(std::int64_t count, std::string_view noun);    // "every day", "every 2 days"
std::string numeral_ordinal(int number);                         // "1st", "22nd"

// "first", "second", "last", "second-to-last"; a negative position counts from the end.
std::string position_words(int position);

// Those from the start in order, then those from the end.
Words position_words(const std::vector<int>& positions, const Namer& from_start);

std::vector<int> members(Bits bits);

// Names the values, with three or more in a row as "a to c".
Words name_runs(const std::vector<int>& values, const Namer& name);

// The step between values that are evenly spaced, or 0.
int common_step(const std::vector<int>& values);

std::string clock_text(int time, bool with_seconds = false);  // "09:30", "09:30:15"
std::string date_text(DayNumber day);                         // "1 March 2027"
std::string moment_text(WallTime time);                       // "1 March 2027 at 09:30"
std::string span_text(Span span);                             // "1 hour and 30 minutes"
std::string short_span_text(Span span);                       // "90 minutes", where that is short
std::string number_list(Bits bits);                           // "0, 5 and 10 to 15"

// "Monday to Friday", "Saturday and Sunday".
std::string weekday_list(Bits weekdays, std::string_view conjunction = "and");
std::string month_list(Bits months);

// "the 1st", "the 10th to 15th", "the last day".
Words month_day_words(const MonthDays& days);

// "the second Saturday".
Words nth_weekday_words(const std::vector<NthWeekday>& weekdays);

// "at 09:00 every Monday", but "at 09:00, Monday to Friday".
std::string join_time_and_days(const std::string& time, const std::string& days);

struct TimePhrase {
  std::string text;
  bool names_times;  // "at 09:30", which wants its days said; not "every 5 minutes"
};

TimePhrase describe_clock(const Clock& clock);

// "from 09:00 to 17:59", for the hours and minutes of a clock; empty if it has them all.
std::string describe_stretches(const Clock& clock);

// "in the 09:00 and 10:00 hours", for a time in each that is not known.
std::string describe_hours(Bits hours);

}  // namespace cron::schedule
