// The examples in a page of the manual. CONTRIBUTING.md describes their notation.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace cron::test {

struct Example {
  int line = 0;
  std::string sql;
  std::optional<std::string> output{};
  bool eventually = false;
};

struct Page {
  std::vector<Example> examples;
  std::vector<std::string> needed_extensions;
};

Page parse_page(const std::string& markdown);

// Whether psql printed what the example shows or, if it shows nothing, no error.
bool is_satisfied(const Example& example, const std::string& printed);

}  // namespace cron::test
