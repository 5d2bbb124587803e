// The NAME=value clauses of a rule.
#include <array>
#include <cstdlib>
#include <limits>
#include <string>

#include "schedule/parse.hpp"
#include "schedule/text.hpp"

namespace cron::schedule {
namespace {

constexpr std::array<std::string_view, 7> kFrequencies{"SECONDLY", "MINUTELY", "HOURLY", "DAILY",
                                                       "WEEKLY",   "MONTHLY",  "YEARLY"};
constexpr std::array<std::string_view, 4> kOtherOracleClauses{"INCLUDE", "INTERSECT", "PERIODS",
                                                              "BYPERIOD"};
constexpr std::string_view kTakesFrequency =
    "YEARLY, MONTHLY, WEEKLY, DAILY, HOURLY, MINUTELY or SECONDLY";
constexpr std::string_view kTakesWholeNumber = "a whole number from 1 to 2147483647";
constexpr Range<std::int64_t> kWholeNumbers{1, std::numeric_limits<std::int32_t>::max()};

// A rule in the making.
struct Draft {
  Names& names;
  Rule rule{};
  bool has_long_weekdays = false;
  std::string_view first_ordinal{};
};

// One value of a clause, with what it takes to explain a bad one.
struct Value {
  std::string_view text;
  std::string_view clause;
  std::string_view takes;

  std::string detail() const { return std::string(clause) + " takes " + std::string(takes) + "."; }

  [[noreturn]] void refuse_it() const {
    refuse(text.empty() ? "a value is missing in " + quote(clause)
                        : "cannot read " + quote(text) + " in " + std::string(clause),
           detail(),
           std::any_of(text.begin(), text.end(), is_space) || contains(text, '=')
               ? R"(Put "," between values, and ";" between clauses.)"
               : "");
  }

  int checked(std::optional<std::int64_t> number, Range<std::int64_t> allowed) const {
    if (!number) refuse_it();
    if (!allowed.contains(*number)) {
      refuse(quote(text) + " in " + std::string(clause) + out_of_range(allowed.first, allowed.last),
             detail());
    }
    return static_cast<int>(*number);
  }

  int number(Range<std::int64_t> allowed) const { return checked(read_number(text), allowed); }

  // Counts from 1 at the start, or from -1 at the end.
  int position(std::string_view digits, int most) const {
    const int value = checked(read_signed_number(digits), {-most, most});
    if (value == 0) refuse_it();
    return value;
  }

