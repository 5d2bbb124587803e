// Scoped memory contexts, snapshots and transactions.
#pragma once

#include "pg/error.hpp"

extern "C" {
#include <utils/snapshot.h>
}

namespace cron::pg {

// Tells a destructor whether an exception is passing through. PostgreSQL's resources are then left
// alone: the rollback that must follow releases them.
class Unwinding {
 public:
  explicit operator bool() const { return std::uncaught_exceptions() > before_; }

 private:
  int before_ = std::uncaught_exceptions();
};

struct Pinned {
  Pinned() = default;
  Pinned(const Pinned&) = delete;
  Pinned& operator=(const Pinned&) = delete;
};

// Makes a context current, and empties it at the end of the scope.
class Scratch : Pinned {
 public:
  explicit Scratch(MemoryContext context);
  ~Scratch();

 private:
  MemoryContext context_;
  MemoryContext previous_;
};

// Lets a callback add to whatever is reported within the scope.
class ErrorContextScope : Pinned {
 public:
  ErrorContextScope(void (*callback)(void*), const void* argument)
      : entry_{error_context_stack, callback, const_cast<void*>(argument)} {
    error_context_stack = &entry_;
  }
  ~ErrorContextScope() { error_context_stack = entry_.previous; }

 private:
  ErrorContextCallback entry_;
};

// Which committed rows a reader sees. It always sees its own earlier writes.
enum class Sight {
  latest,     // all so far, whatever the isolation level, as with the system catalogs
  statement,  // those that the calling statement sees; safe in a parallel query, and read-only
};

class ScopedSnapshot : Pinned {
 public:
  explicit ScopedSnapshot(Sight sight);
  ~ScopedSnapshot() noexcept(false);

  // Brought up to date with this transaction's writes.
  Snapshot current() const;

 private:
  Snapshot snapshot_;
  Sight sight_;
  Unwinding unwinding_;
};

enum class Durability {
  relaxed,  // a crash may lose it, along with everything after it
  flushed,  // on the local disk at least, and as far as synchronous_commit asks
};

// Runs `body` in a new read-write READ COMMITTED transaction, whatever the session's defaults, and
// commits as the body says. If anything throws, it has been rolled back. For workers.
void in_transaction(const std::function<Durability()>& body);

// The same for a body that writes nothing, or nothing that must wait for the disk.
void in_relaxed_transaction(const std::function<void()>& body);

// Returns the error, after rolling back, if `body` throws. A cancel is thrown on.
std::optional<Error> try_in_subtransaction(const std::function<void()>& body);

}  // namespace cron::pg
