#include "harness/manual.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <span>
#include <sstream>
#include <stdexcept>
#include <utility>

namespace cron::test {
namespace {

using Lines = std::span<const std::string>;

std::string without_spacing(std::string line) {
  std::erase_if(line, [](char each) { return each == ' ' || each == '\t'; });
  return line;
}

class PageParser {
 public:
  explicit PageParser(const std::string& markdown) : input_(markdown) {}

  Page parse() {
    while (next_line()) {
      if (bare_ == "```sql") {
        read_example();
      } else if (bare_ == "```output") {
        read_output();
      } else if (bare_.starts_with("```")) {
        read_block();
      } else if (bare_.starts_with("<!--")) {
        read_comment();
      }
    }
    return page_;
  }

 private:
  bool next_line() {
    ++number_;
    if (!std::getline(input_, line_)) return false;
    bare_ = without_spacing(line_);
    return true;
  }

  std::string read_block() {
    std::string text;
    while (next_line() && bare_ != "```") text += line_ + '\n';
    return text;
  }

  void read_example() {
    const std::string mark = std::exchange(mark_, "");
    const Example example{.line = number_, .sql = read_block(), .eventually = mark == "eventually"};
    left_out_ = mark == "notrun";
    if (!left_out_) page_.examples.push_back(example);
  }

  void read_output() {
    const std::string output = read_block();
    if (left_out_) return;
    if (page_.examples.empty() || page_.examples.back().output) {
      throw std::runtime_error("the output that ends at line " + std::to_string(number_) +
                               " follows no example");
    }
    page_.examples.back().output = output;
  }

  void read_comment() {
    const int first_line = number_;
    std::string text = line_.substr(line_.find("<!--") + 4);
    while (text.find("-->") == std::string::npos && next_line()) text += '\n' + line_;
    std::istringstream words(text.substr(0, text.find("-->")));
    std::string word;
    std::string rest;
    std::getline(words >> word, rest, '\0');
    if (word == "setup") {
      page_.examples.push_back({.line = first_line, .sql = rest});
    } else if (word == "needs") {
      page_.needed_extensions.push_back(without_spacing(rest));
    } else {
      mark_ = word + without_spacing(rest);
    }
  }

  std::istringstream input_;
  std::string line_;
  std::string bare_;  // line_ without spacing
  int number_ = 0;
  std::string mark_;
  bool left_out_ = false;
  Page page_;
};

std::vector<std::string> significant_lines(const std::string& text) {
  std::vector<std::string> lines;
  std::istringstream input(text);
  for (std::string line; std::getline(input, line);) {
    line = without_spacing(line);
    const bool is_rule = line.find_first_not_of("-+") == std::string::npos;
    if (!is_rule && fnmatch("([0-9]*row*)", line.c_str(), 0) != 0) lines.push_back(line);
  }
  return lines;
}

bool line_matches(std::string_view pattern, std::string_view line) {
  const std::size_t gap = pattern.find("...");
  if (gap == std::string_view::npos) return pattern == line;
  if (!line.starts_with(pattern.substr(0, gap))) return false;
  for (std::size_t resume = gap; resume <= line.size(); ++resume) {
    if (line_matches(pattern.substr(gap + 3), line.substr(resume))) return true;
  }
  return false;
}

bool lines_match(Lines patterns, Lines lines) {
  if (patterns.empty()) return lines.empty();
  if (patterns[0] == "...") {
    return lines_match(patterns.subspan(1), lines) ||
           (!lines.empty() && lines_match(patterns, lines.subspan(1)));
  }
  return !lines.empty() && line_matches(patterns[0], lines[0]) &&
         lines_match(patterns.subspan(1), lines.subspan(1));
}

// psql puts "psql:FILE:LINE:" before the errors of an included script.
bool has_error(Lines lines) {
  return std::any_of(lines.begin(), lines.end(), [](const std::string& line) {
    return line.starts_with("ERROR:") || line.starts_with("FATAL:") ||
           line.starts_with("invalidcommand") || line_matches("psql:...:ERROR:...", line);
  });
}

}  // namespace

Page parse_page(const std::string& markdown) {
  return PageParser(markdown).parse();
}

bool is_satisfied(const Example& example, const std::string& printed) {
  const auto expected = significant_lines(example.output.value_or("..."));
  const auto actual = significant_lines(printed);
  return has_error(actual) == has_error(expected) && lines_match(expected, actual);
}

}  // namespace cron::test
