#include "schedule/text.hpp"

#include <algorithm>
#include <array>
#include <span>
#include <utility>

#include "schedule/error.hpp"

namespace cron::schedule {
namespace {

constexpr std::array<std::string_view, 12> kMonthNames{
    "January", "February", "March",     "April",   "May",      "June",
    "July",    "August",   "September", "October", "November", "December"};

constexpr std::array<std::string_view, 7> kWeekdayNames{
    "Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"};

constexpr std::size_t kLongestQuote = 80;

std::optional<int> read_name(std::string_view text, std::span<const std::string_view> names,
                             int first) {
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (equals(text, text.size() == 3 ? names[i].substr(0, 3) : names[i])) {
      return first + static_cast<int>(i);
    }
  }
  return std::nullopt;
}

// UTF-8 has a wide and a narrow one. The ISO 8859 and Windows encodings have the single byte, which
// in UTF-8 can only continue a character.
bool take_no_break_space(std::string_view& text, bool starts_character) {
  return take(text, "\xC2\xA0") || take(text, "\xE2\x80\xAF") ||
         (starts_character && take(text, "\xA0"));
}

}  // namespace

std::optional<std::int64_t> read_number(std::string_view text) {
  if (text.empty()) return std::nullopt;
  std::int64_t value = 0;
  for (const char c : text) {
    if (!is_digit(c)) return std::nullopt;
    value = std::min(value * 10 + (c - '0'), kHugeNumber);
  }
  return value;
}

std::optional<std::int64_t> read_signed_number(std::string_view text) {
  const bool is_negative = take(text, "-");
  if (!is_negative) take(text, "+");
  const std::optional<std::int64_t> value = read_number(trim(text));
  return value && is_negative ? -*value : value;
}

std::optional<int> take_digits(std::string_view& text, std::size_t count) {
  const std::optional<std::int64_t> value = read_number(text.substr(0, count));
  if (!value || text.size() < count) return std::nullopt;
  text.remove_prefix(count);
  return static_cast<int>(*value);
}

std::optional<int> read_month_name(std::string_view text) {
  return read_name(text, kMonthNames, 1);
}

std::optional<int> read_weekday_name(std::string_view text) {
  return read_name(text, kWeekdayNames, 0);
}

std::string_view month_name(int month) {
  return kMonthNames.at(static_cast<std::size_t>(month - 1));
}

std::string_view weekday_name(int weekday) {
  return kWeekdayNames.at(static_cast<std::size_t>(weekday));
}

std::string lower_case(std::string_view text) {
  std::string result(text);
  std::transform(result.begin(), result.end(), result.begin(), to_lower);
  return result;
}

std::string_view with_plain_spaces(std::string_view text, std::string& storage) {
  if (std::all_of(text.begin(), text.end(), [](char c) { return is_ascii(c); })) return text;
  while (!text.empty()) {
    if (take_no_break_space(text, storage.empty() || is_ascii(storage.back()))) {
      storage += ' ';
    } else {
      storage += text.front();
      text.remove_prefix(1);
    }
  }
  return storage;
}

std::string quote(std::string_view text) {
  std::size_t length = std::min(text.size(), kLongestQuote);
  // In every server encoding, a character starts and ends next to an ASCII byte.
  while (length > 0 && length < text.size() && !is_ascii(text[length]) &&
         !is_ascii(text[length - 1])) {
    --length;
  }
  std::string excerpt(text.substr(0, length));
  std::replace_if(excerpt.begin(), excerpt.end(), is_space, ' ');
  return '"' + excerpt + (length < text.size() ? "...\"" : "\"");
}

std::string out_of_range(std::int64_t least, std::int64_t most) {
  return " is out of range (" + std::to_string(least) + " to " + std::to_string(most) + ")";
}

void refuse(const std::string& problem, std::string detail, std::string hint) {
  throw Error(ErrorKind::invalid, std::string(kInvalidSchedule) + problem, std::move(detail),
              std::move(hint));
}

}  // namespace cron::schedule
