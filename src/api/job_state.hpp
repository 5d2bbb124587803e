// The one word that get_job_state and cron.job_status give for a job.
#pragma once

#include "catalog/store.hpp"
#include "worker/control.hpp"

namespace cron::api {

// `live` must have been taken before the store's snapshot.
std::string_view job_state(catalog::Store& store, const catalog::Job& job,
                           const std::vector<worker::LiveRun>& live);

}  // namespace cron::api
