// The functions are those of test/boundary/probe.cpp.

#include "harness/testing.hpp"

namespace cron::test {
namespace {

using testing::HasSubstr;

constexpr const char* kRaise = R"(DO $$ BEGIN
  RAISE 'at 100%%s' USING ERRCODE = 'AB123', DETAIL = 'detail', HINT = 'hint', SCHEMA = 'schema',
    TABLE = 'table', COLUMN = 'column', DATATYPE = 'type', CONSTRAINT = 'constraint';
END $$)";

class ErrorBoundary : public ClusterTest {
 protected:
  ErrorBoundary() {
    for (const std::string function :
         {"run_in_c(text)", "run(text)", "run_and_stumble(text)", "run_and_raise_later(text)",
          "run_and_log(text)", "throw_a(text)", "cancel_itself()", "take_trail()"}) {
      db.exec("CREATE FUNCTION " + function + " RETURNS text LANGUAGE c AS 'error_probe'");
    }
  }

  // Every field that a client is sent, down to the place in the server's source.
  std::string report_of(const std::string& function, const std::string& sql) {
    const std::string call = "SELECT " + function + "(" + db.literal(sql) + ")";
    return cluster.run({"psql", "-v", "VERBOSITY=verbose", "-c", call}).errors;
  }

  std::string trail() { return db.value("SELECT take_trail()"); }
};

TEST_F(ErrorBoundary, KeepsEveryFieldOfAnError) {
  EXPECT_THAT(report_of("run", kRaise), testing::AllOf(HasSubstr("AB123: at 100%s"),
                                                       HasSubstr("CONSTRAINT NAME:  constraint"),
                                                       HasSubstr("LOCATION:  exec_stmt_raise")));
  for (const char* sql : {kRaise, "SELECT 1, nothing"}) {
    const std::string expected = report_of("run_in_c", sql);
    for (const char* function : {"run", "run_and_stumble", "run_and_raise_later"}) {
      EXPECT_EQ(report_of(function, sql), expected) << function;
    }
  }

  // Only workers log an error and go on: a client would be sent it too.
  db.exec("CALL cron.create_job('logger', format('SELECT run_and_log(%L)', $1::text))", {kRaise});
  const std::size_t logged = cluster.log().size();
  db.exec("CALL cron.run_job('logger', wait => true)");
  EXPECT_THAT(db.value("SELECT result ->> 'run_and_log' FROM cron.job_run"),
              testing::StartsWith("at 100%s\nDETAIL:  detail\nHINT:  hint\nCONTEXT:  PL/pgSQL"));
  EXPECT_THAT(cluster.log().substr(logged), HasSubstr("executor: ERROR:  at 100%s"));
}

TEST_F(ErrorBoundary, RunsDestructorsAndLeavesNothingBehind) {
  EXPECT_EQ(db.value("SELECT run('SELECT 1'), take_trail()"), "done|io");
  EXPECT_EQ(db.error("SELECT run($$SELECT run('SELECT 1 / 0')$$)").sqlstate, "22012");
  EXPECT_EQ(trail(), "ioio");
  EXPECT_EQ(db.error("SELECT run_and_stumble('SELECT 1 / 0')").sqlstate, "22012");
  EXPECT_EQ(trail(), "io(stumbled)");

  EXPECT_EQ(db.error("SELECT cancel_itself()").sqlstate, "57014");
  EXPECT_EQ(trail(), "c");

  db.exec(R"(DO $$ BEGIN
    FOR i IN 1..1000 LOOP
      BEGIN PERFORM run('SELECT 1 / 0'); EXCEPTION WHEN division_by_zero THEN END;
    END LOOP;
  END $$)");
  EXPECT_EQ(trail().size(), 2000);
  EXPECT_EQ(db.number("SELECT count(*) FROM pg_backend_memory_contexts WHERE name = 'cron error'"),
            1);
}

TEST_F(ErrorBoundary, GivesEachExceptionASqlstate) {
  for (const auto& [kind, expected] :
       std::map<std::string, std::string>{{"error", "42710|100%s|a %n|b %m"},
                                          {"bad schedule", "22023|bad|a|b"},
                                          {"long schedule", "54000|long||"},
                                          {"bad_alloc", "53200|out of memory||"},
                                          {"exception", "XX000|too far||"},
                                          {"number", "XX000|unknown C++ exception||"}}) {
    const Diagnostic error = db.error("SELECT run(format('SELECT throw_a(%L)', $1::text))", {kind});
    EXPECT_EQ(error.sqlstate + '|' + error.message + '|' + error.detail + '|' + error.hint,
              expected);
    EXPECT_EQ(trail(), "tio") << kind;
  }
}

}  // namespace
}  // namespace cron::test
