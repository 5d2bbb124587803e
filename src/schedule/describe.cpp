#include "schedule/describe.hpp"

#include <cstdlib>

#include "schedule/english.hpp"
#include "schedule/text.hpp"

namespace cron::schedule {
namespace {

Words day_words(const Cron& cron, std::string_view conjunction) {
  Words words = month_day_words(cron.days);
  MonthDays near = cron.nearest_weekdays;
  if (has_bit(near.numbers, 1)) words.emplace_back("the first weekday");
  const bool has_last = has_bit(near.before_last, 0);
  near = {near.numbers & ~bit(1), near.before_last & ~bit(0)};
  if (!near.empty()) {
    words.push_back("the weekday nearest " + join_list(month_day_words(near), conjunction));
  }
  if (has_last) words.emplace_back("the last weekday");
  return words;
}

std::string describe_years(const std::vector<int>& years) {
  if (years.empty()) return {};
  const int step = common_step(years);
  const std::string from = "from " + std::to_string(years.front());
  const bool is_endless = step != 0 && years.back() + step > kYears.last;
  if (is_endless && step == 1) return from + " on";
  if (step > 1 && years.size() > 3) {
    return "in every " + position_words(step) + " year " + from +
           (is_endless ? " on" : " to " + std::to_string(years.back()));
  }
  return "in " + join_list(name_runs(years, [](int year) { return std::to_string(year); }));
}

class CronDayPhrase {
 public:
  explicit CronDayPhrase(const Cron& cron)
      : cron_(cron),
        of_months_(" of " + (cron.months == kAllMonths ? "every month" : month_list(cron.months))),
        in_months_(cron.months == kAllMonths ? "" : "in " + month_list(cron.months)) {}

  // After a time, as in "at 09:00", even every day has to be said.
  std::string text(bool after_time) const {
    const bool has_all_days = cron_.days.numbers == kAllMonthDays;
    const bool has_all_weekdays = cron_.weekdays.every == kAllWeekdays;
    if (cron_.either_day ? has_all_days || has_all_weekdays : has_all_days && has_all_weekdays) {
      return join_phrases({after_time ? "every day" : "", in_months_}, " ");
    }
    if (has_all_days) return weekdays(after_time);
    if (has_all_weekdays) return days();
    if (cron_.either_day) return days() + ", and also " + weekdays(after_time);
    Words words = nth_weekday_words(cron_.weekdays.nth);
    if (cron_.weekdays.every != 0) {
      words.insert(words.begin(), "a " + weekday_list(cron_.weekdays.every, "or"));
    }
    return days() + ", if it is " + join_list(words, "or");
  }

 private:
  std::string days() const { return "on " + join_list(day_words(cron_, "and")) + of_months_; }

  std::string weekdays(bool after_time) const {
    Words words;
    if (cron_.weekdays.every != 0) {
      const std::string list = (after_time ? "every " : "on ") + weekday_list(cron_.weekdays.every);
      words.push_back(join_phrases({list, in_months_}, " "));
    }
    if (!cron_.weekdays.nth.empty()) {
      words.push_back("on " + join_list(nth_weekday_words(cron_.weekdays.nth)) + of_months_);
    }
    return join_list(words);
  }

  const Cron& cron_;
  std::string of_months_;
  std::string in_months_;
};

std::string offset_text(int offset) {
  return offset == 0 ? " UTC" : (offset < 0 ? " UTC-" : " UTC+") + clock_text(std::abs(offset));
}

// An exception reads better as the time that it covers than as fires.
struct FormPhrase {
  const Zone& zone;
  std::optional<Instant> anchor;
  bool is_exception;

  std::string operator()(const Cron& cron) const {
    const bool covers_minutes =
        is_exception && (!cron.has_seconds || cron.clock.seconds == kAllSixty);
    const TimePhrase time = covers_minutes && cron.clock.minutes == kAllSixty
                                ? TimePhrase{describe_stretches(cron.clock), false}
                                : describe_clock(cron.clock);
    const std::string days = CronDayPhrase(cron).text(time.names_times);
    const std::string text =
        join_phrases({join_time_and_days(time.text, days), describe_years(cron.years)}, " ");
    return text.empty() ? "at all times" : text;
  }

  std::string operator()(const Recurrence& recurrence) const {
    return describe(recurrence, zone, anchor);
  }

  std::string operator()(const Interval& interval) const {
    std::string span = short_span_text(interval.span);
    if (interval.kind == Interval::Kind::delay) return span + " after the previous run ends";
    if (span.starts_with("1 ") && span.find(" and ") == std::string::npos) span.erase(0, 2);
    if (interval.kind == Interval::Kind::every) return "every " + span;
    const bool fits_day = std::chrono::days(1) % interval.span == Span::zero();
    return "every " + span + ", counted from midnight UTC" + (fits_day ? "" : " on 1 January 1970");
  }

  std::string operator()(const SingleTime& single) const {
    return (is_exception ? "on " : "once, on ") + moment_text(single.as_written) +
           (single.offset ? offset_text(*single.offset) : "");
  }

  std::string operator()(const Startup& /*startup*/) const { return "when the server starts"; }

  std::string operator()(const Calendar& calendar) const {
    return "on the days in \"" + calendar.name + '"';
  }
};

// The zone that the text names, where it makes a difference to the part.
const Zone* named_zone(const Part& part) {
  const auto* single = std::get_if<SingleTime>(&part.form);
  const bool ignores_zone = std::holds_alternative<Interval>(part.form) ||
                            std::holds_alternative<Startup>(part.form) ||
                            (single != nullptr && single->offset);
  return part.names_zone && !ignores_zone ? part.zone : nullptr;
}

std::string zone_text(const Zone* zone) {
  if (zone == nullptr) return {};
  return " (" + std::string(zone->name()) + (zone->name() == "UTC" ? ")" : " time)");
}

std::string describe_side(const std::vector<Part>& parts, std::optional<Instant> anchor,
                          bool is_exception, bool with_zones) {
  Words phrases;
  for (const Part& part : parts) {
    phrases.push_back(std::visit(FormPhrase{*part.zone, anchor, is_exception}, part.form) +
                      zone_text(with_zones ? named_zone(part) : nullptr));
  }
  return join_phrases(phrases, is_exception ? " or " : ", and ");
}

}  // namespace

std::string describe(const Part& part, std::optional<Instant> anchor) {
  return std::visit(FormPhrase{*part.zone, anchor, false}, part.form);
}

std::string describe(const Syntax& syntax, std::optional<Instant> anchor) {
  if (syntax.included.empty()) return "Only on request";
  const Zone* common_zone = named_zone(syntax.included.front());
  const auto differs = [&](const Part& part) { return named_zone(part) != common_zone; };
  const bool zones_differ = std::any_of(syntax.included.begin(), syntax.included.end(), differs) ||
                            std::any_of(syntax.excluded.begin(), syntax.excluded.end(), differs);
  std::string text = describe_side(syntax.included, anchor, false, zones_differ);
  if (!syntax.excluded.empty()) {
    text += ", except " + describe_side(syntax.excluded, anchor, true, zones_differ);
  }
  if (!zones_differ) text += zone_text(common_zone);
  if (is_lower(text.front())) text.front() = static_cast<char>(text.front() - 'a' + 'A');
  return text;
}

}  // namespace cron::schedule
