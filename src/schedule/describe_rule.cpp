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

std::string describe_weeks(const std::vector<int>& weeks) {
  if (weeks.front() < 0)
    return "the " + join_list(position_words(weeks, numeral_ordinal)) + " week of the year";
  const Namer number = [](int week) { return std::to_string(week); };
  return (weeks.size() == 1 ? "week " : "weeks ") + join_list(name_runs(weeks, number));
}

// "on the 1st of March", and a condition for each further filter: "if it is a Monday".
class DayPhrase {
 public:
  explicit DayPhrase(const Rule& rule) : rule_(rule), lacks_months_(rule.months != 0) {
    if (!rule.dates.empty()) add(date_list(rule.dates));
    if (!rule.days.empty()) add(join_list(month_day_words(rule.days), conjunction()) + of_months());
    if (!rule.year_days.empty()) add(positions(rule.year_days) + " day" + of_year());
    if (!rule.weekdays.empty()) add_weekdays();
    if (!rule.weeks.empty()) add_scope(describe_weeks(rule.weeks));
    if (lacks_months_) add_scope(month_list(rule.months));
  }

  const std::string& days() const { return days_; }
  std::string condition() const {
    return conditions_.empty() ? "" : "if it is " + join_list(conditions_);
  }

 private:
  // A list of conditions, or of days on which a step may fall, offers a choice.
  std::string_view conjunction() const {
    const bool is_choice = rule_.frequency == Frequency::daily && rule_.interval > 1;
    return days_.empty() && !is_choice ? "and" : "or";
  }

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

// "at 5 and 20 minutes past the hour", for the fields of a clock below the hour or the minute.
std::string time_past(const Clock& clock, const std::string& unit) {
  const Bits minutes = unit == "hour" ? clock.minutes : kAllSixty;
  if (unit == "hour" && clock.seconds == bit(0) && !std::has_single_bit(minutes)) {
    return "at " + number_list(minutes) + " minutes past the hour";
  }
  std::string text = describe_clock({kAllHours, minutes, clock.seconds}).text;
  const std::string round = "every " + unit;
  if (text == round) return "on the " + unit;
  if (const std::size_t at = text.rfind(round); at != std::string::npos) {
    return text.replace(at, round.size(), "the " + unit);
  }
  return text + " of the " + unit;
}

// What is left to say of the time after "every 2 hours" and its like.
std::string time_within_slots(const Rule& rule, const Clock& clock) {
  Clock filter = clock;
  std::string offsets;
  if (rule.frequency == Frequency::hourly) filter.minutes = kAllSixty;
  if (rule.frequency == Frequency::hourly && rule.clock.minutes != 0) {
    offsets = time_past(clock, "hour");
  } else if (rule.clock.seconds != 0 && clock.seconds != bit(0) &&
             (clock.seconds != kAllSixty || rule.frequency != Frequency::secondly)) {
    offsets = time_past(clock, "minute");
  }
  const std::string stretches = describe_stretches(filter);
  return (stretches.empty() ? "" : " " + stretches) + (offsets.empty() ? "" : ", " + offsets);
}

// The times of a rule that steps by days or more, as far as it gives them.
TimePhrase time_of_day(const Rule& rule, const Clock& clock) {
  const Clock& given = rule.clock;
  if (given.minutes != 0) {
    return given.hours != 0 ? describe_clock(clock) : TimePhrase{time_past(clock, "hour"), true};
  }
  return {join_phrases({given.hours == 0 ? "" : describe_hours(given.hours),
                        given.seconds == 0 ? "" : time_past(clock, "minute")},
                       ", "),
          true};
}

// "every 2 weeks on Friday at 09:00".
std::string describe_steps(const Rule& rule, const Clock& clock, const std::string& days) {
  const std::string steps = every(rule.interval, unit_of(rule.frequency));
  if (rule.frequency < Frequency::daily) {
    const bool is_plain = rule.interval == 1 && !leaves_time_open(rule);
    return join_time_and_days(
        is_plain ? describe_clock(clock).text : steps + time_within_slots(rule, clock), days);
  }
  const TimePhrase time = time_of_day(rule, clock);
  const char* separator = time.names_times ? " " : ", ";
  if (rule.frequency > Frequency::daily || days.empty()) {
    return join_phrases({join_phrases({steps, days}, " "), time.text}, separator);
  }
  if (rule.interval > 1) {
    return join_phrases({steps, time.text}, separator) +
           (rule.puts_off ? ", put off until it falls " : ", if it falls ") + days;
  }
  const bool days_say_it =
      days.starts_with("on ") && rule.clock.hours != 0 && rule.clock.minutes != 0;
  return join_time_and_days(days_say_it ? time.text : join_phrases({steps, time.text}, separator),
                            days);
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
  // A rule that says nothing of the time within its period plainly repeats that of its start.
  const Clock& given = rule.clock;
  const bool gives_some = given.seconds != 0 ||
                          (given.minutes != 0 && rule.frequency > Frequency::minutely) ||
                          (given.hours != 0 && rule.frequency > Frequency::hourly);
  if (!leaves_time_open(rule) || !gives_some) return {};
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
