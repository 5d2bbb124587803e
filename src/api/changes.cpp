#include "api/changes.hpp"

#include "catalog/jobs.hpp"
#include "worker/attempt.hpp"
#include "worker/control.hpp"

extern "C" {
#include <access/xact.h>
}

namespace cron::api::changes {
namespace {

using catalog::RequestKind;

constexpr std::size_t kIdsPerRequest = 1000;

struct Pending {
  bool forbids_prepare = false;
  bool loaded = false;
  bool databases_changed = false;
  std::vector<std::int64_t> jobs;
  std::vector<std::int64_t> runs;
  std::int32_t parts = 0;
  std::optional<worker::Summons> summons;
  std::vector<Oid> evicted;
};

Pending pending;

worker::Summons& summons() {
  pending.forbids_prepare = true;
  return pending.summons ? *pending.summons : pending.summons.emplace();
}

catalog::Request new_request(RequestKind kind) {
  const auto transaction = static_cast<std::int64_t>(pg::call(GetTopFullTransactionId).value);
  summons().request = transaction;
  return {.transaction = transaction,
          .made_at = pg::clock_now(),
          .boot = worker::has_board() ? worker::board().boot : catalog::BootId{},
          .part = pending.parts++,
          .kind = kind,
          .ids = {}};
}

void write_requests(catalog::Store& store, RequestKind kind, std::span<const std::int64_t> ids) {
  for (std::size_t i = 0; i < ids.size(); i += kIdsPerRequest) {
    catalog::Request request = new_request(kind);
    const auto part = ids.subspan(i, std::min(kIdsPerRequest, ids.size() - i));
    request.ids.assign(part.begin(), part.end());
    store.requests.insert(request);
  }
}

void before_commit() {
  if (pending.jobs.empty() && pending.runs.empty() && !pending.loaded) return;
  // This transaction may have dropped the extension since.
  const auto installation = catalog::Installation::find();
  if (!installation) return;
  catalog::Store store(*installation, pg::Access::write);
  if (pending.loaded) {
    pending.jobs.clear();
    for (const auto job : catalog::all_job_ids(store))
      pending.jobs.push_back(static_cast<std::int64_t>(job));
  }
  write_requests(store, pending.loaded ? RequestKind::jobs_loaded : RequestKind::jobs_changed,
                 pending.jobs);
  write_requests(store, RequestKind::runs_queued, pending.runs);
}

// COMMIT PREPARED calls no callback, so nobody would wake the scheduler.
void before_prepare() {
  if (!pending.forbids_prepare) return;
  throw pg::Error(ERRCODE_FEATURE_NOT_SUPPORTED,
                  "cannot PREPARE a transaction that has changed jobs");
}

void after_end(bool committed) noexcept {
  const Pending done = std::exchange(pending, {});
  if (!worker::has_board()) return;
  if (committed && done.databases_changed) worker::announce_changed_databases();
  if (committed && done.summons) worker::summon_scheduler(*done.summons);
  for (const Oid database : done.evicted) worker::end_eviction(database);
}

void on_event(XactEvent event, void*) {
  if (event == XACT_EVENT_PRE_COMMIT) pg::entry(before_commit);
  if (event == XACT_EVENT_PRE_PREPARE) pg::entry(before_prepare);
  if (event == XACT_EVENT_COMMIT || event == XACT_EVENT_ABORT || event == XACT_EVENT_PREPARE) {
    after_end(event == XACT_EVENT_COMMIT);
  }
}

}  // namespace

void watch_transactions() {
  pg::call(RegisterXactCallback, on_event, nullptr);
}

void job_changed(policy::JobId job) {
  const auto id = static_cast<std::int64_t>(job);
  if (pending.jobs.empty() || pending.jobs.back() != id) pending.jobs.push_back(id);
  summons();
}

void job_changed(const catalog::Job& job) {
  job_changed(job.id);
  // A guest's executor cannot read its job to see the change.
  if (job.database) summons().recall = true;
}

void tables_loaded() {
  pending.loaded = true;
  summons().recall = true;
}

void run_queued(policy::RunId run, policy::Lane lane) {
  pending.runs.push_back(static_cast<std::int64_t>(run));
  summons().warm = lane;
}

bool has_queued(policy::RunId run) {
  return std::binary_search(pending.runs.begin(), pending.runs.end(),
                            static_cast<std::int64_t>(run));
}

// Written at once, so that rolling back to a savepoint takes it back.
void stop_at_commit(catalog::Store& store, RequestKind kind, std::optional<policy::JobId> job) {
  catalog::Request request = new_request(kind);
  request.up_to = store.installation.new_run_id();
  const worker::Attempt* own = worker::Attempt::current();
  if (own != nullptr && !own->is_guest()) request.spared = own->run().id;
  if (job) request.ids.push_back(static_cast<std::int64_t>(*job));
  store.requests.insert(request);
}

void pause_changed() {
  summons().recall = true;
}

void wake_scheduler() {
  summons();
}

void forbid_prepare() {
  pending.forbids_prepare = true;
}

void evict_workers(Oid database) {
  if (!worker::has_board()) return;
  pending.evicted.reserve(pending.evicted.size() + 1);
  if (worker::begin_eviction(database)) pending.evicted.push_back(database);
  worker::await_eviction(database);
}

void databases_changed() {
  pending.databases_changed = true;
}

}  // namespace cron::api::changes
