#include "schedule/cron_field.hpp"

#include <bitset>
#include <string>

#include "schedule/text.hpp"

namespace cron::schedule {
namespace {

enum class Naming { none, months, weekdays, undecided_weekdays };

struct Field {
  std::string_view name;
  Range<int> numbers;
  int size;  // how many different values it has
  Naming naming;
  std::string_view takes;
  std::string_view unit;  // for @every, if the field's values are all as long
};

constexpr Field kSecond{"second", {0, 59}, 60, Naming::none, "0 to 59", "s"};
constexpr Field kMinuteField{"minute", {0, 59}, 60, Naming::none, "0 to 59", "m"};
constexpr Field kHourField{"hour", {0, 23}, 24, Naming::none, "0 to 23", "h"};
constexpr Field kDayField{"day", {1, 31}, 31, Naming::none, "1 to 31, ?, L, L-n, nW, LW and L-nW",
                          "d"};
constexpr Field kMonth{"month", {1, 12}, 12, Naming::months, "1 to 12 and JAN to DEC", ""};
constexpr Field kYear{"year",       kYears,         kYears.last - kYears.first + 1,
                      Naming::none, "1970 to 9999", ""};
constexpr Field kUnixWeekday{
    "weekday",
    {0, 7},
    7,
    Naming::weekdays,
    "0 to 7 (both are Sunday), SUN to SAT, ?, L, dL and d#n with n from 1 to 5",
    "d"};
constexpr Field kQuartzWeekday{
    "weekday",
    {1, 7},
    7,
    Naming::weekdays,
    "1 (Sunday, in Quartz) to 7, SUN to SAT, ?, L, dL and d#n with n from 1 to 5",
    "d"};
constexpr Field kUndecidedWeekday{
    "weekday",
    {0, 7},
    7,
    Naming::undecided_weekdays,
    "a number up to 7, SUN to SAT, ?, L, dL and d#n with n from 1 to 5",
    "d"};

// One entry of a field's comma list.
class Item {
 public:
  Item(const Field& field, std::string_view text) : field_(field), text_(text) {}

  // Visits the values of "*", "a", "a-b" or any of them with "/n". Sunday is the field's first.
  template <typename Visit>
  void for_each_value(const Visit& visit) const {
    const Halves halves = cut(text_, '/');
    const Range<int> range = read_range(halves.head, halves.tail.has_value());
    const int step = halves.tail ? read_step(*halves.tail) : 1;
    const int end = field_.numbers.first + field_.size;
    for (int value = range.first; value <= range.last; value += step) {
      visit(value < end ? value : value - field_.size);
    }
  }

  int read_value(std::string_view text) const {
    if (const std::optional<std::int64_t> number = read_number(text)) return checked(*number);
    std::optional<int> named;
    if (field_.naming == Naming::months) named = read_month_name(text);
    if (is_weekday()) named = read_weekday_name(text);
    if (!named) refuse_item();
    return is_weekday() ? *named + field_.numbers.first : *named;
  }

  int read_count(std::string_view text, Range<std::int64_t> allowed) const {
    const std::optional<std::int64_t> number = read_number(text);
    if (!number || !allowed.contains(*number)) refuse_item();
    return static_cast<int>(*number);
  }

  // 0 is Sunday.
  int as_weekday(int value) const { return (value - field_.numbers.first) % 7; }

 private:
  bool is_weekday() const { return field_.naming >= Naming::weekdays; }

  std::string place() const {
    return quote(text_) + " in the " + std::string(field_.name) + " field";
  }

  std::string allowed() const {
    return "The " + std::string(field_.name) + " field takes " + std::string(field_.takes) +
           ", as well as *, ranges (a-b), steps (*/n, a/n, a-b/n) and comma lists.";
  }

  int checked(std::int64_t number) const {
    if (number < field_.numbers.first || number > field_.numbers.last) {
      refuse(place() + out_of_range(field_.numbers.first, field_.numbers.last), allowed(),
             range_hint(number));
    }
    if (field_.naming == Naming::undecided_weekdays) refuse_ambiguous(static_cast<int>(number));
    return static_cast<int>(number);
  }

  std::string range_hint(std::int64_t number) const {
    if (&field_ == &kHourField && number == 24) return "Midnight is hour 0.";
    if (&field_ == &kQuartzWeekday && number == 0) return "Write SUN, or start with DIALECT=UNIX.";
    return {};
  }

  // The last value may lie past the field's end, for a range that wraps.
  Range<int> read_range(std::string_view text, bool has_step) const {
    const int top = field_.numbers.first + field_.size - 1;
    if (text == "*" || (text == "?" && (is_weekday() || &field_ == &kDayField))) {
      return {field_.numbers.first, top};
    }
    const Halves ends = cut(text, '-');
    const int written = read_value(ends.head);
    const int first = written > top ? written - field_.size : written;
    if (!ends.tail) return {first, has_step ? top : first};
    const int last = read_value(*ends.tail);
    if (last == written) return {first, first};
    if (last < first && &field_ == &kYear) {
      refuse(place() + " runs backwards", "A range of years may not wrap.",
             "Put the earlier year first.");
    }
    return {first, last < first ? last + field_.size : last};
  }

