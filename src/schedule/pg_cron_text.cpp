#include "schedule/pg_cron_text.hpp"

#include <algorithm>
#include <array>

#include "schedule/text.hpp"

namespace cron::schedule {
namespace {

constexpr std::size_t kLongestEntry = 999;

struct Field {
  int first;
  int last;
  std::optional<int> (*read_name)(std::string_view) = nullptr;
  bool takes_last_day = false;
  int longest_step = last - first + 1;
};

constexpr std::array<Field, 5> kFields{{{0, 59},
                                        {0, 23},
                                        {1, 31, nullptr, true},
                                        {1, 12, read_month_name},
                                        {0, 7, read_weekday_name, false, 7}}};

constexpr std::array<std::string_view, 9> kMacros{"@reboot",   "@restart",  "@yearly",
                                                  "@annually", "@monthly",  "@weekly",
                                                  "@daily",    "@midnight", "@hourly"};

std::string_view take_token(std::string_view& text) {
  return take_while(text, [](char c) { return is_digit(c) || is_letter(c); });
}

// Reads one field from its left, and stops where pg_cron does.
class FieldReader {
 public:
  FieldReader(const Field& field, std::string_view word) : field_(field), rest_(word) {}

  bool read() {
    if (field_.takes_last_day && rest_ == "$") return accept("$");
    while (read_item()) {
      if (!accept(",")) return true;
    }
    return false;
  }

  const std::string& text() const { return text_; }
  bool has_reversed_range() const { return is_reversed_; }

 private:
  bool accept(std::string_view sign) {
    const bool is_there = take(rest_, sign);
    if (is_there) text_ += sign;
    return is_there;
  }

  std::optional<std::int64_t> read_value() {
    const std::string_view token = take_token(rest_);
    text_ += token;
    std::optional<std::int64_t> value = read_number(token);
    if (!value && token.size() == 3 && field_.read_name != nullptr) value = field_.read_name(token);
    return value >= field_.first && value <= field_.last ? value : std::nullopt;
  }

  bool read_item() {
    if (accept("*")) return read_step();
    const auto first = read_value();
    if (!first || rest_.starts_with('/')) return false;
    if (!accept("-")) return true;
    const auto last = read_value();
    is_reversed_ |= last < first;
    return last && read_step();
  }

  // Older versions take any step, and one that overshoots the field leaves the first value.
  bool read_step() {
    if (!accept("/")) return true;
    const std::string_view token = take_token(rest_);
    const std::int64_t step = read_number(token).value_or(0);
    text_ += step > field_.longest_step ? std::to_string(field_.longest_step) : std::string(token);
    return step > 0;
  }

  const Field& field_;
  std::string_view rest_;
  std::string text_;
  bool is_reversed_ = false;
};

std::optional<PgCronReading> read_fields(std::string_view text) {
  PgCronReading reading;
  for (const Field& field : kFields) {
    FieldReader reader(field, take_word(text));
    if (!reader.read()) return std::nullopt;
    reading.text += (reading.text.empty() ? "" : " ") + reader.text();
    if (reader.has_reversed_range()) {
      reading.doubt = "pg_cron fires on none of a reversed range or on an arbitrary part of it";
    }
  }
  return reading;
}

std::optional<PgCronReading> read_macro(std::string_view word) {
  if (std::find(kMacros.begin(), kMacros.end(), word) == kMacros.end()) return std::nullopt;
  PgCronReading reading{std::string(word)};
  if (word == "@yearly" || word == "@annually") {
    reading.doubt = "pg_cron 1.6.7 never fires " + reading.text;
  }
  return reading;
}

std::optional<PgCronReading> read_interval(std::string_view text) {
  take(text, "+");
  const std::string_view digits = take_while(text, is_digit);
  const std::string_view unit = trim(text);
  const std::int64_t seconds = read_number(digits).value_or(0);
  if (seconds < 1 || seconds > 59 || !(equals(unit, "second") || equals(unit, "seconds"))) {
    return std::nullopt;
  }
  return PgCronReading{std::string(digits) + ' ' + std::string(unit)};
}

std::string_view without_comment_lines(std::string_view text) {
  for (skip_spaces(text); text.starts_with('#'); skip_spaces(text)) {
    take_while(text, [](char c) { return c != '\n'; });
  }
  return text;
}

bool have_same_words(std::string_view one, std::string_view other) {
  while (!one.empty() || !other.empty()) {
    if (take_word(one) != take_word(other)) return false;
  }
  return true;
}

}  // namespace

std::optional<PgCronReading> read_as_pg_cron(std::string_view text) {
  std::string_view entry = without_comment_lines(text);
  std::optional<PgCronReading> reading;
  if (text.size() <= kLongestEntry) {
    reading = entry.starts_with('@') ? read_macro(take_word(entry)) : read_fields(entry);
  }
  if (!reading) reading = read_interval(trim(text));
  if (reading && have_same_words(reading->text, trim(text))) reading->text = text;
  return reading;
}

}  // namespace cron::schedule
