#include "worker/attempt.hpp"

#include "catalog/history.hpp"
#include "catalog/jobs.hpp"
#include "pg/settings.hpp"
#include "worker/remote_action.hpp"
#include "worker/stopping.hpp"

extern "C" {
#include <access/xact.h>
#include <pgstat.h>
#include <storage/ipc.h>
#include <tcop/tcopprot.h>
#include <utils/guc.h>
}

namespace cron::worker {
namespace {

using policy::Status;

Attempt* under_way = nullptr;

// Names the job in pg_stat_activity and in the context of whatever is logged.
class Spotlight : pg::Pinned {
 public:
  Spotlight(const policy::Run& run, const catalog::Job& job)
      : context_(context_line(run, job)), scope_(add_context, this) {
    const std::string name = job.name.value_or(catalog::job_label(job));
    pg::call([&] {
      pgstat_report_appname(name.c_str());
      pgstat_report_activity(STATE_RUNNING, job.options.job_action.c_str());
    });
    debug_query_string = job.options.job_action.c_str();
  }

  ~Spotlight() {
    debug_query_string = nullptr;
    pgstat_report_activity(STATE_IDLE, nullptr);
    pgstat_report_appname("");
  }

  static std::string context_line(const policy::Run& run, const catalog::Job& job) {
    return "cron " + catalog::job_label(job) + ", " + catalog::run_label(run.id);
  }

 private:
  static void add_context(void* self) {
    errcontext("%s", static_cast<Spotlight*>(self)->context_.c_str());
  }

  std::string context_;
  pg::ErrorContextScope scope_;
};

// History needs no line that says which run it is about.
std::string without_last_context(std::string text, const std::string& line) {
  for (const std::string& tail : {"\nCONTEXT:  " + line, '\n' + line}) {
    if (text.ends_with(tail)) return text.erase(text.size() - tail.size());
  }
  return text;
}

}  // namespace

Attempt::Attempt(policy::Run run, catalog::Job job, std::optional<catalog::Installation> home)
    : run_(run), job_(std::move(job)), home_(home) {
  under_way = this;
}

Attempt::~Attempt() {
  under_way = nullptr;
}

const Attempt* Attempt::current() {
  return under_way;
}

void Attempt::watch_commits() {
  const XactCallback watch = [](XactEvent event, void*) {
    // On the way out, PostgreSQL commits a transaction of its own to drop temporary tables.
    if (under_way == nullptr || proc_exit_inprogress) return;
    if (event == XACT_EVENT_PRE_COMMIT) pg::entry([] { under_way->before_commit(); });
    if (event == XACT_EVENT_COMMIT) under_way->after_commit();
    if (event == XACT_EVENT_COMMIT || event == XACT_EVENT_ABORT) {
      under_way->cargo_ = Cargo::nothing;
      if (under_way->phase_ != Phase::ended) stopping::end_commit();
    }
  };
  pg::call(RegisterXactCallback, watch, nullptr);
}

void Attempt::insert_mark(bool partial) const {
  catalog::Store(*home_, pg::Access::write)
      .marks.insert({run_.id, started_at_, run_.attempt, partial});
}

void Attempt::insert_outcome() const {
  catalog::Store(*home_, pg::Access::write)
      .history.insert(catalog::attempt_of(run_, job_, outcome_));
}

void Attempt::commit_mark(bool partial) {
  if (!home_ || partial_) return;
  const Phase phase = std::exchange(phase_, Phase::preparing);
  pg::in_transaction([&] {
    insert_mark(partial);
    return pg::Durability::flushed;
  });
  phase_ = phase;
  partial_ = partial;
}

void Attempt::before_lone_statement() {
  commit_mark(true);
}

void Attempt::before_last_commit(ActionResult result) {
  set_outcome({.message = std::move(result.command_tag), .result = std::move(result.first_row)});
  phase_ = Phase::finishing;
}

// Deferred triggers have run by now. A transaction without an xid has written nothing to repeat.
void Attempt::before_commit() {
  if (phase_ == Phase::ended) return;
  stopping::begin_commit();
  if (!home_ || !TransactionIdIsValid(GetTopTransactionIdIfAny())) return;
  if (phase_ == Phase::finishing) {
    outcome_.finished_at = pg::clock_now();
    insert_outcome();
    cargo_ = Cargo::outcome;
  } else if (phase_ == Phase::acting && !partial_) {
    insert_mark(true);
    cargo_ = Cargo::partial_mark;
  }
}

void Attempt::after_commit() {
  recorded_ |= cargo_ == Cargo::outcome;
  partial_ |= cargo_ == Cargo::partial_mark;
  if (phase_ == Phase::finishing) phase_ = Phase::ended;
}

void Attempt::set_outcome(catalog::Outcome outcome) {
  outcome_ = std::move(outcome);
  outcome_.started_at = started_at_;
  outcome_.finished_at = pg::clock_now();
  outcome_.pid = MyProcPid;
}

void Attempt::fail(const pg::Error& error, Status status) {
  // An error after the last commit does not take the commit back.
  if (std::exchange(phase_, Phase::ended) == Phase::ended) return;
  set_outcome(stopping::verdict().value_or(catalog::outcome_of(status, error)));
  outcome_.message = without_last_context(*outcome_.message, Spotlight::context_line(run_, job_));
  if (partial_ && outcome_.status != Status::failed) {
    *outcome_.message += "\nPart of its work may have been committed.";
  }
}

void Attempt::act() {
  if (pg::settings().log_statement) {
    pg::report(LOG, catalog::job_label(job_) + " starting: " + job_.options.job_action);
  }
  stopping::arm({});
  if (policy::needs_start_mark(run_, job_.options)) commit_mark(false);
  phase_ = Phase::acting;
  stopping::arm(job_.options.timeout);
  if (job_.options.server) return act_remotely();
  run_action(job_.options, *this);
  phase_ = Phase::ended;
}

void Attempt::act_remotely() {
  const auto reply = run_remote_action(job_, *this);
  // It has committed, even if it was told to stop.
  set_outcome({.message = reply.command_tag});
  phase_ = Phase::ended;
  stopping::disarm();
  if (!reply.first_row) return;
  pg::in_relaxed_transaction([&] { outcome_.result = result_of(*reply.first_row); });
}

void Attempt::perform() {
  const Spotlight spotlight(run_, job_);
  std::optional<pg::Error> error;
  try {
    act();
  } catch (...) {
    error = pg::Error::current();
  }
  stopping::disarm();
  if (error) {
    error->log();
    recover_from_action();
    fail(*error, Status::failed);
  }
  if (recorded_ || !home_) return;
  // The scheduler's next commit flushes it, before anyone is told. After a partial commit, though,
  // losing it would turn a finished run into an interrupted one.
  pg::in_transaction([&] {
    insert_outcome();
    return partial_ ? pg::Durability::flushed : pg::Durability::relaxed;
  });
  recorded_ = true;
}

void Attempt::abandon(const std::optional<pg::Error>& cause) {
  const pg::Error error = cause.value_or(pg::Error(ERRCODE_ADMIN_SHUTDOWN, "the executor exited"));
  fail(error, error.sqlstate() == ERRCODE_ADMIN_SHUTDOWN ? Status::interrupted : Status::failed);
}

}  // namespace cron::worker
