#include "unit/schedule_model.hpp"

#include <algorithm>
#include <memory>
#include <set>

namespace cron::test {
namespace {

namespace chrono = std::chrono;

constexpr Seconds kDay = 86'400;
constexpr std::array<const char*, 7> kWeekdays{"SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT"};

struct Date {
  explicit Date(Seconds number) {
    const chrono::sys_days today{chrono::days(number)};
    const chrono::year_month_day date(today);
    year = int(date.year());
    month = int(unsigned(date.month()));
    day = int(unsigned(date.day()));
    weekday = int(chrono::weekday(today).c_encoding());
    month_length = int(unsigned((date.year() / date.month() / chrono::last).day()));
    year_day = int((today - chrono::sys_days(date.year() / 1 / 1)).count()) + 1;
    year_length = date.year().is_leap() ? 366 : 365;
  }

  int year, month, day, weekday, month_length, year_day, year_length;
};

template <typename Values>
bool holds(const Values& values, Seconds value) {
  return std::find(values.begin(), values.end(), value) != values.end();
}

// Whether a list of positions is empty, or has the `index`th of `size` from either end.
bool allows(const std::vector<int>& positions, Seconds index, Seconds size = -1) {
  return positions.empty() || holds(positions, index) || holds(positions, index - size - 1);
}

// A scan asks about each day many times in a row.
std::function<bool(Seconds)> remember_last(std::function<bool(Seconds)> test) {
  return [test = std::move(test), last = Seconds{-1}, answer = false](Seconds day) mutable {
    if (day != last) answer = test(last = day);
    return answer;
  };
}

bool is_nearest_weekday(Seconds number, int target) {
  const Date date(number);
  if (target > date.month_length) return false;
  for (const int shift : {0, -1, 1, -2, 2}) {
    const int weekday = Date(number - date.day + target + shift).weekday;
    if (target + shift >= 1 && target + shift <= date.month_length && weekday % 6 != 0) {
      return date.day == target + shift;
    }
  }
  return false;
}

struct ModelRule {
  int frequency;  // 0 is SECONDLY, 6 is YEARLY
  int interval;
  int week_start;
  Seconds anchor;
  std::vector<int> months{}, weeks{}, year_days{}, days{}, weekdays{}, ordinals{};
  std::vector<int> hours{}, minutes{}, seconds{}, positions{};
  std::vector<Seconds> excluded{};

  Seconds period(Seconds time) const {
    if (frequency < 4) return time / std::array<Seconds, 4>{1, 60, 3600, kDay}[frequency];
    if (frequency == 4) return (time / kDay + 4 - week_start) / 7;
    const Date date(time / kDay);
    return frequency == 5 ? date.year * 12 + date.month : date.year;
  }

  bool has_day(Seconds number) const {
    const Date date(number);
    // A week belongs to the year of its fourth day.
    const Date middle(number - (date.weekday - week_start + 7) % 7 + 3);
    const int week = (middle.year_day + 6) / 7;
    const bool in_year = frequency == 6 && months.empty();
    const int day = in_year ? date.year_day : date.day;
    const int left = (in_year ? date.year_length : date.month_length) - day;
    return allows(months, date.month) && allows(days, date.day, date.month_length) &&
           allows(year_days, date.year_day, date.year_length) &&
           allows(weeks, week, week + (middle.year_length - middle.year_day) / 7) &&
           allows(weekdays, date.weekday) &&
           allows(ordinals, (day + 6) / 7, (day + 6) / 7 + left / 7) && !holds(excluded, number);
  }

  bool has_time(Seconds time) const {
    return allows(seconds, time % 60) && allows(minutes, time / 60 % 60) &&
           allows(hours, time / 3600 % 24);
  }

