// A scheduler: runs rounds for one database while it has work, and then leaves.

#include "catalog/jobs.hpp"
#include "pg/settings.hpp"
#include "pg/text.hpp"
#include "worker/process.hpp"
#include "worker/round.hpp"

extern "C" {
#include <access/xact.h>
#include <pgstat.h>
#include <storage/ipc.h>
#include <utils/memutils.h>
}

namespace cron::worker {
namespace {

using namespace std::chrono_literals;

// While runs are still waiting, finished ones gather for this long.
constexpr auto kReapDelay = 20ms;

// While someone has locked the tables, and while a session that loaded them lasts.
constexpr auto kRetryWhenLocked = 250ms;
constexpr auto kRetryWhenRestoring = 2s;

// Errors that a job's own row can cause.
bool suggests_corruption(const pg::Error& error) {
  const int category = ERRCODE_TO_CATEGORY(error.sqlstate());
  return category == ERRCODE_DATA_EXCEPTION || category == ERRCODE_INTERNAL_ERROR ||
         category == ERRCODE_PROGRAM_LIMIT_EXCEEDED;
}

class Scheduler {
 public:
  explicit Scheduler(Seat& seat) : seat_(seat), desk_(*seat.desk) {}

  void run() {
    connect();
    do {
      try {
        run_round();
      } catch (...) {
        if (!blame_job(pg::Error::current())) throw;
      }
    } while (wait_for_work());
  }

  // The process is exiting. Unless it left by choice, the launcher tries again, ever more slowly.
  void sign_off(const std::optional<pg::Error>& error) {
    const Board::Lock lock;
    if (has_left_) return;
    desk_.due_at = pg::clock_now();
    if (error && error->sqlstate() == ERRCODE_ADMIN_SHUTDOWN) return;
    desk_.attention = false;
    desk_.needed_since.reset();
    desk_.retry_at =
        steady_now() + std::min<Span>(250ms * (1 << std::min(desk_.failures++, 8)), kLongestSleep);
    const std::string text = error ? error->message() : "the scheduler exited";
    strlcpy(desk_.last_error.data(), pg::clipped(text, desk_.last_error.size() - 1).c_str(),
            desk_.last_error.size());
  }

 private:
  void connect() {
    pg::call(BackgroundWorkerInitializeConnectionByOid, desk_.database, InvalidOid, 0U);
    MemoryContextSwitchTo(MessageContext);
    for (const char* timeout : {"statement_timeout", "lock_timeout", "transaction_timeout"}) {
      override_setting(timeout, "0");
    }
    override_setting("default_transaction_isolation", "read committed");
    pg::in_relaxed_transaction([] { override_setting("role", "none"); });
    const Board::Lock lock;
    seat_.activity = Seat::Activity::busy;
    waited_ = std::chrono::duration_cast<Span>(
        steady_now() - std::exchange(desk_.needed_since, {}).value_or(steady_now()));
  }

  // Returns false if the error is not about one job that has not been blamed already.
  bool blame_job(const pg::Error& error) {
    memory_.reset();
    has_more_ = true;
    const auto job = std::exchange(in_hand_, std::nullopt);
    if (!job || !suggests_corruption(error) || !unreadable_.emplace(*job, error).second)
      return false;
    pg::report(LOG, "pg_cron_cpp is disabling " + catalog::job_label(*job, {}) +
                        ", which it cannot read: " + error.message());
    return true;
  }

  // Never goes back by a step small enough to be waited out.
  Instant read_clock() {
    const Instant now = pg::clock_now();
    if (now < last_now_ - kClockStep) memory_.reset();
    return last_now_ = now < last_now_ - kClockStep ? now : std::max(now, last_now_);
  }

  void run_round() {
    const Mail mail = collect_mail(desk_);
    const Instant now = read_clock();
    Events events;
    Outbox outbox;
    bool was_held = false;
    has_more_ = false;
    wake_at_ = warm_at_ = std::nullopt;
    pg::call(pgstat_report_activity, STATE_RUNNING, nullptr);
    pg::in_transaction([&] {
      const auto installation = catalog::Installation::find();
      if (!installation) {
        memory_.reset();
        return pg::Durability::relaxed;
      }
      const bool is_locked = !installation->try_lock_tables();
      was_held = is_locked || !installation->try_exclude_restores();
      if (!was_held) return work(*installation, mail, now, events, outbox);
      wake_at_ = now + (is_locked ? Span(kRetryWhenLocked) : Span(kRetryWhenRestoring));
      memory_.reset();
      return pg::Durability::relaxed;
    });
    is_held_ = was_held;
    // A wait for a synchronous standby ends early if the process is told to exit.
    pg::check_for_interrupts();
    if (!was_held) send(mail, outbox, events);
    pg::call(pgstat_report_activity, STATE_IDLE, nullptr);
  }

