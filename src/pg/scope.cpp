#include "pg/scope.hpp"

extern "C" {
#include <access/xact.h>
#include <utils/memutils.h>
#include <utils/resowner.h>
#include <utils/snapmgr.h>
}

namespace cron::pg {
namespace {

void commit(Durability durability) {
  const int configured = synchronous_commit;
  synchronous_commit = durability == Durability::relaxed
                           ? SYNCHRONOUS_COMMIT_OFF
                           : std::max<int>(configured, SYNCHRONOUS_COMMIT_LOCAL_FLUSH);
  try {
    call(CommitTransactionCommand);
  } catch (...) {
    synchronous_commit = configured;
    throw;
  }
  synchronous_commit = configured;
  // The postmaster's death ends a wait for a synchronous standby, and sets only the first of these.
  // Nothing may build on a commit that the standby might not have.
  if (ProcDiePending) InterruptPending = true;
}

}  // namespace

Scratch::Scratch(MemoryContext context)
    : context_(context), previous_(MemoryContextSwitchTo(context)) {}

Scratch::~Scratch() {
  MemoryContextSwitchTo(previous_);
  MemoryContextReset(context_);
}

ScopedSnapshot::ScopedSnapshot(Sight sight) : sight_(sight) {
  snapshot_ = call([&] {
    const bool reuse = sight == Sight::statement && ActiveSnapshotSet();
    PushActiveSnapshot(reuse ? GetActiveSnapshot() : GetLatestSnapshot());
    return RegisterSnapshot(GetActiveSnapshot());
  });
}

ScopedSnapshot::~ScopedSnapshot() noexcept(false) {
  if (unwinding_) return;
  call([&] {
    UnregisterSnapshot(snapshot_);
    PopActiveSnapshot();
  });
}

Snapshot ScopedSnapshot::current() const {
  if (sight_ == Sight::latest) {
    call(CommandCounterIncrement);
    snapshot_->curcid = GetCurrentCommandId(false);
  }
  return snapshot_;
}

void in_transaction(const std::function<Durability()>& body) {
  MemoryContext context = CurrentMemoryContext;
  try {
    SetCurrentStatementStartTimestamp();
    call(StartTransactionCommand);
    XactIsoLevel = XACT_READ_COMMITTED;
    XactReadOnly = false;
    const Durability durability = body();
    MemoryContextSwitchTo(context);
    commit(durability);
  } catch (...) {
    MemoryContextSwitchTo(context);
    call(AbortOutOfAnyTransaction);
    MemoryContextSwitchTo(context);
    throw;
  }
  MemoryContextSwitchTo(context);
}

void in_relaxed_transaction(const std::function<void()>& body) {
  in_transaction([&] {
    body();
    return Durability::relaxed;
  });
}

std::optional<Error> try_in_subtransaction(const std::function<void()>& body) {
  MemoryContext context = CurrentMemoryContext;
  ResourceOwner owner = CurrentResourceOwner;
  std::optional<Error> error;
  call(BeginInternalSubTransaction, nullptr);
  MemoryContextSwitchTo(context);
  try {
    body();
  } catch (...) {
    error = Error::current();
  }
  call(error ? RollbackAndReleaseCurrentSubTransaction : ReleaseCurrentSubTransaction);
  MemoryContextSwitchTo(context);
  CurrentResourceOwner = owner;
  if (error && error->sqlstate() == ERRCODE_QUERY_CANCELED) throw Error(*error);
  return error;
}

}  // namespace cron::pg
