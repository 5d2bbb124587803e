// Cuts a schedule into parts, reads their prefixes and hands each to the parser of its form.
#include "schedule/parse.hpp"

#include <array>
#include <utility>

#include "schedule/text.hpp"

namespace cron::schedule {
namespace {

constexpr std::string_view kExcept = "EXCEPT";

struct Macro {
  std::string_view name;
  std::string_view cron;
};

constexpr std::array<Macro, 8> kMacros{{{"yearly", "0 0 1 1 *"},
                                        {"annually", "0 0 1 1 *"},
                                        {"monthly", "0 0 1 * *"},
                                        {"weekly", "0 0 * * SUN"},
                                        {"daily", "0 0 * * *"},
                                        {"midnight", "0 0 * * *"},
                                        {"hourly", "0 * * * *"},
                                        {"minutely", "* * * * *"}}};

struct Prefixes {
  const Zone* zone = nullptr;
  std::optional<Dialect> dialect;
};

bool is_name_character(char c) {
  return is_letter(c) || is_digit(c) || c == '_' || c == '-' || !is_ascii(c);
}

Halves cut_at_except(std::string_view text) {
  for (std::size_t at = 0; at + kExcept.size() <= text.size(); ++at) {
    if (to_lower(text[at]) != 'e' || !starts_with(text.substr(at), kExcept)) continue;
    const std::string_view tail = text.substr(at + kExcept.size());
    if ((at == 0 || !is_name_character(text[at - 1])) &&
        (tail.empty() || !is_name_character(tail.front()))) {
      return {text.substr(0, at), tail};
    }
  }
  return {text, std::nullopt};
}

// Removes "NAME=value" from the front of `text`, and returns the value.
std::optional<std::string_view> take_prefix(std::string_view& text, std::string_view name) {
  std::string_view rest = text;
  if (!take(rest, name)) return std::nullopt;
  skip_spaces(rest);
  if (!take(rest, "=")) return std::nullopt;
  skip_spaces(rest);
  text = rest;
  return take_word(text);
}

Dialect read_dialect(std::string_view name) {
  if (equals(name, "UNIX")) return Dialect::unix_cron;
  if (equals(name, "QUARTZ")) return Dialect::quartz;
  refuse("unknown dialect " + quote(name),
         "DIALECT is UNIX, where weekdays 0 and 7 are Sunday, or QUARTZ, where 1 is Sunday.");
}

[[noreturn]] void refuse_second_prefix(std::string_view value) {
  refuse("prefix " + quote(value) + " repeats an earlier one",
         "A part takes one time zone and one dialect at most.");
}

Prefixes take_prefixes(std::string_view& text, const Names& names) {
  Prefixes prefixes;
  while (!text.empty() && is_letter(text.front())) {
    std::optional<std::string_view> zone = take_prefix(text, "TZ");
    if (!zone) zone = take_prefix(text, "CRON_TZ");
    if (zone) {
      if (prefixes.zone != nullptr) refuse_second_prefix(*zone);
      prefixes.zone = &names.zone(*zone);
    } else if (const auto dialect = take_prefix(text, "DIALECT")) {
      if (prefixes.dialect) refuse_second_prefix(*dialect);
      prefixes.dialect = read_dialect(*dialect);
    } else {
      break;
    }
  }
  return prefixes;
}

bool looks_like_rule(std::string_view text) {
  return is_letter(text.front()) && (contains(text, '=') || contains(text, ':'));
}

// A number and then a letter, as in "10 seconds". No cron expression starts that way.
bool looks_like_span(std::string_view text) {
  std::string_view rest = text;
  if (take_while(rest, [](char c) { return is_digit(c) || c == '.'; }).empty()) return false;
  skip_spaces(rest);
  return !rest.empty() && is_letter(rest.front()) && !contains(text, '*') && !contains(text, '?');
}

bool looks_like_name(std::string_view text) {
  const char first = text.front();
  return is_name_character(first) && !is_digit(first) && first != '-' && !contains(text, '*');
}

Form parse_macro(std::string_view name, std::string_view rest, const Context& context) {
  const auto* const macro = std::find_if(
      kMacros.begin(), kMacros.end(), [name](const Macro& one) { return equals(name, one.name); });
  const std::string written = "@" + std::string(name);
  if (macro == kMacros.end() && !equals(name, "reboot") && !equals(name, "restart")) {
    refuse("unknown macro " + quote(written),
           "The macros are @yearly, @annually, @monthly, @weekly, @daily, @midnight, @hourly, "
           "@minutely, @reboot and @restart; @every, @aligned, @delay and @at take a value.");
  }
  if (!rest.empty()) {
    refuse("unexpected " + quote(rest) + " after " + quote(written), "A macro stands alone.",
           is_digit(rest.front())
               ? "For a time of day, use cron fields: \"30 9 * * *\" is 09:30 every day."
               : "If this is a crontab line, leave its command out.");
  }
  if (macro == kMacros.end()) return Startup{};
  return parse_cron(macro->cron, std::nullopt, context);
}

Form parse_keyword_form(std::string_view text, const Zone& zone, const Context& context) {
  std::string_view rest = text.substr(1);
  const std::string_view name = take_while(rest, is_letter);
  skip_spaces(rest);
  if (equals(name, "every")) return Interval{Interval::Kind::every, parse_span(rest, text)};
  if (equals(name, "aligned")) return Interval{Interval::Kind::aligned, parse_span(rest, text)};
  if (equals(name, "delay")) return Interval{Interval::Kind::delay, parse_span(rest, text)};
  if (equals(name, "at")) return parse_single_time(rest, zone);
  return parse_macro(name, rest, context);
}

class Parser {
 public:
  explicit Parser(const Context& context)
      : context_(context), names_(*context.environment, syntax_.calendars) {}

