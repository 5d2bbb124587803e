#pragma once

#include <optional>
#include <string>

#include "harness/process.hpp"

namespace cron::test {

// A private PostgreSQL installation that holds the current build; test/scripts/staged makes it.
class Stage {
 public:
  static Stage current();
  // The stage around the current one, which is the older version in an upgrade.
  static std::optional<Stage> outer();

  std::string path(const std::string& relative) const { return root_ + "/" + relative; }
  bool has_extension(const std::string& name) const;
  Arguments as_server_user(Arguments command) const;

 private:
  explicit Stage(std::string root) : root_(std::move(root)) {}
  static std::optional<Stage> named_by(const char* variable);

  std::string root_;
};

}  // namespace cron::test
