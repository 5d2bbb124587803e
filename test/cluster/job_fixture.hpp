// The fixture of the tests that use jobs as an ordinary role does.
#pragma once

#include "harness/testing.hpp"

namespace cron::test {

// Actions may call note(text), which adds a line to table "notes", and gate(), which waits until
// the test calls open_gate.
class JobTest : public ClusterTest {
 protected:
  explicit JobTest(Settings settings = {})
      : ClusterTest({.settings = std::move(settings), .shim = true}), alice(create_user("alice")) {
    close_gate();
    alice.exec(R"(
        CREATE TABLE notes (id serial, note text);
        CREATE FUNCTION note(text) RETURNS text LANGUAGE sql
            AS 'INSERT INTO notes (note) VALUES ($1) RETURNING note';
        CREATE FUNCTION gate() RETURNS void RETURN pg_advisory_xact_lock_shared(1))");
  }

  // Creates or replaces a job of alice's. `options` are further arguments of create_job.
  void define(const std::string& job, const std::string& action, const std::string& options = {}) {
    alice.exec("CALL cron.create_job($1, $2, replace => true" +
                   (options.empty() ? "" : ", " + options) + ")",
               {job, action});
  }

  // An enabled job that first fires after advance(1h).
  void define_hourly(const std::string& job, const std::string& action,
                     const std::string& options = {}) {
    define(job, action,
           "repeat_interval => '@every 1h', enabled => true" +
               (options.empty() ? "" : ", " + options));
  }

  std::int64_t start(const std::string& job) {
    return alice.number("SELECT cron.start_job($1)", {job});
  }

  std::string wait_for(std::int64_t run) {
    return alice.value("SELECT cron.wait_for_run($1, '30s')", {run});
  }

  std::string run(const std::string& job) { return wait_for(start(job)); }

  // Runs an action once, and returns those columns of its last attempt.
  std::string outcome(const std::string& action, const std::string& columns = "status, sqlstate",
                      const std::string& options = {}) {
    define("once", action, options);
    const std::int64_t id = start("once");
    // In short waits, as an action may have to outwait the snapshot of each.
    await("SELECT cron.wait_for_run(" + std::to_string(id) + ", '20ms') IN ('queued', 'running')",
          "f");
    return alice.value("SELECT concat_ws(' ', " + columns +
                           ") FROM cron.job_run WHERE run_id = $1 ORDER BY attempt DESC LIMIT 1",
                       {id});
  }

  // A query for a job's attempts, oldest first: "failed, succeeded".
  std::string history(const std::string& job, const std::string& columns = "status") {
    return "SELECT coalesce(string_agg(concat_ws(' ', " + columns +
           "), ', ' ORDER BY run_id, attempt), '') FROM cron.job_run WHERE job_name = " +
           alice.literal(job);
  }

  std::string state(const std::string& job) {
    return alice.value("SELECT cron.get_job_state($1)", {job});
  }

  // The notes committed since the last call, separated by spaces.
  std::string take_notes() {
    return alice.value(
        "WITH taken AS (DELETE FROM notes RETURNING *) "
        "SELECT coalesce(string_agg(note, ' ' ORDER BY id), '') FROM taken");
  }

  void close_gate() { db.exec("SELECT pg_advisory_lock(1)"); }
  void open_gate() { db.exec("SELECT pg_advisory_unlock(1)"); }

  void await(const std::string& sql, const std::string& expected) {
    if (const auto result = eventually(db, sql, expected); !result) {
      throw std::runtime_error(result.message());
    }
  }

  void await_at_gate(int runs = 1) {
    await("SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND NOT granted",
          std::to_string(runs));
  }

  // Until the scheduler has dealt with every run, and so with its retries and dependents.
  void await_quiet() { await("SELECT count(*) FROM cron.store_queue", "0"); }

  // Steps the server's clock, and returns once the scheduler has dealt with what that made due.
  void advance(std::chrono::seconds step) {
    cluster.step_clock(step);
    db.exec("CALL cron.create_job('nudge', 'SELECT', replace => true)");
    await(R"(SELECT NOT EXISTS (TABLE cron.store_request)
                 AND (NOT EXISTS (SELECT FROM cron.store_state WHERE due_at <= now())
                      OR EXISTS (TABLE cron.store_pause)
                      OR NOT current_setting('cron.launch_active_jobs')::boolean))",
          "t");
  }

  Connection alice;
};

inline constexpr const char* kNotes =
    "SELECT coalesce(string_agg(note, ' ' ORDER BY id), '') FROM notes";

// An action that traps every cancel.
inline constexpr const char* kStubborn = R"(DO $$ BEGIN
    PERFORM note('stubborn');
    LOOP
        BEGIN
            PERFORM gate();
            EXIT;
        EXCEPTION WHEN query_canceled THEN NULL;
        END;
    END LOOP; END $$)";

}  // namespace cron::test
