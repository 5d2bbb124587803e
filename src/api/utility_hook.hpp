// Follows the commands that concern jobs or our workers: those on databases, and DROP OWNED.
#pragma once

namespace cron::api {

void install_utility_hook();

}  // namespace cron::api
