// Reading a schedule's text, and quoting it back. Only ASCII has meaning, so any server encoding
// will do.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cron::schedule {

inline constexpr std::string_view kInvalidSchedule = "invalid schedule: ";

constexpr bool is_space(char c) {
  return c == ' ' || (c >= '\t' && c <= '\r');
}

constexpr bool is_digit(char c) {
  return c >= '0' && c <= '9';
}

constexpr bool is_lower(char c) {
  return c >= 'a' && c <= 'z';
}

constexpr char to_lower(char c) {
  return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
}

constexpr bool is_letter(char c) {
  return is_lower(to_lower(c));
}

constexpr bool is_ascii(char c) {
  return static_cast<unsigned char>(c) < 0x80;
}

constexpr bool contains(std::string_view text, char c) {
  return text.find(c) != std::string_view::npos;
}

// Equality and its kin ignore the case of ASCII letters.
constexpr bool equals(std::string_view text, std::string_view word) {
  if (text.size() != word.size()) return false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (to_lower(text[i]) != to_lower(word[i])) return false;
  }
  return true;
}

constexpr bool starts_with(std::string_view text, std::string_view word) {
  return equals(text.substr(0, word.size()), word);
}

// Removes `word` from the front of `text`, if it is there.
constexpr bool take(std::string_view& text, std::string_view word) {
  if (!starts_with(text, word)) return false;
  text.remove_prefix(word.size());
  return true;
}

// Removes `word` from the end of `text`, if it is there.
constexpr bool take_last(std::string_view& text, std::string_view word) {
  if (text.size() < word.size() || !equals(text.substr(text.size() - word.size()), word)) {
    return false;
  }
  text.remove_suffix(word.size());
  return true;
}

template <typename Predicate>
constexpr std::string_view take_while(std::string_view& text, const Predicate& wanted) {
  std::size_t length = 0;
  while (length < text.size() && wanted(text[length])) ++length;
  const std::string_view taken = text.substr(0, length);
  text.remove_prefix(length);
  return taken;
}

constexpr void skip_spaces(std::string_view& text) {
  take_while(text, is_space);
}

// Removes the text up to the next space, and the spaces after it.
constexpr std::string_view take_word(std::string_view& text) {
  const std::string_view word = take_while(text, [](char c) { return !is_space(c); });
  skip_spaces(text);
  return word;
}

constexpr std::string_view trim(std::string_view text) {
  skip_spaces(text);
  while (!text.empty() && is_space(text.back())) text.remove_suffix(1);
  return text;
}

// Text cut at the first separator; there is no tail if there is no separator.
struct Halves {
  std::string_view head;
  std::optional<std::string_view> tail;
};

constexpr Halves cut(std::string_view text, char separator) {
  const std::string_view head = take_while(text, [separator](char c) { return c != separator; });
  if (text.empty()) return {head, std::nullopt};
  return {head, text.substr(1)};
}

// Visits what lies between separators, trimmed, empty items included.
template <typename Visit>
void for_each_item(std::string_view text, char separator, const Visit& visit) {
  for (std::optional<std::string_view> rest = text; rest;) {
    const Halves halves = cut(*rest, separator);
    visit(trim(halves.head));
    rest = halves.tail;
  }
}

// Larger numbers read as this one, which is outside every range.
inline constexpr std::int64_t kHugeNumber = 1'000'000'000'000'000;

// The value of text that is digits and nothing else.
std::optional<std::int64_t> read_number(std::string_view text);

// The same, after an optional sign.
std::optional<std::int64_t> read_signed_number(std::string_view text);

// Removes exactly `count` digits from the front of `text`, if they are there.
std::optional<int> take_digits(std::string_view& text, std::size_t count);

// 1 to 12, from the three-letter or full English name.
std::optional<int> read_month_name(std::string_view text);

// 0 (Sunday) to 6, from the three-letter or full English name.
std::optional<int> read_weekday_name(std::string_view text);

std::string_view month_name(int month);
std::string_view weekday_name(int weekday);

std::string lower_case(std::string_view text);

// The text with a plain space for each no-break space; `storage` holds it if it had to change.
std::string_view with_plain_spaces(std::string_view text, std::string& storage);

// The text in double quotes, on one line, cut short between characters if it is long.
std::string quote(std::string_view text);

// " is out of range (0 to 59)", to end a message with.
std::string out_of_range(std::int64_t least, std::int64_t most);

// Throws the Error for a bad schedule.
[[noreturn]] void refuse(const std::string& problem, std::string detail, std::string hint = {});

}  // namespace cron::schedule