  void fill_from_anchor() {
    const Date date(anchor / kDay);
    if (frequency > 0 && seconds.empty()) seconds = {int(anchor % 60)};
    if (frequency > 1 && minutes.empty()) minutes = {int(anchor / 60 % 60)};
    if (frequency > 2 && hours.empty()) hours = {int(anchor / 3600 % 24)};
    if (frequency < 4 || !days.empty() || !weekdays.empty() || !year_days.empty()) return;
    if (frequency == 4 || !weeks.empty()) {
      weekdays = {date.weekday};
      return;
    }
    days = {date.day};
    if (frequency == 6 && months.empty()) months = {date.month};
  }

  // The times of the period that holds `time`, after BYSETPOS.
  std::vector<Seconds> times_around(Seconds time, Seconds tick) const {
    const Seconds unit = std::array<Seconds, 4>{1, 60, 3600, kDay}[std::min(frequency, 3)];
    Seconds start = time - time % unit;
    while (period(start - unit) == period(time)) start -= unit;
    std::vector<Seconds> all;
    for (; period(start) == period(time); start += unit) {
      if (!has_day(start / kDay)) continue;
      for (Seconds one = start; one < start + unit; one += tick) {
        if (has_time(one)) all.push_back(one);
      }
    }
    std::vector<Seconds> kept;
    for (Seconds i = 0; i < std::ssize(all); ++i) {
      if (allows(positions, i + 1, std::ssize(all))) kept.push_back(all[i]);
    }
    return kept;
  }

