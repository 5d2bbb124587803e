#include "worker/action.hpp"

#include "pg/compat.hpp"
#include "pg/script.hpp"
#include "worker/first_row.hpp"

extern "C" {
#include <access/xact.h>
#include <jit/jit.h>
#include <parser/analyze.h>
#include <pgstat.h>
#include <replication/slot.h>
#include <storage/proc.h>
#include <tcop/utility.h>
#include <utils/memutils.h>
#include <utils/snapmgr.h>
#include <utils/timeout.h>
}

namespace cron::worker {
namespace {

// Runs inside pg::call, with its allocations in the current memory context.
void execute(RawStmt* statement, const char* text, DestReceiver* receiver,
             QueryCompletion* completion) {
  pgstat_report_query_id(0, true);
  if (StatementTimeout > 0) enable_timeout_after(STATEMENT_TIMEOUT, StatementTimeout);
  CHECK_FOR_INTERRUPTS();

  const bool needs_snapshot = analyze_requires_snapshot(statement);
  if (needs_snapshot) PushActiveSnapshot(GetTransactionSnapshot());
  const CommandTag tag = CreateCommandTag(statement->stmt);
  List* queries = pg::compat::analyze_and_rewrite(statement, text);
  List* plans = pg_plan_queries(queries, text, CURSOR_OPT_PARALLEL_OK, nullptr);
  if (needs_snapshot) PopActiveSnapshot();

  Portal portal = CreatePortal("", true, true);
  portal->visible = false;
  PortalDefineQuery(portal, nullptr, text, tag, plans, nullptr);
  PortalStart(portal, nullptr, 0, InvalidSnapshot);
  pg::compat::run_portal(portal, receiver, completion);
  PortalDrop(portal, false);
  if (get_timeout_active(STATEMENT_TIMEOUT)) disable_timeout(STATEMENT_TIMEOUT, false);
}

// As the client would be told: "INSERT 0 1", "SELECT 3", "VACUUM".
std::string tag_text(const QueryCompletion& completion) {
  std::string text = GetCommandTagName(completion.commandTag);
  if (completion.commandTag == CMDTAG_INSERT) text += " 0";
  if (command_tag_display_rowcount(completion.commandTag)) {
    text += ' ' + std::to_string(completion.nprocessed);
  }
  return text;
}

class Script {
 public:
  Script(const policy::Options& options, ActionObserver& observer)
      : text_(options.job_action), observer_(observer) {
    SetCurrentStatementStartTimestamp();
    begin_command();
    stretches_ = pg::parse_script(text_, options.autocommit);
  }

  void run() {
    for (const pg::Stretch& stretch : stretches_) run(stretch, &stretch == &stretches_.back());
    if (stretches_.empty()) observer_.before_last_commit({});
    end_command();
    if (IsTransactionBlock()) throw transaction_left_open();
  }

 private:
  void begin_command() {
    if (!std::exchange(in_command_, true)) pg::call(StartTransactionCommand);
    MemoryContextSwitchTo(MessageContext);
  }

  void end_command() {
    if (std::exchange(in_command_, false)) pg::call(CommitTransactionCommand);
    MemoryContextSwitchTo(MessageContext);
  }

  bool log_if_asked(const pg::Stretch& stretch) const {
    const bool asked =
        log_statement != LOGSTMT_NONE &&
        std::any_of(stretch.statements.begin(), stretch.statements.end(), [](RawStmt* statement) {
          return pg::call(GetCommandLogLevel, statement->stmt) <= log_statement;
        });
    if (asked) log("statement: " + pg::stretch_text(text_, stretch));
    return asked;
  }

  void log_duration_if_asked(const pg::Stretch& stretch, bool was_logged) const {
    std::array<char, 32> milliseconds{};
    const int wanted = check_log_duration(milliseconds.data(), was_logged);
    if (wanted == 0) return;
    log("duration: " + std::string(milliseconds.data()) + " ms" +
        (wanted == 2 ? "  statement: " + pg::stretch_text(text_, stretch) : ""));
  }

  static void log(const std::string& line) {
    pg::call([&] { ereport(LOG, errmsg_internal("%s", line.c_str()), errhidestmt(true)); });
  }

  void run(const pg::Stretch& stretch, bool is_last) {
    if (stretch.stands_alone && !IsTransactionBlock()) {
      end_command();
      observer_.before_lone_statement();
    }
    if (!in_command_) SetCurrentStatementStartTimestamp();
    begin_command();
    const bool was_logged = log_if_asked(stretch);
    const bool implicit_block = stretch.statements.size() > 1;
    for (RawStmt* statement : stretch.statements) {
      const bool ends_stretch = statement == stretch.statements.back();
      begin_command();
      if (implicit_block) pg::call(BeginImplicitTransactionBlock);
      run(statement, is_last && ends_stretch);
      if (ends_stretch && implicit_block) pg::call(EndImplicitTransactionBlock);
      if (ends_stretch || IsA(statement->stmt, TransactionStmt)) {
        end_command();
      } else {
        pg::call(CommandCounterIncrement);
      }
    }
    log_duration_if_asked(stretch, was_logged);
  }

  void run(RawStmt* statement, bool is_last) {
    QueryCompletion completion{};
    if (!is_last) {
      // A long script's plans must not pile up.
      return pg::call([&] {
        MemoryContext plans =
            AllocSetContextCreate(MessageContext, "cron statement", ALLOCSET_DEFAULT_SIZES);
        MemoryContextSwitchTo(plans);
        execute(statement, text_.c_str(), None_Receiver, &completion);
        MemoryContextSwitchTo(MessageContext);
        MemoryContextDelete(plans);
      });
    }
    FirstRow first;
    pg::call(execute, statement, text_.c_str(), first.receiver(), &completion);
    MemoryContextSwitchTo(MessageContext);
    observer_.before_last_commit({tag_text(completion), first.as_json()});
  }

  const std::string& text_;
  ActionObserver& observer_;
  std::vector<pg::Stretch> stretches_;
  bool in_command_ = false;
};

}  // namespace

void run_action(const policy::Options& options, ActionObserver& observer) {
  Script(options, observer).run();
}

void rehearse_action() {
  const char* text = "SELECT pg_catalog.now()";
  pg::call([&] {
    RawStmt* statement = linitial_node(RawStmt, pg_parse_query(text));
    pg_plan_queries(pg::compat::analyze_and_rewrite(statement, text), text, 0, nullptr);
  });
}

pg::Error transaction_left_open() {
  return {ERRCODE_ACTIVE_SQL_TRANSACTION, "the action left a transaction open",
          "The transaction was rolled back.", "End it with COMMIT."};
}

void recover_from_action() {
  pg::call([] {
    AbortOutOfAnyTransaction();
    PortalErrorCleanup();
    if (MyReplicationSlot != nullptr) ReplicationSlotRelease();
    jit_reset_after_error();
  });
  MemoryContextSwitchTo(MessageContext);
}

}  // namespace cron::worker
