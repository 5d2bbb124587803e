#include "schedule/english.hpp"

#include <array>

#include "schedule/text.hpp"

namespace cron::schedule {
namespace {

std::string two_digits(int number) {
  return (number < 10 ? "0" : "") + std::to_string(number);
}

std::string ordinal_word(int number) {
  constexpr std::array<std::string_view, 5> kWords{"first", "second", "third", "fourth", "fifth"};
  return number <= 5 ? std::string(kWords.at(static_cast<std::size_t>(number - 1)))
                     : numeral_ordinal(number);
}

}  // namespace

std::string join_list(const Words& items, std::string_view conjunction) {
  std::string text;
  for (std::size_t i = 0; i < items.size(); ++i) {
    if (i > 0) text += i + 1 < items.size() ? ", " : " " + std::string(conjunction) + " ";
    text += items[i];
  }
  return text;
}

std::string join_phrases(const Words& phrases, std::string_view separator) {
  std::string text;
  for (const std::string& phrase : phrases) {
    if (!phrase.empty()) text.append(text.empty() ? "" : separator).append(phrase);
  }
  return text;
}

std::string counted(std::int64_t count, std::string_view noun) {
  return std::to_string(count) + " " + std::string(noun) + (count == 1 ? "" : "s");
}

std::string every(std::int64_t count, std::string_view noun) {
  return "every " + (count == 1 ? std::string(noun) : counted(count, noun));
}

std::string numeral_ordinal(int number) {
  constexpr std::array<std::string_view, 4> kEndings{"th", "st", "nd", "rd"};
  const bool is_plain = number % 10 > 3 || number % 100 / 10 == 1;
  return std::to_string(number).append(
      kEndings.at(is_plain ? 0 : static_cast<std::size_t>(number % 10)));
}

std::string position_words(int position) {
  if (position == -1) return "last";
  return position > 0 ? ordinal_word(position) : ordinal_word(-position) + "-to-last";
}

Words position_words(const std::vector<int>& positions, const Namer& from_start) {
  const auto first_positive = std::lower_bound(positions.begin(), positions.end(), 0);
  Words words = name_runs({first_positive, positions.end()}, from_start);
  std::for_each(positions.begin(), first_positive,
                [&](int position) { words.push_back(position_words(position)); });
  return words;
}

std::vector<int> members(Bits bits) {
  std::vector<int> values;
  for_each_bit(bits, [&](int value) { values.push_back(value); });
  return values;
}

Words name_runs(const std::vector<int>& values, const Namer& name) {
  Words words;
  for (std::size_t first = 0; first < values.size();) {
    std::size_t last = first;
    while (last + 1 < values.size() && values[last + 1] == values[last] + 1) ++last;
    if (last < first + 2) last = first;
    words.push_back(name(values[first]) + (last > first ? " to " + name(values[last]) : ""));
    first = last + 1;
  }
  return words;
}

int common_step(const std::vector<int>& values) {
  if (values.size() < 2) return 0;
  const int step = values[1] - values[0];
  const auto differs = [step](int one, int next) { return next - one != step; };
  return std::adjacent_find(values.begin(), values.end(), differs) == values.end() ? step : 0;
}

std::string clock_text(int time, bool with_seconds) {
  const std::string text = two_digits(time / kHour) + ":" + two_digits(time / kMinute % 60);
  return with_seconds || time % kMinute != 0 ? text + ":" + two_digits(time % kMinute) : text;
}

std::string date_text(DayNumber day) {
  const Date date = date_of(day);
  return std::to_string(date.day) + " " + std::string(month_name(date.month)) + " " +
         std::to_string(date.year);
}

std::string moment_text(WallTime time) {
  return date_text(day_of(time)) + " at " + clock_text(second_of_day(time));
}

std::string span_text(Span span) {
  using std::chrono::milliseconds;
  Words words;
  const auto take_unit = [&](Span unit, std::string_view noun) {
    if (span >= unit) words.push_back(counted(span / unit, noun));
    span %= unit;
  };
  if (span % std::chrono::weeks(1) == Span::zero()) take_unit(std::chrono::weeks(1), "week");
  take_unit(std::chrono::days(1), "day");
  take_unit(std::chrono::hours(1), "hour");
  take_unit(std::chrono::minutes(1), "minute");
  take_unit(std::chrono::seconds(1), "second");
  take_unit(milliseconds(1), "millisecond");
  take_unit(kTick, "microsecond");
  return join_list(words);
}

std::string weekday_list(Bits weekdays, std::string_view conjunction) {
  // The list starts on Monday, or else where a run across the weekend starts.
  int start = 1;
  const bool spans_weekend = has_bit(weekdays, 0) && has_bit(weekdays, 1);
  if (spans_weekend && weekdays != kAllWeekdays) {
    for (start = 7; has_bit(weekdays, start - 1);) --start;
  }
  const Bits two_weeks = weekdays | weekdays << 7U;
  const Namer name = [](int day) { return std::string(weekday_name(day % 7)); };
  return join_list(name_runs(members(two_weeks & (kAllWeekdays << start)), name), conjunction);
}

std::string month_list(Bits months) {
  int start = 1;
  if (has_bit(months, 12) && has_bit(months, 1) && months != kAllMonths) {
    for (start = 12; has_bit(months, start - 1);) --start;
  }
  const Bits two_years = months | months << 12U;
  const Namer name = [](int month) { return std::string(month_name((month - 1) % 12 + 1)); };
  return join_list(name_runs(members(two_years & (bits_below(12) << start)), name));
}

Words month_day_words(const MonthDays& days) {
  const std::vector<int> numbers = members(days.numbers);
  const int step = numbers.size() > 4 ? common_step(numbers) : 0;
  Words words;
  if (step > 1) {
    words.push_back("every " + position_words(step) + " day from the " +
                    numeral_ordinal(numbers.front()) + " to the " +
                    numeral_ordinal(numbers.back()));
  } else if (!numbers.empty()) {
    words = name_runs(numbers, numeral_ordinal);
    words.front().insert(0, "the ");
  }
  for (int distance = 30; distance >= 0; --distance) {
    if (has_bit(days.before_last, distance)) {
      words.push_back("the " + position_words(-distance - 1) + " day");
    }
  }
  return words;
}

Words nth_weekday_words(const std::vector<NthWeekday>& weekdays) {
  Words words;
  for (int day = 1; day <= 7; ++day) {
    std::vector<int> positions;
    for (const NthWeekday& nth : weekdays) {
      if (nth.weekday == day % 7) positions.push_back(nth.position);
    }
    if (positions.empty()) continue;
    words.push_back("the " + join_list(position_words(positions, ordinal_word)) + " " +
                    std::string(weekday_name(day % 7)));
  }
  return words;
}

}  // namespace cron::schedule
