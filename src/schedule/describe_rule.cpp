// Rules in English.
#include "schedule/describe.hpp"

#include <array>
#include <utility>

#include "schedule/english.hpp"
#include "schedule/rule.hpp"
#include "schedule/text.hpp"
#include "schedule/time_set.hpp"

namespace cron::schedule {
namespace {

constexpr std::size_t kMostListedDates = 3;

std::string_view unit_of(Frequency frequency) {
  constexpr std::array<std::string_view, 7> kUnits{"second", "minute", "hour", "day",
                                                   "week",   "month",  "year"};
  return kUnits.at(static_cast<std::size_t>(frequency));
}

std::string date_list(const std::vector<int>& dates) {
  Words words;
  for (const int date : dates) {
    const std::string year = date < 10'000 ? "" : " " + std::to_string(date / 10'000);
    words.push_back(std::to_string(date % 100) + " " + std::string(month_name(date / 100 % 100)) +
                    year);
  }
  return join_list(words);
}

// "on the 1st of March", and a condition for each further filter: "if it is a Monday".
class DayPhrase {
 public:
  explicit DayPhrase(const Rule& rule) : rule_(rule), lacks_months_(rule.months != 0) {
    if (!rule.dates.empty()) add(date_list(rule.dates));
    if (!rule.days.empty()) add(join_list(month_day_words(rule.days), conjunction()) + of_months());
    if (!rule.year_days.empty()) add(positions(rule.year_days) + " day" + of_year());
    if (!rule.weekdays.empty()) add_weekdays();
    if (!rule.weeks.empty()) add_scope(positions(rule.weeks) + " week" + of_year());
    if (lacks_months_) add_scope(month_list(rule.months));
  }

  const std::string& days() const { return days_; }
  std::string condition() const {
    return conditions_.empty() ? "" : "if it is " + join_list(conditions_);
  }

 private:
  std::string_view conjunction() const { return days_.empty() ? "and" : "or"; }

  std::string positions(const std::vector<int>& values) const {
    return "the " + join_list(position_words(values, numeral_ordinal), conjunction());
  }

  std::string of_year() const {
    return rule_.frequency == Frequency::yearly && days_.empty() ? "" : " of the year";
  }

  std::string of_months() {
    if (std::exchange(lacks_months_, false)) return " of " + month_list(rule_.months);
    if (rule_.frequency == Frequency::yearly) return " of each month";
    return rule_.frequency == Frequency::monthly && days_.empty() ? "" : " of the month";
  }

  void add(const std::string& days) {
    if (days_.empty()) {
      days_ = "on " + days;
    } else {
      conditions_.push_back(days);
    }
  }

  void add_scope(const std::string& scope) { days_ = join_phrases({days_, "in " + scope}, " "); }

  void add_weekdays() {
    const Weekdays& weekdays = rule_.weekdays;
    Words words;
    if (weekdays.every != 0) {
      const bool is_many = rule_.frequency > Frequency::weekly && rule_.weeks.empty();
      const char* article = !days_.empty() ? "a " : is_many ? "each " : "";
      words.push_back(article + weekday_list(weekdays.every, conjunction()));
    }
    if (!weekdays.nth.empty()) {
      const bool counts_in_year = rule_.frequency == Frequency::yearly && rule_.months == 0;
      words.push_back(join_list(nth_weekday_words(weekdays.nth), conjunction()) +
                      (counts_in_year ? of_year() : of_months()));
    }
    add(join_list(words, conjunction()));
  }

