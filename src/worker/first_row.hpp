// Receives a statement's rows, keeps the first and drops the rest.
#pragma once

#include "pg/error.hpp"
#include "policy/types.hpp"

extern "C" {
#include <tcop/dest.h>
}

namespace cron::worker {

inline constexpr std::size_t kMaxResultBytes = 8192;

// What stands for a result that is too large, or that jsonb cannot hold.
policy::Json truncated_result();

// The result whose JSON text `print` returns; the above if it has none, or fails. Needs a
// transaction, and fails only if the run is cancelled.
policy::Json result_from(const std::function<std::optional<std::string>()>& print);

class FirstRow {
 public:
  // The row is kept in the current memory context.
  FirstRow();

  DestReceiver* receiver() { return &receiver_; }

  // Empty if no row came. See result_from.
  std::optional<policy::Json> as_json() const;

 private:
  static bool receive(TupleTableSlot* slot, DestReceiver* self);

  DestReceiver receiver_;  // first, so that a pointer to it is a pointer to this
  MemoryContext memory_ = CurrentMemoryContext;
  bool received_ = false;
  Datum row_ = 0;  // 0 if it is too large
};

}  // namespace cron::worker