  int read_step(std::string_view text) const {
    const std::optional<std::int64_t> step = read_number(text);
    if (!step) refuse_item();
    if (*step >= 1 && *step <= field_.size) return static_cast<int>(*step);
    refuse(place() + (*step == 0 ? " has a step of 0" : " has too large a step"),
           "A step starts again with its field, so here it must be from 1 to " +
               std::to_string(field_.size) + ".",
           step_hint(*step > 0 && *step < 100'000 ? std::to_string(*step) : "5"));
  }

  std::string step_hint(const std::string& step) const {
    if (!field_.unit.empty()) {
      return "For evenly spaced runs, use an interval such as \"@every " + step +
             std::string(field_.unit) + "\".";
    }
    return "For evenly spaced runs, use @every or a rule such as \"FREQ=" +
           std::string(&field_ == &kYear ? "YEARLY" : "MONTHLY") + ";INTERVAL=" + step + "\".";
  }

  [[noreturn]] void refuse_item() const {
    std::string hint;
    if (contains(text_, ':')) {
      hint = "The minute and the hour are separate fields, minute first: 9:30 is \"30 9 * * *\".";
    } else if (lower_case(text_).ends_with("am") || lower_case(text_).ends_with("pm")) {
      hint = "Hours run from 0 to 23: 9 pm is \"0 21 * * *\".";
    } else if (text_.empty()) {
      hint = "A list has no space or second comma after a comma.";
    } else if ((!is_weekday() && read_weekday_name(text_.substr(0, 3))) ||
               (&field_ != &kMonth && read_month_name(text_.substr(0, 3)))) {
      hint =
          "Five fields are minute, hour, day, month and weekday; a sixth, the second, goes first.";
    }
    refuse("cannot read " + place(), allowed(), hint);
  }

  [[noreturn]] void refuse_ambiguous(int number) const {
    const std::string quartz = number == 0 ? "not allowed" : std::string(weekday_name(number - 1));
    refuse(place() + " is ambiguous",
           "Weekday " + std::to_string(number) + " is " + std::string(weekday_name(number % 7)) +
               " in Unix cron and Spring, but " + quartz + " in Quartz.",
           "Write weekdays as names, such as MON-FRI, or start the schedule with DIALECT=UNIX or "
           "DIALECT=QUARTZ.");
  }

  const Field& field_;
  std::string_view text_;
};

Bits parse_plain_field(const Field& field, std::string_view text) {
  if (text == "*") return bits_below(field.size) << field.numbers.first;
  Bits bits = 0;
  for_each_item(text, ',', [&](std::string_view entry) {
    Item(field, entry).for_each_value([&](int value) { bits |= bit(value); });
  });
  return bits;
}

void add_day(std::string_view text, Cron& cron) {
  const Item item(kDayField, text);
  const bool is_nearest = take_last(text, "W");
  MonthDays& days = is_nearest ? cron.nearest_weekdays : cron.days;
  if (equals(text, "L") || text == "$") {
    days.before_last |= bit(0);
  } else if (take(text, "L-")) {
    days.before_last |= bit(item.read_count(text, {0, 30}));
  } else if (is_nearest) {
    days.numbers |= bit(item.read_value(text));
  } else {
    item.for_each_value([&](int day) { days.numbers |= bit(day); });
  }
}

void add_weekday(const Field& field, std::string_view text, Weekdays& weekdays) {
  constexpr int kSaturday = 6;
  const Item item(field, text);
  const Halves nth = cut(text, '#');
  if (equals(text, "L")) {
    weekdays.every |= bit(kSaturday);
  } else if (nth.tail) {
    const int position = item.read_count(*nth.tail, {1, 5});
    weekdays.nth.push_back({position, item.as_weekday(item.read_value(nth.head))});
  } else if (take_last(text, "L")) {
    weekdays.nth.push_back({-1, item.as_weekday(item.read_value(text))});
  } else {
    item.for_each_value([&](int value) { weekdays.every |= bit(item.as_weekday(value)); });
  }
}

}  // namespace

Bits parse_second_field(std::string_view text) {
  return parse_plain_field(kSecond, text);
}

Bits parse_minute_field(std::string_view text) {
  return parse_plain_field(kMinuteField, text);
}

Bits parse_hour_field(std::string_view text) {
  return parse_plain_field(kHourField, text);
}

Bits parse_month_field(std::string_view text) {
  return parse_plain_field(kMonth, text);
}

void parse_day_field(std::string_view text, Cron& cron) {
  if (text == "*") {
    cron.days.numbers = kAllMonthDays;
    return;
  }
  for_each_item(text, ',', [&](std::string_view entry) { add_day(entry, cron); });
}

std::vector<int> parse_year_field(std::string_view text) {
  if (text == "*") return {};
  std::bitset<kYears.last + 1> is_named;
  std::vector<int> years;
  for_each_item(text, ',', [&](std::string_view entry) {
    Item(kYear, entry).for_each_value([&](int year) {
      if (!is_named[static_cast<std::size_t>(year)]) years.push_back(year);
      is_named[static_cast<std::size_t>(year)] = true;
    });
  });
  std::sort(years.begin(), years.end());
  if (years.size() == kYear.size) years.clear();
  return years;
}

Weekdays parse_weekday_field(std::string_view text, std::optional<Dialect> dialect) {
  if (text == "*") return {kAllWeekdays};
  const Field& decided = dialect == Dialect::quartz ? kQuartzWeekday : kUnixWeekday;
  Weekdays weekdays;
  for_each_item(text, ',', [&](std::string_view entry) {
    add_weekday(dialect ? decided : kUndecidedWeekday, entry, weekdays);
  });
  sort_unique(weekdays.nth);
  return weekdays;
}

}  // namespace cron::schedule
