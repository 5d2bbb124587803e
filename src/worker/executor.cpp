// An executor: logged in as one role to one database, it takes that lane's tickets one by one.

#include "catalog/history.hpp"
#include "catalog/jobs.hpp"
#include "pg/settings.hpp"
#include "pg/text.hpp"
#include "worker/attempt.hpp"
#include "worker/parcel.hpp"
#include "worker/process.hpp"
#include "worker/session.hpp"
#include "worker/stopping.hpp"

extern "C" {
#include <mb/pg_wchar.h>
#include <pgstat.h>
#include <storage/ipc.h>
}

namespace cron::worker {
namespace {

using Phase = Ticket::Phase;
using policy::Status;

class Executor {
 public:
  explicit Executor(Seat& seat) : seat_(seat), lane_(*seat.lane), key_(lane_.key) {}

  void run() {
    stopping::install(board().stop_of(seat_));
    try {
      session_.emplace(static_cast<Oid>(key_.database), catalog::role_of(key_.owner));
    } catch (const pg::Error& error) {
      refuse_login(error);
      throw;
    }
    Attempt::watch_commits();
    pg::call(pgstat_report_activity, STATE_IDLE, nullptr);
    while (wait_for_ticket() && serve()) note_work_done();
  }

  // The process is exiting, and its transaction is over.
  void abandon() {
    if (!session_ && fatal_error() && fatal_error()->sqlstate() != ERRCODE_ADMIN_SHUTDOWN) {
      return refuse_login(*fatal_error());
    }
    if (attempt_) attempt_->abandon(fatal_error());
    // Even if recorded: a commit that was cut off from its synchronous standby needs a second look.
    if (seat_.ticket != nullptr) hand_back(attempt_ ? Phase::reported : Phase::returned);
  }

 private:
  bool is_guest() const { return lane_.database() != seat_.desk->database; }

  // Under the lock.
  void take(Ticket& ticket) {
    board().unqueue(ticket);
    ticket.phase = Phase::taken;
    ticket.pid = MyProcPid;
    ticket.ending.started_at = pg::clock_now();
    for (const StopOrder& order : board().orders) {
      if (order.covers(ticket)) ticket.stop = std::max(ticket.stop, order.how);
    }
    board().stop_of(seat_) = ticket.stop;
    seat_.ticket = &ticket;
    seat_.activity = Seat::Activity::busy;
    ticket_ = ticket;
  }

  enum class Next { work, sleep, leave };

  Next look_for_ticket(SteadyTime& sleep_until) {
    const Board::Lock lock;
    if (must_leave(seat_)) return Next::leave;
    if (lane_.waiting_count > 0) {
      Ticket& ticket = Ticket::at(dlist_head_node(&lane_.waiting));
      seat_.dismissed = ticket.fresh_session && is_used_;
      if (!seat_.dismissed) take(ticket);
      return seat_.dismissed ? Next::leave : Next::work;
    }
    if (std::exchange(seat_.activity, Seat::Activity::idle) != Seat::Activity::idle) {
      seat_.idle_since = steady_now();
      if (board().is_short) board().wake_launcher();
    }
    const std::chrono::milliseconds patience(pg::settings().worker_idle_timeout_ms);
    sleep_until = std::max(seat_.idle_since + patience, lane_.warm_until);
    seat_.dismissed = sleep_until <= steady_now();
    return seat_.dismissed ? Next::leave : Next::sleep;
  }

  bool wait_for_ticket() {
    for (;;) {
      between_work();
      SteadyTime until;
      const Next next = look_for_ticket(until);
      if (next != Next::sleep) return next == Next::work;
      if (std::exchange(is_new_login_, false) && !is_guest()) {
        warm_up();
      } else {
        sleep_for(until - steady_now());
      }
    }
  }

  // Fills the caches that every run needs, while there is time.
  void warm_up() {
    pg::in_relaxed_transaction([&] {
      home_ = catalog::Installation::find();
      if (!home_ || !home_->try_lock_tables()) return;
      catalog::Store store(*home_, pg::Access::write);
      store.jobs.find(JobId{});
      store.history.prepare_to_write();
      session_->is_outdated();
      catalog::obstacle_to_running(key_.owner, MyDatabaseId);
      rehearse_action();
    });
  }

  catalog::Job guest_job() const {
    const Parcel parcel = unpack(ticket_.parcel);
    const auto here = [&](const std::string& text) -> std::string {
      return pg::call(pg_any_to_server, text.c_str(), static_cast<int>(text.size()),
                      parcel.encoding);
    };
    catalog::Job job;
    job.id = ticket_.run.job;
    job.options.job_action = here(*parcel.texts[0]);
    job.options.timeout = ticket_.timeout;
    job.options.autocommit = ticket_.autocommit;
    if (parcel.texts[1]) job.name = pg::import_text(*parcel.texts[1], parcel.encoding);
    return job;
  }