  Syntax parse(std::string_view text) && {
    const Halves sides = cut_at_except(text);
    if (sides.tail && cut_at_except(*sides.tail).tail) {
      refuse("more than one EXCEPT in " + quote(text), "A schedule has one EXCEPT at most.",
             R"(Join the exceptions with "|", as in "A EXCEPT B | C".)");
    }
    const auto read_side = [&](std::string_view side, bool is_excluded) {
      for_each_item(side, '|', [&](std::string_view part) { add_part(part, is_excluded, text); });
    };
    read_side(sides.head, false);
    if (sides.tail) read_side(*sides.tail, true);
    return std::move(syntax_);
  }

 private:
  void add_part(std::string_view text, bool is_excluded, std::string_view whole) {
    Prefixes prefixes = take_prefixes(text, names_);
    if (text.empty()) {
      refuse("a part is missing in " + quote(whole),
             "A schedule must follow a prefix, and stand on each side of \"|\" and EXCEPT.");
    }
    if (syntax_.included.empty()) leading_ = prefixes;
    if (prefixes.zone == nullptr) prefixes.zone = leading_.zone;
    if (!prefixes.dialect) prefixes.dialect = leading_.dialect;
    const bool names_zone = prefixes.zone != nullptr;
    Part part{Startup{}, names_zone ? prefixes.zone : context_.zone, names_zone};
    if (looks_like_rule(text)) {
      parse_recurrence(text, names_, part);
    } else {
      part.form = parse_form(text, *part.zone, prefixes.dialect, is_excluded);
    }
    (is_excluded ? syntax_.excluded : syntax_.included).push_back(std::move(part));
  }

  Form parse_form(std::string_view text, const Zone& zone, std::optional<Dialect> dialect,
                  bool is_excluded) {
    if (text.front() == '@') return parse_keyword_form(text, zone, context_);
    if (is_excluded && looks_like_name(text)) return names_.calendar(text);
    if (is_excluded && std::all_of(text.begin(), text.end(), is_name_character)) {
      if (auto calendar = names_.find_calendar(text)) return std::move(*calendar);
    }
    if (looks_like_span(text)) return Interval{Interval::Kind::every, parse_span(text, text)};
    return parse_cron(text, dialect, context_);
  }

  const Context& context_;
  Syntax syntax_;
  Names names_;
  Prefixes leading_;
};

}  // namespace

Syntax parse_syntax(std::string_view text, const Context& context) {
  if (text.size() > kMaxScheduleBytes) {
    throw Error(ErrorKind::too_long, std::string(kInvalidSchedule) + "the text is too long",
                "It has " + std::to_string(text.size()) + " bytes, and the limit is " +
                    std::to_string(kMaxScheduleBytes) + ".",
                "Keep a long list of dates in a calendar; see cron.set_calendar.");
  }
  std::string storage;
  text = trim(with_plain_spaces(text, storage));
  if (!text.empty()) return Parser(context).parse(text);
  if (context.allow_blank) return {};
  refuse("the text is empty", "A schedule is a cron expression, a rule, an interval or a time.",
         R"(Examples are "30 9 * * MON-FRI", "FREQ=DAILY;BYHOUR=9" and "@every 5m".)");
}

const Zone& Names::zone(std::string_view name) const {
  refuse_reversed_offset(name, kInvalidSchedule);
  const Zone* found = environment_.find_zone(name);
  if (found == nullptr) {
    refuse_unknown_zone(name, environment_.closest_zone_name(name), kInvalidSchedule);
  }
  return *found;
}

std::optional<Calendar> Names::find_calendar(std::string_view name) {
  for (const Calendar& calendar : used_) {
    if (equals(calendar.name, name)) return calendar;
  }
  std::string key = lower_case(name);
  const std::optional<std::vector<Day>> dates = environment_.find_calendar(key);
  if (!dates) return std::nullopt;
  std::vector<DayNumber> days;
  for (const Day date : *dates) {
    const std::int64_t day = date.time_since_epoch().count();
    if (day >= kDays.first && day <= kDays.last) days.push_back(static_cast<DayNumber>(day));
  }
  sort_unique(days);
  used_.push_back({std::move(key), std::make_shared<std::vector<DayNumber>>(std::move(days))});
  return used_.back();
}

Calendar Names::calendar(std::string_view name) {
  std::optional<Calendar> found = find_calendar(name);
  if (!found) {
    refuse("unknown calendar " + quote(name),
           "A name after EXCEPT or EXCLUDE= must be that of a calendar which you may use.",
           "Create it with cron.set_calendar.");
  }
  return std::move(*found);
}

}  // namespace cron::schedule
