// What the schedule functions take from the server: its zones, encodings and cancels.
#include "harness/testing.hpp"

namespace cron::test {
namespace {

using ScheduleFunctions = ClusterTest;
using testing::HasSubstr;

// The years are those with odd changes, and those around the end of the zones' tables.
TEST_F(ScheduleFunctions, AgreeWithTheServerInEveryZone) {
  EXPECT_EQ(db.value(R"(
      SELECT name, year FROM pg_timezone_names,
           unnest(ARRAY[1971, 1994, 2011, 2027, 2038, 2088, 2438, 9998]) AS year,
           make_timestamptz(year, 1, 1, 0, 0, 0, 'UTC') AS since
      WHERE name ~ '^[A-Z].*/' AND EXISTS (
          SELECT FROM cron.runs_between('* 20 12 * * SUN EXCEPT 1-59 * * * * *', since, since + '1 year', name) AS fire
          WHERE to_char(fire AT TIME ZONE name, 'Dy HH24:MI:SS') <> 'Sun 12:20:00')
      LIMIT 5)"),
            "");
  EXPECT_EQ(db.value("SELECT count(*) FROM cron.runs_between('30 2 * * *', '2030-01-01', "
                     "'2830-01-01', 'Europe/Berlin')"),
            db.value("SELECT date '2830-01-01' - date '2030-01-01'"));
}

TEST_F(ScheduleFunctions, WorkInOtherEncodings) {
  for (const std::string encoding : {"LATIN1", "EUC_JP", "SQL_ASCII"}) {
    db.exec("CREATE DATABASE " + encoding + " TEMPLATE template0 LOCALE 'C' ENCODING " + encoding);
  }
  const auto open = [&](const std::string& name) {
    Connection other = cluster.connect(name);
    other.exec("CREATE EXTENSION pg_cron_cpp; SET client_encoding = UTF8");
    return other;
  };
  for (const char* name : {"latin1", "sql_ascii"}) {
    EXPECT_EQ(open(name).value("SELECT cron.describe('30\u00a09 * * *\u00a0')"),
              "At 09:30 every day");
  }
  Connection japanese = open("euc_jp");
  EXPECT_THAT(japanese.error("SELECT cron.next_run('0 0 * * 月曜')").message,
              HasSubstr("\"月曜\""));
  EXPECT_EQ(japanese.error("SELECT cron.next_run('x' || repeat('月', 99))").sqlstate, "22023");
}

TEST_F(ScheduleFunctions, ALongSearchCanBeCancelled) {
  db.exec("SET statement_timeout = '20ms'");
  EXPECT_EQ(
      db.error("SELECT cron.next_run('@every 20014s EXCEPT */2 * * * * *', '2027-01-01')").sqlstate,
      "57014");
  EXPECT_EQ(
      db.error("SELECT count(*) FROM cron.runs_between('* * * * * *', now(), 'infinity')").sqlstate,
      "57014");
}

}  // namespace
}  // namespace cron::test