  // The job as it is now, unless it has changed so that the scheduler must decide again.
  std::optional<catalog::Job> own_job() {
    if (!home_ || home_->extension() != ticket_.extension) home_ = catalog::Installation::find();
    if (!home_ || home_->extension() != ticket_.extension) return std::nullopt;
    catalog::Store store(*home_, pg::Access::read);
    auto job = store.jobs.find(ticket_.run.job, catalog::Detail::full);
    if (!job || job->owner != key_.owner || catalog::database_of(*job) != MyDatabaseId ||
        job->options.fresh_session != ticket_.fresh_session ||
        policy::is_withdrawn(ticket_.run, job->options, job->last_disabled)) {
      return std::nullopt;
    }
    return std::move(static_cast<catalog::Job&>(*job));
  }

  // Makes attempt_ if the ticket may start. Returns false if this login is no longer good.
  bool prepare() {
    bool outdated = false;
    std::optional<catalog::Job> job;
    pg::in_relaxed_transaction([&] {
      // A login made for this very run is as new as any could be.
      outdated = !std::exchange(is_new_login_, false) && session_->is_outdated();
      if (outdated || ticket_.stop != Stop::none) return;
      if (catalog::obstacle_to_running(key_.owner, MyDatabaseId)) return;
      job = is_guest() ? guest_job() : own_job();
    });
    if (job) attempt_.emplace(ticket_.run, std::move(*job), is_guest() ? std::nullopt : home_);
    return !outdated;
  }

  void announce_start() {
    if (ticket_.start_event != Ticket::Start::wanted) return;
    const Board::Lock lock;
    seat_.ticket->start_event = Ticket::Start::happened;
    board().call_attention(*seat_.desk);
  }

  // Returns whether this process can take another ticket.
  bool serve() {
    bool reusable = false;
    try {
      reusable = prepare();
      if (attempt_) {
        announce_start();
        is_used_ = true;
        attempt_->perform();
        // Before anyone hears that it is over, so that the next run does not meet its locks.
        session_->reset();
        reusable = !ticket_.fresh_session;
      }
    } catch (...) {
      const pg::Error error = pg::Error::current();
      if (!attempt_) failure_ = catalog::outcome_of(Status::failed, error);
      pg::report(LOG, "pg_cron_cpp executor failed: " + error.full_text());
      reusable = false;
    }
    if (attempt_) {
      hand_back(attempt_->is_recorded() ? Phase::recorded : Phase::reported, reusable);
    } else {
      hand_back(failure_ ? Phase::reported : Phase::returned, reusable);
    }
    return reusable;
  }

  // Each failed login costs one run, so that a lane cannot start executors without end.
  void refuse_login(const pg::Error& error) {
    {
      const Board::Lock lock;
      lane_.warm_until = {};
      if (lane_.waiting_count == 0) return;
      take(Ticket::at(dlist_head_node(&lane_.waiting)));
    }
    failure_ = catalog::outcome_of(Status::failed, error);
    hand_back(Phase::reported);
  }

  void hand_back(Phase phase, bool staying = false) {
    const catalog::Outcome outcome =
        attempt_ ? attempt_->outcome() : failure_.value_or(catalog::Outcome{});
    const dsa_pointer report = phase == Phase::reported ? try_to_pack(outcome) : InvalidDsaPointer;
    const bool partial = attempt_ && (attempt_->is_guest() || attempt_->is_partly_committed());
    attempt_.reset();
    failure_.reset();

    const Board::Lock lock;
    Ticket& ticket = *std::exchange(seat_.ticket, nullptr);
    ticket.ending = {outcome.status, outcome.started_at, outcome.finished_at, partial};
    ticket.report = report;
    seat_.dismissed |= !staying;
    // While more is waiting, the scheduler reaps in batches.
    if (lane_.waiting_count == 0) board().call_attention(*seat_.desk);
    board().finish(ticket, phase);
  }

  // The ticket must go back, with or without its text.
  static dsa_pointer try_to_pack(const catalog::Outcome& outcome) {
    try {
      return pack_report(outcome);
    } catch (...) {
      return InvalidDsaPointer;
    }
  }

  Seat& seat_;
  Lane& lane_;
  const policy::Lane key_;
  std::optional<Session> session_;
  std::optional<catalog::Installation> home_;
  bool is_new_login_ = true;
  bool is_used_ = false;

  Ticket ticket_;  // a copy of the one taken
  std::optional<Attempt> attempt_;
  std::optional<catalog::Outcome> failure_;  // of an attempt that could not begin
};

// Static, as the exit callback needs it after an error has unwound the stack.
std::optional<Executor> executor;

}  // namespace

CRON_EXPORT void cron_executor_main(Datum argument) {
  pg::entry([&] {
    begin_process();
    executor.emplace(take_seat(argument));
    // Registered before the login, so it runs after the transaction has been rolled back.
    pg::call(
        before_shmem_exit, [](int, Datum) { pg::entry([] { executor->abandon(); }); }, Datum{0});
    executor->run();
  });
}

}  // namespace cron::worker
