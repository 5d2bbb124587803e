// Waits for a run to end, unless the caller is what keeps it from ending.
#pragma once

#include "api/caller.hpp"

namespace cron::api {

// The run's last attempt, or "queued" or "running" if `timeout` passes first.
using RunStanding = std::variant<catalog::Attempt, std::string>;

// `before_sleep` lets a procedure commit, so that it holds no snapshot while it waits.
RunStanding wait_for_run(RunId run, std::optional<Span> timeout,
                         const std::function<void()>& before_sleep);

}  // namespace cron::api
