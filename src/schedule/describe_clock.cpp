// The times of day of a cron expression or a rule, in English.
#include "schedule/english.hpp"
#include "schedule/time_set.hpp"

namespace cron::schedule {
namespace {

constexpr int kMostListedTimes = 6;
constexpr std::size_t kMostStretches = 4;

int lowest(Bits bits) {
  return seek_bit(bits, 0, Direction::forward);
}

int highest(Bits bits) {
  return seek_bit(bits, 63, Direction::backward);
}

// The step of values that start at 0 and stay evenly spaced from one round to the next, or 0.
int even_step(Bits bits, int round) {
  const std::vector<int> values = members(bits);
  const int step = common_step(values);
  return values.front() == 0 && values.back() + step == round ? step : 0;
}

// The runs of hours in a row. One that crosses midnight comes last and ends before it starts.
std::vector<Range<int>> hour_runs(Bits hours) {
  std::vector<Range<int>> runs;
  for_each_bit(hours, [&](int hour) {
    if (runs.empty() || runs.back().last + 1 != hour) runs.push_back({hour, hour});
    runs.back().last = hour;
  });
  if (runs.size() > 1 && runs.front().first == 0 && runs.back().last == 23) {
    runs.back().last = runs.front().last;
    runs.erase(runs.begin());
  }
  return runs;
}

// "from 09:00 to 17:45", given the first and last time within an hour.
std::string during_hours(Bits hours, Range<int> within) {
  if (hours == kAllHours) return {};
  const std::vector<Range<int>> runs = hour_runs(hours);
  if (runs.size() > kMostStretches) {
    const int step = even_step(hours, 24);
    if (step == 0) return "during hours " + number_list(hours);
    return "during every " + position_words(step) + " hour";
  }
  const bool with_seconds = within.first % kMinute != 0 || within.last % kMinute != 0;
  Words words;
  for (const Range<int>& run : runs) {
    words.push_back("from " + clock_text(run.first * kHour + within.first, with_seconds) + " to " +
                    clock_text(run.last * kHour + within.last, with_seconds));
  }
  return join_list(words);
}

// "every 5 minutes", or "at 5 and 20 minutes past every hour".
std::string within_rounds(Bits bits, std::string_view unit, std::string_view round) {
  const std::string noun(unit);
  if (const int step = even_step(bits, 60); step != 0) return every(step, unit);
  const std::string past = " past " + std::string(round);
  if (const int step = common_step(members(bits)); step != 0 && std::popcount(bits) > 3) {
    return every(step, unit) + " from " + std::to_string(lowest(bits)) + " to " +
           counted(highest(bits), unit) + past;
  }
  return "at " + number_list(bits) + " " + noun + (bits == bit(1) ? "" : "s") + past;
}

std::string list_times(const TimeSet& times) {
  Words words;
  for (int i = 0; i < times.size(); ++i) {
    words.push_back(clock_text(times.at(i), times.clock().seconds != bit(0)));
  }
  return "at " + join_list(words);
}

// One time in each of its hours.
TimePhrase describe_hourly(const Clock& clock) {
  const TimeSet times(clock);
  const int past = times.at(0) % kHour;
  if (clock.hours == kAllHours && past != 0) {
    return {"at " + span_text(std::chrono::seconds(past)) + " past every hour", false};
  }
  if (const int step = even_step(clock.hours, 24); step != 0 && past == 0 && times.size() > 2) {
    return {every(step, "hour"), false};
  }
  if (times.size() > 3 && hour_runs(clock.hours).size() == 1) {
    return {"every hour " + during_hours(clock.hours, {past, past}), false};
  }
  if (const int step = common_step(members(clock.hours)); step != 0 && times.size() > 4) {
    return {every(step, "hour") + " from " + clock_text(times.at(0)) + " to " +
                clock_text(times.at(times.size() - 1)),
            false};
  }
  return {list_times(times), true};
}

// One time in each of its minutes.
std::string describe_minutely(const Clock& clock) {
  const int second = lowest(clock.seconds);
  const Range<int> within{lowest(clock.minutes) * kMinute, highest(clock.minutes) * kMinute};
  const std::string hours = during_hours(clock.hours, within);
  const std::string past = "at " + counted(second, "second") + " past ";
  if (clock.minutes == kAllSixty && second != 0) {
    return join_phrases({past + "every minute", hours}, " ");
  }
  const std::string seconds = second == 0 ? "" : past + "the minute";
  const char* round = hours.empty() ? "every hour" : "the hour";
  std::string minutes = join_phrases({within_rounds(clock.minutes, "minute", round), hours}, " ");
  if (std::has_single_bit(clock.hours)) {
    const int step = common_step(members(clock.minutes));
    minutes = step != 0
                  ? every(step, "minute") + " " + hours
                  : within_rounds(clock.minutes, "minute", clock_text(lowest(clock.hours) * kHour));
  }
  return join_phrases({minutes, seconds}, ", ");
}

}  // namespace

std::string describe_stretches(const Clock& clock) {
  const Range<int> within{lowest(clock.minutes) * kMinute, highest(clock.minutes) * kMinute};
  if (clock.minutes == kAllSixty) return during_hours(clock.hours, within);
  const bool is_one_minute = std::has_single_bit(clock.minutes);
  if (std::has_single_bit(clock.hours) &&
      (is_one_minute || common_step(members(clock.minutes)) == 1)) {
    return during_hours(clock.hours, {within.first, within.last + kMinute - 1});
  }
  const int step = even_step(clock.minutes, 60);
  const std::string minutes =
      step != 0 ? "during every " + position_words(step) + " minute"
                : std::string("during minute") + (is_one_minute ? " " : "s ") +
                      number_list(clock.minutes) +
                      (clock.hours == kAllHours ? " of every hour" : " of the hour");
  return join_phrases({minutes, during_hours(clock.hours, within)}, " ");
}

TimePhrase describe_clock(const Clock& clock) {
  const bool has_one_second = std::has_single_bit(clock.seconds);
  if (has_one_second && std::has_single_bit(clock.minutes)) return describe_hourly(clock);
  const TimeSet times(clock);
  if (times.size() <= kMostListedTimes) return {list_times(times), true};
  if (has_one_second) return {describe_minutely(clock), false};
  const std::string stretches = describe_stretches(clock);
  const char* round = stretches.empty() ? "every minute" : "the minute";
  return {join_phrases({within_rounds(clock.seconds, "second", round), stretches}, " "), false};
}

std::string describe_hours(Bits hours) {
  if (std::popcount(hours) > kMostListedTimes)
    return join_phrases({"once an hour", during_hours(hours, {0, kHour - kMinute})}, " ");
  Words words;
  for_each_bit(hours, [&](int hour) { words.push_back(clock_text(hour * kHour)); });
  return "in the " + join_list(words) + (words.size() == 1 ? " hour" : " hours");
}

}  // namespace cron::schedule
