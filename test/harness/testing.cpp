#include "harness/testing.hpp"

#include <exception>
#include <iostream>

namespace cron::test {
namespace {

testing::AssertionResult mismatch(const std::string& sql, const std::string& actual,
                                  const std::string& expected) {
  return testing::AssertionFailure()
         << "\n   query: " << sql << "\n    gave: " << actual << "\nexpected: " << expected << '\n';
}

// A crash fails the test even when the server recovered from it. Tests crash it with SIGKILL only.
void inspect_log(const Cluster& cluster) {
  const std::string log = cluster.log();
  for (const char* sign : {"ERROR: AddressSanitizer", ": runtime error: ", "TRAP: ", "PANIC: ",
                           "terminated by signal 6", "terminated by signal 11"}) {
    if (const std::size_t at = log.find(sign); at != std::string::npos) {
      ADD_FAILURE() << "the server crashed:\n" << log.substr(log.rfind('\n', at) + 1, 4000);
      break;
    }
  }
  if (testing::Test::HasFailure() || std::uncaught_exceptions() > 0) {
    std::cout << "The server's log ends:\n" << cluster.log_tail();
  }
}

}  // namespace

testing::AssertionResult eventually(Connection& connection, const std::string& sql,
                                    const std::string& expected, Timeout timeout) {
  std::string actual;
  const auto matches = [&] { return (actual = connection.value(sql)) == expected; };
  return wait_until(matches, timeout) ? testing::AssertionSuccess()
                                      : mismatch(sql, actual, expected);
}

testing::AssertionResult stays(Connection& connection, const std::string& sql,
                               const std::string& expected, Timeout period) {
  std::string actual;
  const auto differs = [&] { return (actual = connection.value(sql)) != expected; };
  return wait_until(differs, period) ? mismatch(sql, actual, expected)
                                     : testing::AssertionSuccess();
}

ClusterTest::ClusterTest(ClusterOptions options)
    : cluster(std::move(options)), db(cluster.connect()) {
  db.exec("CREATE EXTENSION pg_cron_cpp");
}

Connection ClusterTest::create_user(const std::string& name, const std::string& database) {
  const std::string role = db.identifier(name);
  cluster.connect(database).exec("CREATE ROLE " + role + " LOGIN; GRANT USAGE ON SCHEMA cron TO " +
                                 role + "; GRANT CREATE ON SCHEMA public TO " + role);
  return cluster.connect(database, name);
}

Connection ClusterTest::create_database(const std::string& name) {
  db.exec("CREATE DATABASE " + db.identifier(name));
  Connection connection = cluster.connect(name);
  connection.exec("CREATE EXTENSION pg_cron_cpp");
  return connection;
}

void ClusterTest::restart(Shutdown mode) {
  cluster.restart(mode);
  db.reconnect();
}

}  // namespace cron::test

// Linked only into programs that have no main of their own.
int main(int argc, char** argv) {
  testing::InitGoogleMock(&argc, argv);
  cron::test::Cluster::before_removal = cron::test::inspect_log;
  return RUN_ALL_TESTS();
}