  pg::Durability work(const catalog::Installation& installation, const Mail& mail, Instant now,
                      Events& events, Outbox& outbox) {
    catalog::Store store(installation, pg::Access::write);
    const bool is_new = renew_memory(installation.extension(),
                                     store.is_paused() || !pg::settings().launch_active_jobs);
    auto upkeep = store.upkeep.first({catalog::Upkeep::kById});
    Round round{store, desk_, *memory_, mail, now, {}, in_hand_, unreadable_, events, outbox};
    if (upkeep) round.upkeep = static_cast<const catalog::Upkeep&>(*upkeep);
    if (is_new) {
      const SteadyTime began = steady_now();
      recover(round);
      recovery_time_ = steady_now() - began;
    }
    reap(round);
    follow_clock_and_settings(round);
    if (serve_requests(round)) claim_startup_fires(round);
    claim_due_fires(round, std::exchange(waited_, {}));
    advance_flows(round);
    dispatch(round);
    // Runs that are about to start come first.
    if (outbox.drafts.empty() || ++rounds_unpruned_ >= kRoundsPerPrune) {
      round.has_more |= memory_->pruner.prune(store, memory_->backlog, round.upkeep, now);
      rounds_unpruned_ = 0;
    }
    look_ahead(round);
    round.wake_by(round.upkeep.sweep_at);
    save_upkeep(round, upkeep);
    has_more_ = round.has_more;
    wake_at_ = round.wake_at;
    warm_at_ = round.warm_at;
    return round.must_flush ? pg::Durability::flushed : pg::Durability::relaxed;
  }

  // Returns whether the memory is new.
  bool renew_memory(Oid extension, bool paused) {
    if (memory_ && memory_->extension == extension && memory_->paused == paused) return false;
    if (paused) {
      const Board::Lock lock;
      board().recall_all(desk_);
    }
    memory_.emplace(extension, paused);
    return true;
  }

  static void save_upkeep(Round& round, std::optional<catalog::Stored<catalog::Upkeep>>& stored) {
    if (TransactionIdIsValid(GetTopTransactionIdIfAny())) {
      round.upkeep.clock = std::max(round.upkeep.clock, round.now);
    }
    if (!stored) return round.store.upkeep.insert(round.upkeep);
    catalog::Upkeep& row = *stored;
    if (std::exchange(row, round.upkeep) != round.upkeep) round.store.upkeep.update(*stored);
  }

  void send(const Mail& mail, const Outbox& outbox, const Events& events) {
    const std::vector<Ticket*> tickets = deliver(desk_, mail, outbox);
    for (std::size_t i = 0; i < tickets.size() && memory_; ++i) {
      memory_->tickets[outbox.drafts[i].second.run.id] = tickets[i];
      if (tickets[i] != nullptr) continue;
      memory_.reset();
      has_more_ = true;
    }
    events.send();
    unreadable_.clear();
    note_work_done();
    ConditionVariableBroadcast(&board().progress);
  }

  enum class Next { work, sleep, leave };

  Next leave(Instant now) {
    seat_.dismissed = has_left_ = true;
    desk_.due_at = has_more_ ? now : wake_at_;
    return Next::leave;
  }

  Next decide(SteadyTime& sleep_until) {
    const Board::Lock lock;
    const Instant now = pg::clock_now();
    const SteadyTime steady = steady_now();
    const auto steady_of = [&](Instant time) {
      return steady + std::min<Span>(time - now, kLongestSleep);
    };
    desk_.failures = 0;
    // A scheduler with a long queue to read is not replaced faster than it can read it.
    if (must_leave(seat_, 5 * recovery_time_)) return leave(now);

    std::optional<SteadyTime> work_at;
    if (const auto time = policy::earliest(wake_at_, warm_at_)) work_at = steady_of(*time);
    if (desk_.finished_since && !is_held_) {
      work_at = policy::earliest(work_at, {*desk_.finished_since + kReapDelay});
    }
    if (has_more_ || desk_.attention || now < last_now_ - kClockStep ||
        (work_at && *work_at <= steady)) {
      seat_.activity = Seat::Activity::busy;
      return Next::work;
    }
    if (std::exchange(seat_.activity, Seat::Activity::idle) != Seat::Activity::idle) {
      seat_.idle_since = steady;
      if (board().is_short) board().wake_launcher();
    }
    const std::chrono::milliseconds patience(
        memory_ || is_held_ ? pg::settings().worker_idle_timeout_ms : 0);
    const bool is_needed_soon = work_at && *work_at <= steady + 2 * kLead;
    if (seat_.idle_since + patience <= steady && !is_needed_soon) return leave(now);
    sleep_until =
        is_needed_soon ? *work_at : *policy::earliest(work_at, {seat_.idle_since + patience});
    return Next::sleep;
  }

  bool wait_for_work() {
    for (;;) {
      has_more_ |= between_work();
      SteadyTime until;
      const Next next = decide(until);
      if (next != Next::sleep) return next == Next::work;
      sleep_for(until - steady_now());
    }
  }

  static constexpr int kRoundsPerPrune = 4;

  Seat& seat_;
  Desk& desk_;
  std::optional<Memory> memory_;
  std::optional<JobId> in_hand_;
  std::map<JobId, pg::Error> unreadable_;

  Span waited_{};
  std::chrono::nanoseconds recovery_time_{};
  Instant last_now_{};
  int rounds_unpruned_ = 0;

  // What the last round left to do.
  bool has_more_ = false;
  bool is_held_ = false;
  std::optional<Instant> wake_at_;
  std::optional<Instant> warm_at_;
  bool has_left_ = false;
};

// Static, as the exit callback needs them after an error has unwound the stack.
std::optional<Scheduler> scheduler;
std::optional<pg::Error> failure;

}  // namespace

CRON_EXPORT void cron_scheduler_main(Datum argument) {
  pg::entry([&] {
    begin_process();
    scheduler.emplace(take_seat(argument));
    pg::call(
        before_shmem_exit,
        [](int, Datum) {
          pg::entry([] { scheduler->sign_off(failure ? failure : fatal_error()); });
        },
        Datum{0});
    try {
      scheduler->run();
    } catch (...) {
      failure = pg::Error::current();
      throw;
    }
  });
}

}  // namespace cron::worker
