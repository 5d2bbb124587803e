// The rows of cron.health().
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace cron::api {

struct Check {
  std::string name;
  bool ok = true;
  std::string detail;
  std::optional<std::string> hint;
};

inline constexpr const char* kVersionCheck = "extension version";

// Where the extension's version is not the library's, only the checks that need no table.
std::vector<Check> check_health();

}  // namespace cron::api
