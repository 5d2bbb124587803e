// What the tests of crashes, failover, administration and rights share.
#pragma once

#include "harness/testing.hpp"

namespace cron::test {

// Parts of actions. The first leaves a row in table "effects", and the second waits while a session
// has the gate closed.
inline const std::string kEffect =
    "INSERT INTO public.effects SELECT run_id, job_name, scheduled_at, current_user "
    "FROM cron.current_run();";
inline const std::string kGate = "SELECT pg_advisory_xact_lock_shared(1);";

inline void create_effects(Connection& session) {
  session.exec(
      "CREATE TABLE effects (run_id bigint, job_name text, scheduled_at timestamptz, who name);"
      "GRANT ALL ON effects TO PUBLIC");
}

inline void close_gate(Connection& session) {
  session.exec("SELECT pg_advisory_lock(1)");
}

inline void open_gate(Connection& session) {
  session.exec("SELECT pg_advisory_unlock(1)");
}

// `options` are further arguments of create_job.
inline void add_job(Connection& session, const std::string& name, const std::string& action,
                    const std::string& options = "") {
  session.exec("CALL cron.create_job(" + session.literal(name) + ", " + session.literal(action) +
               (options.empty() ? "" : ", " + options) + ")");
}

inline std::string enabled_on(const std::string& schedule) {
  return "repeat_interval => '" + schedule + "', enabled => true";
}

inline void start_job(Connection& session, const std::string& name) {
  session.exec("SELECT cron.start_job($1)", {name});
}

// Runs a job, and returns "status|sqlstate|result".
inline std::string outcome_of_run(Connection& session, const std::string& name,
                                  const std::string& owner) {
  const std::string run = session.value("SELECT cron.start_job($1, $2)", {name, owner});
  session.exec("SELECT cron.wait_for_run($1, '30s')", {run});
  return session.value("SELECT status, sqlstate, result FROM cron.job_run WHERE run_id = $1",
                       {run});
}

// The rest are queries.

inline const std::string kAtGate =
    "SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND NOT granted";
inline const std::string kUnfinished =
    "SELECT count(*) FROM cron.job_run WHERE status IN ('queued', 'running')";
inline const std::string kWorkers =
    "SELECT count(*) FROM pg_stat_activity "
    "WHERE backend_type IN ('pg_cron_cpp scheduler', 'pg_cron_cpp executor')";

// Runs whose effects are not there exactly as often as history says that they succeeded.
inline const std::string kDisagreements =
    "SELECT count(*) FROM (SELECT run_id, count(*) AS n FROM effects GROUP BY 1) e FULL JOIN "
    "(SELECT run_id FROM cron.job_run WHERE status = 'succeeded') h USING (run_id) "
    "WHERE e.n IS DISTINCT FROM 1 OR h.run_id IS NULL";

inline std::string statuses_of(const std::string& job) {
  return "SELECT string_agg(status, ' ' ORDER BY run_id, attempt) FROM cron.job_run "
         "WHERE job_name = '" +
         job + "'";
}

inline std::string effects_of(const std::string& job) {
  return "SELECT count(*) FROM effects WHERE job_name = '" + job + "'";
}

inline std::string pids_of(const std::string& worker) {
  return "SELECT pid FROM pg_stat_activity WHERE backend_type = 'pg_cron_cpp " + worker + "'";
}

// Whether a job that is on a short schedule has two more effects.
inline testing::AssertionResult keeps_running(Connection& session, const std::string& job) {
  const std::string wanted = std::to_string(session.number(effects_of(job)) + 2);
  return eventually(session, "SELECT (" + effects_of(job) + ") >= " + wanted, "t");
}

class FaultTest : public ClusterTest {
 protected:
  explicit FaultTest(ClusterOptions options = {}) : ClusterTest(std::move(options)) {
    create_effects(db);
  }

  // Waits until there is such a process.
  int pid_of(const std::string& worker) {
    std::string pid;
    EXPECT_TRUE(
        wait_until([&] { return !(pid = db.value(pids_of(worker) + " LIMIT 1")).empty(); }));
    return std::stoi(pid);
  }

  void crash(int pid) {
    cluster.crash(pid);
    db.reconnect();
  }

  void terminate(int pid) { db.exec("SELECT pg_terminate_backend($1, 30000)", {pid}); }
};

}  // namespace cron::test
