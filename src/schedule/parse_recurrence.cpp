// The iCalendar lines around a rule: RRULE, DTSTART, RDATE and EXDATE.
#include <array>
#include <string>
#include <utility>

#include "schedule/parse.hpp"
#include "schedule/text.hpp"

namespace cron::schedule {
namespace {

constexpr std::array<std::string_view, 4> kProperties{"RRULE", "DTSTART", "RDATE", "EXDATE"};

// A line, without its name. A rule that lacks "RRULE:" has no name.
struct Line {
  std::string_view name;
  std::string_view rest;
};

// A line end and one space or tab after it continue a line.
std::string unfold(std::string_view text) {
  std::string joined;
  while (!text.empty()) {
    if (take(text, "\r\n ") || take(text, "\r\n\t") || take(text, "\n ") || take(text, "\n\t")) {
      continue;
    }
    joined += text.front();
    text.remove_prefix(1);
  }
  return joined;
}

// The name of the line that starts here, if one does.
std::string_view property_at(std::string_view text) {
  for (const std::string_view name : kProperties) {
    std::string_view rest = text;
    if (!take(rest, name)) continue;
    skip_spaces(rest);
    if (rest.starts_with(':') || rest.starts_with(';')) return name;
  }
  return {};
}

// Lines are found by their names, as any space may stand between them, or none after unfolding.
// A rule without a name may follow them, too.
Line take_line(std::string_view& text) {
  const std::string_view name = property_at(text);
  const bool holds_dates = !name.empty() && name != "RRULE";
  bool is_in_value = name.empty();
  std::size_t end = name.size();
  for (; end < text.size(); ++end) {
    const std::string_view here = text.substr(end);
    is_in_value = is_in_value || here.front() == ':';
    if (!is_in_value || !is_letter(here.front())) continue;
    if (!property_at(here).empty()) break;
    if (holds_dates && (is_space(text[end - 1]) || starts_with(here, "FREQ"))) break;
  }
  const Line line{name, trim(text.substr(name.size(), end - name.size()))};
  text.remove_prefix(end);
  return line;
}

// The values of a DTSTART, RDATE or EXDATE line, and the zone that its TZID names.
struct DateLine {
  std::string_view name;
  std::string_view values;
  const Zone* zone = nullptr;
};

DateLine read_date_line(const Line& line, const Names& names) {
  // A zone's name may hold a colon, and a date never does.
  const std::size_t colon = line.rest.rfind(':');
  if (colon == std::string_view::npos) {
    refuse(quote(line.rest) + " after " + std::string(line.name) + " lacks a colon",
           "The line is written as in \"DTSTART;TZID=Europe/Berlin:20270301T090000\".");
  }
  DateLine dates{line.name, trim(line.rest.substr(colon + 1))};
  for_each_item(line.rest.substr(0, colon), ';', [&](std::string_view parameter) {
    const Halves halves = cut(parameter, '=');
    std::string_view value = trim(halves.tail.value_or(""));
    if (take(value, "\"")) take_last(value, "\"");
    if (equals(trim(halves.head), "TZID")) {
      dates.zone = &names.zone(value);
    } else if (!parameter.empty() && !equals(trim(halves.head), "VALUE")) {
      refuse("unknown parameter " + quote(parameter) + " of " + std::string(line.name),
             "The parameters are TZID and VALUE.");
    }
  });
  return dates;
}

const Zone& zone_of(const Stamp& stamp, const DateLine& line, const Zone& fallback) {
  if (stamp.is_utc) return utc_zone();
  return line.zone != nullptr ? *line.zone : fallback;
}

Anchor read_start(const DateLine& line, Part& part) {
  const Stamp stamp = parse_stamp(line.values, line.name);
  part.names_zone = part.names_zone || stamp.is_utc || line.zone != nullptr;
  part.zone = &zone_of(stamp, line, *part.zone);
  return {first_instant_at(stamp.time, *part.zone), stamp.time};
}

// A date alone adds a fire at DTSTART's time of day, or removes the fires of the whole day. Of a
// period, only the start matters.
void read_dates(const DateLine& line, const Zone& rule_zone, Recurrence& recurrence) {
  for_each_item(line.values, ',', [&](std::string_view value) {
    const bool adds = line.name == "RDATE";
    const Stamp stamp = parse_stamp(adds ? cut(value, '/').head : value, line.name);
    const auto instant = [&](int later) {
      return first_instant_at(stamp.time + later, zone_of(stamp, line, rule_zone));
    };
    if (adds) {
      const bool takes_time = !stamp.has_time && recurrence.start;
      recurrence.added.push_back(
          instant(takes_time ? second_of_day(recurrence.start->wall_time) : 0));
    } else {
      recurrence.removed.push_back(
          {instant(0), stamp.has_time ? instant(0) : instant(kDay) - kTick});
    }
  });
}

void merge_overlaps(std::vector<Range<Instant>>& ranges) {
  std::sort(ranges.begin(), ranges.end(),
            [](const auto& one, const auto& other) { return one.first < other.first; });
  std::vector<Range<Instant>> merged;
  for (const Range<Instant>& range : ranges) {
    if (!merged.empty() && range.first <= merged.back().last) {
      merged.back().last = std::max(merged.back().last, range.last);
    } else if (range.first <= range.last) {
      merged.push_back(range);
    }
  }
  ranges = std::move(merged);
}

[[noreturn]] void refuse_second_line(const Line& line) {
  refuse(quote(std::string(line.name) + std::string(line.rest)) + " repeats a line",
         "A part has one rule and one DTSTART at most.", "Join several rules with \"|\".");
}

// Refuses the lines that a calendar exports and that mean nothing here, such as DTEND.
void check_rule_line(const Line& line) {
  std::string_view rest = line.rest;
  if (!line.name.empty()) take(rest, ":");
  const Halves halves = cut(rest, ':');
  if (!halves.tail || (line.name.empty() && contains(halves.head, '='))) return;
  refuse("cannot read " + quote(rest), "The iCalendar lines are RRULE, DTSTART, RDATE and EXDATE.",
         "Leave the other lines out.");
}

}  // namespace

void parse_recurrence(std::string_view text, Names& names, Part& part) {
  Recurrence& recurrence = part.form.emplace<Recurrence>();
  const std::string unfolded = unfold(text);
  if (!contains(unfolded, ':')) {
    recurrence.rule = parse_rule(unfolded, false, names);
    return;
  }
  std::optional<Line> rule;
  std::vector<DateLine> date_lines;
  for (std::string_view rest = unfolded; !rest.empty();) {
    const Line line = take_line(rest);
    if (line.name.empty() || line.name == "RRULE") {
      check_rule_line(line);
      if (rule) refuse_second_line(line);
      rule = line;
    } else if (line.name == "DTSTART") {
      if (recurrence.start) refuse_second_line(line);
      recurrence.start = read_start(read_date_line(line, names), part);
    } else {
      date_lines.push_back(read_date_line(line, names));
    }
  }
  if (!rule) {
    refuse(quote(text) + " lacks a rule", "DTSTART, RDATE and EXDATE go with an RRULE line.",
           "For a single time, use @at.");
  }
  const bool has_prefix = take(rule->rest, ":");
  recurrence.rule = parse_rule(trim(rule->rest), has_prefix, names);
  for (const DateLine& line : date_lines) read_dates(line, *part.zone, recurrence);
  sort_unique(recurrence.added);
  merge_overlaps(recurrence.removed);
}

}  // namespace cron::schedule
