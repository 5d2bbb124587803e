// The layout of a cron expression: which field is which, and what a wrong layout was meant to be.
#include <array>
#include <span>
#include <string>

#include "schedule/cron_field.hpp"
#include "schedule/describe.hpp"
#include "schedule/parse.hpp"
#include "schedule/text.hpp"

namespace cron::schedule {
namespace {

constexpr std::size_t kUnixFields = 5;
constexpr std::size_t kMostFields = 7;

using Fields = std::span<const std::string_view>;

bool is_open(std::string_view field) {
  return field.front() == '*' || field.front() == '?';
}

// Quartz always has a "?", and only Quartz has years.
std::optional<Dialect> implied_dialect(std::size_t field_count, std::string_view day) {
  if (field_count < kMostFields && day != "?") return Dialect::unix_cron;
  if (field_count == kMostFields && day == "?") return Dialect::quartz;
  return std::nullopt;
}

Cron read_fields(Fields fields, std::optional<Dialect> dialect, const Context& context) {
  Cron cron;
  cron.has_seconds = fields.size() > kUnixFields;
  const Fields rest = fields.subspan(cron.has_seconds ? 1 : 0);
  const std::string_view day = rest[2];
  const std::string_view weekday = rest[4];
  cron.clock.seconds = cron.has_seconds ? parse_second_field(fields[0]) : bit(0);
  cron.clock.minutes = parse_minute_field(rest[0]);
  cron.clock.hours = parse_hour_field(rest[1]);
  parse_day_field(day, cron);
  cron.months = parse_month_field(rest[3]);
  cron.weekdays =
      parse_weekday_field(weekday, dialect ? dialect : implied_dialect(fields.size(), day));
  if (fields.size() == kMostFields) cron.years = parse_year_field(fields.back());
  cron.either_day = !is_open(day) && !is_open(weekday) && !context.days_must_both_match;
  cron.is_continuous = rest[0].front() == '*' || cron.clock.hours == kAllHours;
  return cron;
}

std::optional<Cron> try_fields(Fields fields, Dialect dialect, const Context& context) {
  try {
    return read_fields(fields, dialect, context);
  } catch (const Error&) {
    return std::nullopt;
  }
}

std::string joined(Fields fields) {
  std::string text;
  for (const std::string_view field : fields) text.append(text.empty() ? "" : " ").append(field);
  return text;
}

// A path or a word, where a sixth field would have a number, a wildcard or a weekday.
bool looks_like_command(std::string_view word) {
  return !is_digit(word.front()) && !is_open(word) && !equals(word, "L") &&
         !read_weekday_name(word.substr(0, 3));
}

// What the writer of an expression with too many fields, or a bad one, most likely meant.
std::optional<std::string> layout_hint(Fields fields, const Context& context) {
  if (fields.size() <= kUnixFields) return std::nullopt;
  const Fields five = fields.first(kUnixFields);
  if (looks_like_command(fields[kUnixFields]) && try_fields(five, Dialect::unix_cron, context)) {
    return "If this is a crontab line, leave its command out: " + quote(joined(five)) + ".";
  }
  if (fields.size() != kUnixFields + 1) return std::nullopt;
  std::array<std::string_view, kMostFields> with_second{"0"};
  std::copy(fields.begin(), fields.end(), with_second.begin() + 1);
  if (!try_fields(with_second, Dialect::quartz, context)) return std::nullopt;
  if (fields[2] != "?" && fields[4] != "?" && fields.back() == "*") return std::nullopt;
  return "Six fields start with the second. If the last one is a year, as in AWS EventBridge, add "
         "a second: " +
         quote(joined(with_second)) + ".";
}

[[noreturn]] void refuse_field_count(std::string_view text, std::size_t count,
                                     std::optional<std::string> hint) {
  if (!hint && contains(text, ':')) {
    hint = R"(09:30 every day is "30 9 * * *", and a single time is "@at 2027-03-01 09:30".)";
  }
  refuse(quote(text) + " has " + std::to_string(count) + (count == 1 ? " field" : " fields"),
         "A cron expression has five fields with spaces between them (minute, hour, day, month, "
         "weekday), six with the second first, or seven with the year last.",
         hint.value_or(R"(Examples of schedules are "30 9 * * MON-FRI", "@daily", "@every 5m" )"
                       R"(and "FREQ=DAILY;BYHOUR=9".)"));
}

[[noreturn]] void refuse_bare_seconds(Fields fields, const Cron& with_seconds,
                                      const Context& context) {
  const auto meaning = [&](const Cron& cron) {
    return describe(Part{cron, context.zone, false}, std::nullopt);
  };
  const Fields five = fields.first(kUnixFields);
  const std::optional<Cron> in_pg_cron = try_fields(five, Dialect::unix_cron, context);
  refuse(quote(joined(fields)) + " has more than five fields, which is ambiguous",
         "pg_cron reads only the first five" +
             (in_pg_cron ? " (" + meaning(*in_pg_cron) + ")" : std::string()) +
             ", but here the first could be the second (" + meaning(with_seconds) + ").",
         "Write " + quote(joined(five)) +
             " for pg_cron's reading, or start with DIALECT=UNIX or DIALECT=QUARTZ to have "
             "seconds.");
}

Cron read_fields_with_hint(Fields fields, std::optional<Dialect> dialect, const Context& context) {
  try {
    return read_fields(fields, dialect, context);
  } catch (const Error& error) {
    std::optional<std::string> hint = layout_hint(fields, context);
    if (!hint && context.refuse_bare_seconds && !dialect && fields.size() > kUnixFields) {
      hint =
          "pg_cron reads only five fields, but here the first of six or seven is the second. "
          "For pg_cron's reading, write " +
          quote(joined(fields.first(kUnixFields))) + ".";
    }
    throw Error(error.kind, error.message(), error.detail(), hint.value_or(error.hint()));
  }
}

}  // namespace

Cron parse_cron(std::string_view text, std::optional<Dialect> dialect, const Context& context) {
  std::array<std::string_view, kMostFields> words;
  std::size_t count = 0;
  for (std::string_view rest = text; !rest.empty(); ++count) {
    const std::string_view word = take_word(rest);
    if (count < words.size()) words[count] = word;
  }
  const Fields fields(words.data(), std::min(count, words.size()));
  if (count < kUnixFields || count > kMostFields) {
    refuse_field_count(text, count, layout_hint(fields, context));
  }
  Cron cron = read_fields_with_hint(fields, dialect, context);
  if (cron.has_seconds && context.refuse_bare_seconds && !dialect) {
    refuse_bare_seconds(fields, cron, context);
  }
  return cron;
}

}  // namespace cron::schedule
