#include "harness/stage.hpp"

#include <unistd.h>

#include <cstdlib>
#include <stdexcept>

namespace cron::test {

Stage Stage::current() {
  if (const auto stage = named_by("CRON_STAGE")) return *stage;
  throw std::runtime_error("run this program through make, or under test/scripts/staged");
}

std::optional<Stage> Stage::outer() {
  return named_by("CRON_OUTER_STAGE");
}

bool Stage::has_extension(const std::string& name) const {
  return access(path("share/extension/" + name + ".control").c_str(), R_OK) == 0;
}

Arguments Stage::as_server_user(Arguments command) const {
  command.insert(command.begin(), path("as-server-user"));
  return command;
}

std::optional<Stage> Stage::named_by(const char* variable) {
  const char* root = std::getenv(variable);
  if (root == nullptr || *root == '\0') return std::nullopt;
  return Stage(root);
}

}  // namespace cron::test
