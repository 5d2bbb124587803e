// Writes to the view cron.job_run_details.
#pragma once

#include "api/caller.hpp"

namespace cron::api::pg_cron {

// Removes the history of every run that is over, whoever owns it.
void clear_history(const Caller& caller);

}  // namespace cron::api::pg_cron
