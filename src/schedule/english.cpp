#include "schedule/english.hpp"

#include <array>
#include <utility>

#include "schedule/text.hpp"

namespace cron::schedule {
namespace {

constexpr std::array<std::pair<Span, std::string_view>, 7> kSpanUnits{
    {{std::chrono::weeks(1), "week"},
     {std::chrono::days(1), "day"},
     {std::chrono::hours(1), "hour"},
     {std::chrono::minutes(1), "minute"},
     {std::chrono::seconds(1), "second"},
     {std::chrono::milliseconds(1), "millisecond"},
     {kTick, "microsecond"}}};

std::string two_digits(int number) {
  return (number < 10 ? "0" : "") + std::to_string(number);
}

std::string ordinal_word(int number) {
  constexpr std::array<std::string_view, 5> kWords{"first", "second", "third", "fourth", "fifth"};
  return number <= 5 ? std::string(kWords.at(static_cast<std::size_t>(number - 1)))
                     : numeral_ordinal(number);
}

// The members from 1 to `size`, which go round. Where three or more in a row cross the end, as in
// November to February, they start with that run and count on past `size`.
std::vector<int> round_members(Bits bits, int size) {
  const Bits round = bits & (bits_below(size) << 1U);
  const Bits twice = round | round << size;
  const int start = seek_bit(~twice, size, Direction::backward) + 1;
  const int end = seek_bit(~twice, size + 1, Direction::forward);
  const bool wraps = start <= size && end > size + 1 && end - start >= 3;
  return members(twice & (bits_below(size) << (wraps ? start : 1)));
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
  Words words;
  for (const auto& [unit, noun] : kSpanUnits) {
    const bool leaves_part_of_week = unit > std::chrono::days(1) && span % unit != Span::zero();
    if (span < unit || leaves_part_of_week) continue;
    words.push_back(counted(span / unit, noun));
    span %= unit;
  }
  return join_list(words);
}

std::string short_span_text(Span span) {
  constexpr std::int64_t kMostOfOneUnit = 180;
  const auto* const whole =
      std::find_if(kSpanUnits.begin(), kSpanUnits.end(),
                   [span](const auto& unit) { return span % unit.first == Span::zero(); });
  const std::int64_t count = span / whole->first;
  return count <= kMostOfOneUnit ? counted(count, whole->second) : span_text(span);
}

std::string number_list(Bits bits) {
  return join_list(name_runs(members(bits), [](int number) { return std::to_string(number); }));
}

std::string weekday_list(Bits weekdays, std::string_view conjunction) {
  const Namer name = [](int day) { return std::string(weekday_name(day % 7)); };
  return join_list(name_runs(round_members(weekdays | weekdays << 7U, 7), name), conjunction);
}

std::string month_list(Bits months) {
  const Namer name = [](int month) { return std::string(month_name((month - 1) % 12 + 1)); };
  return join_list(name_runs(round_members(months, 12), name));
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

std::string join_time_and_days(const std::string& time, const std::string& days) {
  std::string_view rest = days;
  take_word(rest);
  const std::string weekdays(rest);
  const bool is_run = read_weekday_name(take_word(rest)) && take_word(rest) == "to";
  if (!is_run) return join_phrases({time, days}, " ");
  return time.empty() ? "from " + weekdays : time + ", " + weekdays;
}

}  // namespace cron::schedule
