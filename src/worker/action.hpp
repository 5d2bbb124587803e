// Runs a job's SQL in this process, as a session would run it for a client.
#pragma once

#include "catalog/rows.hpp"
#include "pg/error.hpp"

namespace cron::worker {

struct ActionResult {
  std::string command_tag;
  std::optional<policy::Json> first_row;
};

class ActionObserver {
 public:
  virtual ~ActionObserver() = default;

  // Outside any transaction, before a statement such as VACUUM, whose commits cannot carry a mark.
  virtual void before_lone_statement() = 0;

  // The last statement has run: the next commit, if one comes, ends the action.
  virtual void before_last_commit(ActionResult result) = 0;
};

// Throws the action's error, after which the caller must call recover_from_action.
void run_action(const policy::Options& options, ActionObserver& observer);

pg::Error transaction_left_open();

// Rolls back and tidies up, as a session does after an error.
void recover_from_action();

// Plans a harmless statement, so that a new process has met the parser and planner before its first
// run. Needs a transaction and a snapshot.
void rehearse_action();

}  // namespace cron::worker
