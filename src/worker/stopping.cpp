#include "worker/stopping.hpp"

#include "catalog/history.hpp"

extern "C" {
#include <tcop/tcopprot.h>
#include <utils/timeout.h>
#include <utils/timestamp.h>
}

namespace cron::worker::stopping {
namespace {

// PL/pgSQL can trap a cancel, so a timeout ends the process after this long.
constexpr std::chrono::seconds kGrace{5};

const std::atomic<Stop>* request = nullptr;
TimeoutId cancel_timer;
TimeoutId terminate_timer;
std::atomic<bool> armed = false;
std::atomic<bool> committing = false;
std::atomic<bool> cancel_deferred = false;
std::atomic<Stop> expired = Stop::none;

Stop wanted() {
  return std::max(request->load(), expired.load());
}

// Safe in a signal handler.
void deliver() {
  if (!armed || committing || wanted() == Stop::none) return;
  const int saved_errno = errno;
  (wanted() == Stop::terminate ? ProcDiePending : QueryCancelPending) = true;
  InterruptPending = true;
  SetLatch(MyLatch);
  errno = saved_errno;
}

template <Stop kHow>
void expire() {
  expired = kHow;
  deliver();
}

}  // namespace

void install(const std::atomic<Stop>& requested) {
  request = &requested;
  pg::call([] {
    cancel_timer = RegisterTimeout(USER_TIMEOUT, expire<Stop::cancel>);
    terminate_timer = RegisterTimeout(USER_TIMEOUT, expire<Stop::terminate>);
    pqsignal(SIGUSR2, [](int) { deliver(); });
    pqsignal(SIGINT, [](int signal) {
      // During a commit, it would end the wait for a synchronous standby.
      if (armed && committing) cancel_deferred = true;
      if (armed && !committing) StatementCancelHandler(signal);
    });
  });
}

void arm(std::optional<Span> timeout) {
  expired = Stop::none;
  committing = false;
  cancel_deferred = false;
  armed = true;
  if (timeout) {
    const TimestampTz deadline = GetCurrentTimestamp() + timeout->count();
    pg::call(enable_timeout_at, cancel_timer, deadline);
    pg::call(enable_timeout_at, terminate_timer, deadline + Span(kGrace).count());
  }
  deliver();
}

void disarm() {
  armed = false;
  pg::call(disable_all_timeouts, false);
  QueryCancelPending = false;
}

void begin_commit() {
  if (!armed) return;
  committing = true;
  if (wanted() != Stop::none) {
    throw pg::Error(ERRCODE_QUERY_CANCELED, "a run that has been stopped cannot commit");
  }
  pg::check_for_interrupts();
}

void end_commit() {
  if (!committing.exchange(false)) return;
  if (cancel_deferred.exchange(false) && armed) StatementCancelHandler(SIGINT);
  deliver();
}

std::optional<catalog::Outcome> verdict() {
  if (wanted() == Stop::none) return std::nullopt;
  const bool asked = request->load() != Stop::none;
  return catalog::outcome_of(
      asked ? policy::Status::cancelled : policy::Status::timed_out,
      pg::Error(ERRCODE_QUERY_CANCELED,
                asked ? "the run was cancelled" : "the run was cancelled by its timeout"));
}

}  // namespace cron::worker::stopping