  const Rule& rule_;
  bool lacks_months_;
  std::string days_;
  Words conditions_;
};

bool has_open_time_only(const Rule& rule) {
  return leaves_time_open(rule) && rule.clock == Clock{0, 0, 0};
}

// What is left to say of the time after "every 2 hours" and its like.
std::string time_within_slots(const Rule& rule, const Clock& clock) {
  Clock filter = clock;
  if (rule.frequency == Frequency::hourly) filter.minutes = kAllSixty;
  std::string offsets;
  if (rule.frequency == Frequency::hourly && !has_open_time_only(rule)) {
    const bool is_on_the_hour = clock.minutes == bit(0) && clock.seconds == bit(0);
    offsets = is_on_the_hour ? "on the hour"
                             : describe_clock({kAllHours, clock.minutes, clock.seconds}).text;
  } else if (rule.clock.seconds != 0 && clock.seconds != bit(0) && clock.seconds != kAllSixty) {
    offsets = describe_clock({kAllHours, kAllSixty, clock.seconds}).text;
  }
  if (const std::size_t at = offsets.find("past every"); at != std::string::npos) {
    offsets.replace(at, std::string_view("past every").size(), "past the");
  }
  if (offsets.starts_with("every")) offsets.insert(0, "and within it ");
  return join_phrases({describe_stretches(filter), offsets},
                      offsets.starts_with("on") ? " " : ", ");
}

// "every 2 weeks on Friday at 09:00".
std::string describe_steps(const Rule& rule, const Clock& clock, const std::string& days) {
  const std::string steps = every(rule.interval, unit_of(rule.frequency));
  if (rule.frequency < Frequency::daily) {
    const bool is_plain = rule.interval == 1 && !leaves_time_open(rule);
    if (is_plain) return join_phrases({describe_clock(clock).text, days}, " ");
    const std::string time = time_within_slots(rule, clock);
    const char* separator = time.starts_with("and") ? ", " : " ";
    return join_phrases({join_phrases({steps, time}, separator), days}, " ");
  }
  const TimePhrase time = has_open_time_only(rule) ? TimePhrase{"", true} : describe_clock(clock);
  const char* separator = time.names_times ? " " : ", ";
  if (rule.puts_off) {
    return join_phrases({steps, time.text}, separator) + ", put off until it falls " + days;
  }
  const bool days_say_it = rule.frequency == Frequency::daily && rule.interval == 1 &&
                           days.starts_with("on ") && !time.text.empty();
  if (days_say_it) return time.text + " " + days;
  return join_phrases({join_phrases({steps, days}, " "), time.text}, separator);
}

// "the last", "the first and last".
std::string position_list(const Rule& rule) {
  return "the " +
         join_list(position_words(rule.positions, [](int n) { return position_words(n); }));
}

// "on the last weekday", where BYSETPOS picks among weekdays and nothing else.
std::optional<std::string> picked_weekdays(const Rule& rule, const Clock& clock) {
  constexpr Bits kMondayToFriday = bits_below(5) << 1U;
  Rule rest = rule;
  rest.excluded.clear();
  if (rule.positions.empty() || rule.frequency < Frequency::weekly || rule.weekdays.every == 0 ||
      !rule.weekdays.nth.empty() || !filters_only_weekdays(rest) || TimeSet(clock).size() != 1) {
    return std::nullopt;
  }
  const Bits weekdays = rule.weekdays.every;
  return "on " + position_list(rule) + " " +
         (weekdays == kMondayToFriday ? "weekday" : weekday_list(weekdays, "or"));
}

std::string describe_open_time(const Rule& rule) {
  if (!leaves_time_open(rule) || has_open_time_only(rule)) return {};
  Words fields;
  if (rule.clock.hours == 0 && rule.frequency > Frequency::hourly) fields.emplace_back("hour");
  if (rule.clock.minutes == 0 && rule.frequency > Frequency::minutely)
    fields.emplace_back("minute");
  if (rule.clock.seconds == 0) fields.emplace_back("second");
  return "with the " + join_list(fields) + " taken from the start date";
}

std::string describe_calendars(const Rule& rule) {
  Words names;
  for (const Calendar& calendar : rule.excluded) names.push_back('"' + calendar.name + '"');
  return names.empty() ? "" : "not counting the days in " + join_list(names);
}

std::string describe_end(const Rule& rule) {
  if (rule.count) return *rule.count == 1 ? "once only" : counted(*rule.count, "time") + " in all";
  if (rule.until_instant)
    return "until " + moment_text(whole_seconds(*rule.until_instant)) + " UTC";
  if (!rule.until_wall_time) return {};
  const bool is_whole_day = second_of_day(*rule.until_wall_time) == kDay - 1;
  return "until " + (is_whole_day ? date_text(day_of(*rule.until_wall_time))
                                  : moment_text(*rule.until_wall_time));
}

std::string describe_added(const std::vector<Instant>& added, const Zone& zone) {
  if (added.size() > kMostListedDates) {
    return "also at " + counted(std::ssize(added), "listed time");
  }
  Words words;
  for (const Instant time : added) words.push_back(moment_text(wall_time_at(time, zone)));
  return words.empty() ? "" : "also on " + join_list(words);
}

std::string describe_removed(const std::vector<Range<Instant>>& removed, const Zone& zone) {
  if (removed.size() > kMostListedDates) {
    return "but not on " + counted(std::ssize(removed), "listed date");
  }
  Words words;
  for (const auto& [first, last] : removed) {
    const WallTime time = wall_time_at(first, zone);
    words.push_back(first == last ? moment_text(time) : date_text(day_of(time)));
  }
  return words.empty() ? "" : "but not on " + join_list(words, "or");
}

}  // namespace

std::string describe(const Recurrence& recurrence, const Zone& zone,
                     std::optional<Instant> anchor) {
  std::optional<WallTime> start;
  if (anchor) start = wall_time_at(*anchor, zone);
  if (recurrence.start) start = recurrence.start->wall_time;
  const Rule rule = start ? anchored(recurrence.rule, *start) : recurrence.rule;
  const Clock clock = anchored(rule, 0).clock;
  const DayPhrase days(rule);
  const std::optional<std::string> picked = picked_weekdays(rule, clock);
  const std::string positions = rule.positions.empty() || picked
                                    ? ""
                                    : "keeping only " + position_list(rule) + " of these in each " +
                                          std::string(unit_of(rule.frequency));
  return join_phrases(
      {describe_steps(rule, clock, picked.value_or(days.days())), days.condition(),
       describe_open_time(rule), describe_calendars(rule), positions,
       recurrence.start ? "starting on " + date_text(day_of(*start)) : "", describe_end(rule),
       describe_added(recurrence.added, zone), describe_removed(recurrence.removed, zone)},
      ", ");
}

}  // namespace cron::schedule