  std::function<bool(Seconds)> test(Seconds tick) const {
    return [rule = *this, tick,
            has_day = remember_last([rule = *this](Seconds day) { return rule.has_day(day); }),
            known = Seconds{-1}, kept = std::vector<Seconds>()](Seconds time) mutable {
      if (!has_day(time / kDay) || !rule.has_time(time)) return false;
      if ((rule.period(time) - rule.period(rule.anchor)) % rule.interval != 0) return false;
      if (rule.positions.empty()) return true;
      if (known != rule.period(time)) kept = rule.times_around(time, tick);
      known = rule.period(time);
      return holds(kept, time);
    };
  }
};

// Keeps the first `count` times from the anchor on, as far as it is asked.
std::function<bool(Seconds)> counted(std::function<bool(Seconds)> names, Seconds anchor, int count,
                                     Seconds tick) {
  return [names = std::move(names), anchor, count, tick, next = anchor](Seconds time) mutable {
    for (; next <= time && count > 0; next += tick) count -= names(next) ? 1 : 0;
    return time >= anchor && time < next && names(time);
  };
}

}  // namespace

ModelMaker::Field ModelMaker::field(int low, int high, int open_one_in) {
  const int size = high - low + 1;
  Field made{"", std::vector<bool>(high + 1)};
  const bool is_open = one_in(open_one_in);
  for (int items = is_open ? 1 : between(1, 3); items > 0; --items) {
    const bool is_star = is_open || one_in(5);
    const int first = is_star ? low : between(low, high);
    const int last = is_star ? high : one_in(2) ? first : between(low, high);
    const int step = !is_open && (is_star || (last != first && one_in(2))) ? between(2, size) : 1;
    made.text += made.text.empty() ? "" : ",";
    made.text +=
        is_star ? "*" : std::to_string(first) + (last == first ? "" : "-" + std::to_string(last));
    made.text += step > 1 ? "/" + std::to_string(step) : "";
    for (int i = 0; i <= (last - first + size) % size; i += step) {
      made.has[low + (first - low + i) % size] = true;
    }
  }
  return made;
}

ModelPart ModelMaker::cron() {
  const bool has_seconds = tick_ == 1 && !one_in(3);
  const Field second = has_seconds ? field(0, 59, 3) : Field{"", {true}};
  const Field minute = field(0, 59, 3);
  const Field hour = field(0, 23, 3);
  Field day = field(1, 31, tick_ == 1 ? 1 : 2);
  const Field month = field(1, 12, tick_ == 1 || !one_in(4) ? 1 : 4);
  Field weekday = field(0, 6, 2);
  const int before_last = one_in(6) ? between(0, 30) : -1;
  const int nearest = one_in(6) ? between(1, 31) : 99;
  const int nth = one_in(6) ? between(0, 5) : -1;
  const int nth_weekday = between(0, 6);
  if (before_last >= 0) day.text += ",L-" + std::to_string(before_last);
  if (nearest <= 31) day.text += "," + std::to_string(nearest) + "W";
  if (nth >= 0)
    weekday.text +=
        "," + std::to_string(nth_weekday) + (nth == 0 ? "L" : "#" + std::to_string(nth));
  const auto has_day = remember_last([=](Seconds number) {
    const Date date(number);
    const bool is_nth = nth == 0 ? date.day + 7 > date.month_length : (date.day + 6) / 7 == nth;
    const bool by_day = day.has[date.day] || date.month_length - date.day == before_last ||
                        is_nearest_weekday(number, nearest);
    const bool by_weekday = weekday.has[date.weekday] || (date.weekday == nth_weekday && is_nth);
    const bool needs_both = day.text[0] == '*' || weekday.text[0] == '*';
    return month.has[date.month] && (needs_both ? by_day && by_weekday : by_day || by_weekday);
  });
  return {.text = second.text + " " + minute.text + " " + hour.text + " " + day.text + " " +
                  month.text + " " + weekday.text,
          .names =
              [=](Seconds time) {
                return (has_seconds ? second.has[time % 60] : time % 60 == 0) &&
                       minute.has[time / 60 % 60] && hour.has[time / 3600 % 24] &&
                       has_day(time / kDay);
              },
          .is_continuous = minute.text[0] == '*' || !holds(hour.has, 0),
          .matches_minutes = !has_seconds};
}

std::vector<int> ModelMaker::some(int low, int high, bool may_be_negative,
                                  const std::string& clause, std::string& text) {
  std::vector<int> values(between(1, 5));
  text += ";" + clause;
  for (int& value : values) {
    value = between(low, high) * (may_be_negative && one_in(3) ? -1 : 1);
    text += (&value == values.data() ? "=" : ",") + std::to_string(value);
  }
  return values;
}

ModelPart ModelMaker::rule(Seconds wall_anchor) {
  constexpr std::array<const char*, 7> kFrequencies{"SECONDLY", "MINUTELY", "HOURLY", "DAILY",
                                                    "WEEKLY",   "MONTHLY",  "YEARLY"};
  const int frequency = tick_ == 1 ? between(0, 3) : between(1, 6);
  ModelRule rule{frequency, one_in(2) ? 1 : between(2, frequency < 3 ? 70 : 3), between(0, 6),
                 wall_anchor};
  std::string text = std::string("RRULE:FREQ=") + kFrequencies[frequency] +
                     ";INTERVAL=" + std::to_string(rule.interval) +
                     ";WKST=" + kWeekdays[rule.week_start];
  const auto has_date_filter = [&](int n) { return tick_ != 1 && one_in(n); };
  if (has_date_filter(6)) rule.months = some(1, 12, false, "BYMONTH", text);
  if (has_date_filter(8)) rule.weeks = some(1, one_in(2) ? 2 : 53, true, "BYWEEKNO", text);
  if (has_date_filter(10)) rule.year_days = some(1, 366, true, "BYYEARDAY", text);
  if (has_date_filter(5)) rule.days = some(1, 31, true, "BYMONTHDAY", text);
  if (frequency >= 5 && one_in(4)) {
    rule.weekdays = {between(0, 6)};
    rule.ordinals = {between(1, 5) * (one_in(2) ? -1 : 1)};
    text += ";BYDAY=" + std::to_string(rule.ordinals[0]) + kWeekdays[rule.weekdays[0]];
  } else if (one_in(3)) {
    rule.weekdays = some(0, 6, false, "BYDAY", text);
  }
  if (one_in(3)) rule.hours = some(0, one_in(2) ? 3 : 23, false, "BYHOUR", text);
  if (one_in(3)) rule.minutes = some(0, 59, false, "BYMINUTE", text);
  if (tick_ == 1 && one_in(3)) rule.seconds = some(0, 59, false, "BYSECOND", text);
  if (one_in(5)) rule.positions = some(1, 4, true, "BYSETPOS", text);
  if (one_in(6)) {
    text += ";EXCLUDE=holidays";
    for (const auto day : world_.calendars.at("holidays"))
      rule.excluded.push_back(day.time_since_epoch().count());
  }
  const bool is_continuous =
      frequency < 2 || (frequency == 2 && rule.interval == 1 && rule.hours.empty());
  rule.fill_from_anchor();
  ModelPart part{text, rule.test(tick_), is_continuous};
  part.starts_at_anchor = true;
  if (one_in(3)) {
    const int count = between(1, 1 << between(2, 17));
    part.text += ";COUNT=" + std::to_string(count);
    part.names = counted(part.names, wall_anchor, count, tick_);
  } else if (!is_continuous) {
    part.names = [names = part.names, wall_anchor](Seconds time) {
      return time >= wall_anchor && names(time);
    };
  }
  return part;
}

ModelPart ModelMaker::put_off_rule(Seconds wall_anchor) {
  const int days_apart = between(2, 9);
  ModelRule rule{3, 1, 1, wall_anchor};
  std::string text = "FREQ=DAILY;INTERVAL=" + std::to_string(days_apart);
  rule.weekdays = some(0, 6, false, "BYDAY", text);
  if (one_in(2)) rule.hours = some(0, 23, false, "BYHOUR", text);
  if (one_in(3)) rule.days = some(1, 31, true, "BYMONTHDAY", text);
  rule.fill_from_anchor();
  auto names = [allowed = rule.test(tick_), days_apart, tick = tick_, next = wall_anchor,
                fires = std::set<Seconds>()](Seconds time) mutable {
    while (next <= time) {
      if (allowed(next)) fires.insert(next);
      next = allowed(next) ? (next / kDay + days_apart) * kDay : next + tick;
    }
    return fires.contains(time);
  };
  return {.text = text, .names = names, .starts_at_anchor = true};
}

ModelPart ModelMaker::interval(Seconds anchor) {
  const Seconds span = tick_ * between(1, one_in(2) ? 4 : 2000);
  const bool is_aligned = one_in(3);
  return {.text = (is_aligned ? "@aligned " : "@every ") + std::to_string(span) + "s",
          .names = [=](Seconds time) { return (time - (is_aligned ? 0 : anchor)) % span == 0; },
          .is_real_time = true,
          .starts_at_anchor = !is_aligned};
}

ModelPart ModelMaker::calendar() const {
  return {.text = "holidays",
          .names =
              [days = world_.calendars.at("holidays")](Seconds time) {
                const schedule::Day day{chrono::days(time / kDay)};
                return std::find(days.begin(), days.end(), day) != days.end();
              },
          .is_continuous = true};
}

std::vector<Seconds> scan(const ModelPart& part, const std::function<int(Seconds)>& offset_at,
                          Seconds first, Seconds last, Seconds tick) {
  std::vector<Seconds> fires;
  const Seconds start = first - 2 * kDay;
  Seconds latest_shown = start + offset_at(start) - tick;
  for (Seconds time = start; time <= last; time += tick) {
    const Seconds shown = time + offset_at(time);
    bool fires_now = false;
    if (time >= first && (part.is_real_time || part.is_continuous)) {
      fires_now = part.names(part.is_real_time ? time : shown);
    } else if (time >= first) {
      // Each time is due once, when the clocks first reach or pass it.
      for (Seconds due = latest_shown + tick; due <= shown; due += tick)
        fires_now |= part.names(due);
    }
    latest_shown = std::max(latest_shown, shown);
    if (fires_now) fires.push_back(time);
  }
  return fires;
}

}  // namespace cron::test