  int weekday(std::string_view name) const {
    for (int day = 0; day < 7; ++day) {
      if (equals(name, weekday_name(day).substr(0, 2))) return day;
    }
    const std::optional<int> named = read_weekday_name(name);
    return named ? *named : checked(read_number(name), {0, 7}) % 7;
  }
};

void read_frequency(const Value& value, Draft& draft) {
  const auto* const found = std::find_if(kFrequencies.begin(), kFrequencies.end(),
                                         [&](auto name) { return equals(value.text, name); });
  if (found == kFrequencies.end()) value.refuse_it();
  draft.rule.frequency = static_cast<Frequency>(found - kFrequencies.begin());
}

void read_until(const Value& value, Draft& draft) {
  const Stamp stamp = parse_stamp(value.text, value.clause);
  if (stamp.is_utc) {
    draft.rule.until_instant = instant_at(stamp.time);
  } else {
    draft.rule.until_wall_time = stamp.has_time ? stamp.time : stamp.time + kDay - 1;
  }
}

void read_month(const Value& value, Draft& draft) {
  const std::optional<int> named = read_month_name(value.text);
  draft.rule.months |= bit(named ? *named : value.number({1, 12}));
}

void read_month_day(const Value& value, Draft& draft) {
  const int day = value.position(value.text, 31);
  if (day > 0) draft.rule.days.numbers |= bit(day);
  if (day < 0) draft.rule.days.before_last |= bit(-day - 1);
}

void read_weekday(const Value& value, Draft& draft) {
  std::string_view name = value.text;
  std::string_view ordinal = trim(take_while(name, [](char c) { return !is_letter(c); }));
  if (name.empty()) std::swap(name, ordinal);
  const int weekday = value.weekday(name);
  draft.has_long_weekdays = draft.has_long_weekdays || name.size() != 2 || is_digit(name.front());
  if (ordinal.empty()) {
    draft.rule.weekdays.every |= bit(weekday);
    return;
  }
  draft.rule.weekdays.nth.push_back({value.position(ordinal, 53), weekday});
  if (draft.first_ordinal.empty()) draft.first_ordinal = value.text;
}

void read_date(const Value& value, Draft& draft) {
  constexpr int kLeapYear = 2000;
  const int date = value.number({0, 99'999'999});
  const bool has_year = value.text.size() == 8;
  if ((!has_year && value.text.size() != 4) ||
      !is_valid({has_year ? date / 10'000 : kLeapYear, date / 100 % 100, date % 100})) {
    value.refuse_it();
  }
  draft.rule.dates.push_back(date);
}

void read_excluded(const Value& value, Draft& draft) {
  if (value.text.empty()) value.refuse_it();
  std::vector<Calendar>& excluded = draft.rule.excluded;
  Calendar calendar = draft.names.calendar(value.text);
  if (std::find(excluded.begin(), excluded.end(), calendar) == excluded.end()) {
    excluded.push_back(std::move(calendar));
  }
}

struct Clause {
  std::string_view name;
  bool is_list;
  std::string_view takes;
  void (*read)(const Value&, Draft&);
};

constexpr std::array<Clause, 16> kClauses{{
    {"FREQ", false, kTakesFrequency, read_frequency},
    {"INTERVAL", false, kTakesWholeNumber,
     [](const Value& value, Draft& draft) { draft.rule.interval = value.number(kWholeNumbers); }},
    {"COUNT", false, kTakesWholeNumber,
     [](const Value& value, Draft& draft) { draft.rule.count = value.number(kWholeNumbers); }},
    {"UNTIL", false, "", read_until},
    {"WKST", false, "a weekday: MO, MON, MONDAY, or 0 (Sunday) to 7",
     [](const Value& value, Draft& draft) { draft.rule.week_start = value.weekday(value.text); }},
    {"BYMONTH", true, "1 to 12, and JAN to DEC", read_month},
    {"BYWEEKNO", true, "1 to 53, and -1 to -53 to count from the end of the year",
     [](const Value& value, Draft& draft) {
       draft.rule.weeks.push_back(value.position(value.text, 53));
     }},
    {"BYYEARDAY", true, "1 to 366, and -1 to -366 to count from the end of the year",
     [](const Value& value, Draft& draft) {
       draft.rule.year_days.push_back(value.position(value.text, 366));
     }},
    {"BYMONTHDAY", true, "1 to 31, and -1 to -31 to count from the end of the month",
     read_month_day},
    {"BYDAY", true,
     "weekdays (MO, MON, MONDAY, or 0 for Sunday to 7); a name may follow a position from 1 to 53 "
     "or -1 to -53, as in 2MO or -1FR",
     read_weekday},
    {"BYDATE", true, "real dates, written as MMDD or YYYYMMDD", read_date},
    {"BYHOUR", true, "0 to 23",
     [](const Value& value, Draft& draft) {
       draft.rule.clock.hours |= bit(value.number({0, 23}));
     }},
    {"BYMINUTE", true, "0 to 59",
     [](const Value& value, Draft& draft) {
       draft.rule.clock.minutes |= bit(value.number({0, 59}));
     }},
    {"BYSECOND", true, "0 to 59",
     [](const Value& value, Draft& draft) {
       draft.rule.clock.seconds |= bit(value.number({0, 59}));
     }},
    {"BYSETPOS", true, "1 to 366, and -1 to -366 to count from the end of the period",
     [](const Value& value, Draft& draft) {
       draft.rule.positions.push_back(value.position(value.text, 366));
     }},
    {"EXCLUDE", true, "the names of calendars", read_excluded},
}};

[[noreturn]] void refuse_clause(std::string_view name) {
  std::string known;
  for (const Clause& clause : kClauses) known.append(known.empty() ? "" : ", ").append(clause.name);
  const std::string detail = "A rule is a list of NAME=value clauses, which are " + known + ".";
  if (std::any_of(kOtherOracleClauses.begin(), kOtherOracleClauses.end(),
                  [name](std::string_view other) { return equals(name, other); })) {
    refuse("Oracle's clause " + quote(name) + " is not supported", detail,
           "Combine schedules with \"|\" and EXCEPT.");
  }
  refuse("unknown clause " + quote(name), detail);
}

// Removes the text up to a semicolon, or up to a comma that "NAME=" follows.
std::string_view take_clause(std::string_view& text) {
  std::size_t end = 0;
  for (; end < text.size() && text[end] != ';'; ++end) {
    if (text[end] != ',') continue;
    std::string_view next = text.substr(end + 1);
    take_while(next, [](char c) { return is_letter(c) || is_space(c); });
    if (next.starts_with('=')) break;
  }
  const std::string_view clause = text.substr(0, end);
  text = trim(text.substr(std::min(end + 1, text.size())));
  return trim(clause);
}

// Returns the clause's place in kClauses.
int read_clause(std::string_view text, Draft& draft) {
  const Halves halves = cut(text, '=');
  const std::string_view name = trim(halves.head);
  const auto* const clause = std::find_if(kClauses.begin(), kClauses.end(),
                                          [name](auto& one) { return equals(name, one.name); });
  if (clause == kClauses.end()) refuse_clause(name);
  const auto read = [&](std::string_view value) {
    clause->read({value, clause->name, clause->takes}, draft);
  };
  const std::string_view values = trim(halves.tail.value_or(""));
  if (clause->is_list) {
    for_each_item(values, ',', read);
  } else {
    read(values);
  }
  return static_cast<int>(clause - kClauses.begin());
}

void check_combination(const Draft& draft) {
  const Rule& rule = draft.rule;
  if (rule.count && (rule.until_instant || rule.until_wall_time)) {
    refuse(R"(the rule has both "COUNT" and "UNTIL")", "A rule ends in one way or the other.",
           "Keep one of them; a job also has end_date and max_runs.");
  }
  if (!draft.first_ordinal.empty() && rule.frequency < Frequency::monthly) {
    refuse(quote(draft.first_ordinal) + " in BYDAY has a position",
           "Only FREQ=MONTHLY and FREQ=YEARLY allow a position before a weekday.",
           "For every second week, use \"FREQ=WEEKLY;INTERVAL=2\".");
  }
}

}  // namespace

Rule parse_rule(std::string_view text, bool has_rrule_prefix, Names& names) {
  Draft draft{names};
  Bits seen = 0;
  for (std::string_view rest = text; !rest.empty();) {
    const std::string_view clause = take_clause(rest);
    const int index = read_clause(clause, draft);
    if (has_bit(seen, index)) {
      refuse(quote(clause) + " repeats a clause", "Each clause may appear once.",
             "Put several values in one clause, with commas between them.");
    }
    seen |= bit(index);
  }
  if (!has_bit(seen, 0)) {
    refuse((text.empty() ? "the rule" : "the rule " + quote(text)) + " lacks FREQ",
           "FREQ takes " + std::string(kTakesFrequency) + ".");
  }
  check_combination(draft);
  Rule& rule = draft.rule;
  for (auto* list : {&rule.weeks, &rule.year_days, &rule.dates, &rule.positions})
    sort_unique(*list);
  sort_unique(rule.weekdays.nth);
  rule.puts_off = rule.frequency == Frequency::daily && rule.interval > 1 &&
                  draft.has_long_weekdays && !has_rrule_prefix;
  return std::move(rule);
}

}  // namespace cron::schedule
