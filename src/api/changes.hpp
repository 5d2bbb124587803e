// What the current transaction will tell the workers when it commits. Changes are written as a few
// requests just before the commit, and the scheduler is woken just after it.
#pragma once

#include "catalog/store.hpp"
#include "policy/backlog.hpp"

namespace cron::api::changes {

// Once in each process.
void watch_transactions();

// The scheduler will read the job again. It does no harm if the change is rolled back.
void job_changed(const catalog::Job& job);
void job_changed(policy::JobId job);

// The tables were written directly, so the scheduler will read every job again.
void tables_loaded();

void run_queued(policy::RunId run, policy::Lane lane);
bool has_queued(policy::RunId run);

// The job's runs so far, apart from the caller, are stopped at commit. `kind` is cancel, terminate,
// or halt, which takes no job.
void stop_at_commit(catalog::Store& store, catalog::RequestKind kind,
                    std::optional<policy::JobId> job);

void pause_changed();

// A change that only needs a scheduler to look again.
void wake_scheduler();

// For a change that the scheduler learns of by itself, but that must not be prepared.
void forbid_prepare();

// Keeps our workers out of the database until this transaction ends.
void evict_workers(Oid database);
void databases_changed();

}  // namespace cron::api::changes
