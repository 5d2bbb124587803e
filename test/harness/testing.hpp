// What a cluster test includes.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <chrono>
#include <string>

#include "harness/cluster.hpp"

namespace cron::test {

using namespace std::chrono_literals;

// Repeats a query until Connection::value gives the expected text.
testing::AssertionResult eventually(Connection& connection, const std::string& sql,
                                    const std::string& expected, Timeout timeout = kPatience);

// Checks that a query gives the expected text throughout a period, for what must not happen.
testing::AssertionResult stays(Connection& connection, const std::string& sql,
                               const std::string& expected, Timeout period);

// A cluster of the test's own, with the extension in database "postgres". A suite that needs other
// options passes them from its constructor.
class ClusterTest : public testing::Test {
 protected:
  explicit ClusterTest(ClusterOptions options = {});

  // Makes a role that can log in, use schema cron and create in schema public, and connects as it.
  Connection create_user(const std::string& name, const std::string& database = "postgres");
  // Makes a database that has the extension, and connects to it as the superuser.
  Connection create_database(const std::string& name);
  // Restarts the server and reconnects "db".
  void restart(Shutdown mode = Shutdown::kFast);

  Cluster cluster;
  Connection db;  // the superuser's
};

}  // namespace cron::test

#define EXPECT_EVENTUALLY(...) EXPECT_TRUE(::cron::test::eventually(__VA_ARGS__))
#define ASSERT_EVENTUALLY(...) ASSERT_TRUE(::cron::test::eventually(__VA_ARGS__))
#define EXPECT_STAYS(...) EXPECT_TRUE(::cron::test::stays(__VA_ARGS__))
