// Runs a job's SQL on its foreign server, in the same stretches as it would run here.
#pragma once

#include "pg/remote_connection.hpp"
#include "worker/action.hpp"

namespace cron::worker {

// Returns once the action has committed there. Of the observer, it calls before_lone_statement.
pg::RemoteConnection::Reply run_remote_action(const catalog::Job& job, ActionObserver& observer);

// Needs a transaction.
policy::Json result_of(const std::vector<pg::RemoteConnection::Field>& row);

}  // namespace cron::worker
