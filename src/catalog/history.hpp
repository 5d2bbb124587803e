// Rows of the run history.
#pragma once

#include "catalog/store.hpp"

namespace cron::catalog {

inline constexpr std::size_t kMaxMessageBytes = 8192;

// An attempt that ends now, for that reason.
Outcome outcome_of(policy::Status status, const pg::Error& error);
Outcome outcome_of(policy::Status status, std::string message);

// The row for an attempt of a job that was read in full.
Attempt attempt_of(const policy::Run& run, const Job& job, Outcome outcome);

std::optional<Stored<Attempt>> find_attempt(Store& store, const policy::Run& run, Detail detail);

// The job's newest row that passes `test`, looking no further back than `most` rows.
std::optional<Stored<Attempt>> newest_attempt(Store& store, JobId job, std::size_t most,
                                              const std::function<bool(const Attempt&)>& test);

// Turns a row's five characters back into an error code.
int sqlstate_code(const std::string& sqlstate);

}  // namespace cron::catalog
