// Runs files of schedule cases through SQL, if SCHEDULE_CASES names a folder of them.
//
// They are in COPY's text format, with a header line. invalid.tsv has a schedule that must be
// refused and the reason. Every other file has the arguments of cron.next_runs (schedule,
// time_zone, start_date, after, n), its fires with spaces between them, and a source.
#include <cstdlib>
#include <filesystem>

#include "harness/testing.hpp"

namespace cron::test {
namespace {

namespace fs = std::filesystem;

class ScheduleCases : public testing::Test {
 protected:
  void SetUp() override {
    const char* folder = std::getenv("SCHEDULE_CASES");
    if (folder == nullptr || *folder == '\0') GTEST_SKIP() << "SCHEDULE_CASES is not set";
    folder_ = folder;
    cluster_.emplace();
    connect().exec(
        "CREATE EXTENSION pg_cron_cpp; CREATE TABLE invalid (schedule text, why text);"
        "CREATE TABLE valid (schedule text, time_zone text, start_date timestamptz,"
        "                    after timestamptz, n integer, expected text, source text)");
    for (const fs::directory_entry& entry : fs::directory_iterator(folder_)) {
      if (entry.path().extension() == ".tsv") load(entry.path());
    }
  }

  Connection connect() const { return cluster_->connect(); }

 private:
  void load(const fs::path& file) const {
    const std::string text = read_file(file);
    const std::string table = file.stem() == "invalid" ? "invalid" : "valid";
    checked(cluster_->run({"psql", "-X", "-c", "COPY " + table + " FROM STDIN"},
                          text.substr(text.find('\n') + 1)));
  }

  fs::path folder_;
  std::optional<Cluster> cluster_;
};

TEST_F(ScheduleCases, FiresAreAsExpected) {
  Connection db = connect();
  EXPECT_GT(db.number("SELECT count(*) FROM valid"), 0);
  EXPECT_EQ(db.value(R"(
      SELECT schedule, time_zone, start_date, after, expected, fires
      FROM valid, LATERAL (SELECT ARRAY(
          SELECT cron.next_runs(schedule, n, after, time_zone, start_date))) AS found (fires)
      WHERE fires <> string_to_array(coalesce(expected, ''), ' ')::timestamptz[])"),
            "");
}

TEST_F(ScheduleCases, TheOtherFunctionsAgree) {
  EXPECT_EQ(connect().value(R"(
      WITH fires AS (
          SELECT valid.*, coalesce(start_date, CASE WHEN schedule ~* 'freq|every|delay|second|minute'
                                               AND schedule !~* 'dtstart' THEN after END) AS anchor,
                 fire, lag(fire) OVER (PARTITION BY valid.ctid ORDER BY fire) AS earlier
          FROM valid, unnest(string_to_array(expected, ' ')::timestamptz[]) AS fire)
      SELECT schedule, time_zone, anchor, fire FROM fires
      WHERE earlier IS NOT NULL AND (
          cron.previous_run(schedule, fire, time_zone, anchor) = earlier
          AND cron.matches(schedule, fire, NULL, time_zone, anchor)
          AND cron.is_overdue(schedule, earlier, fire, time_zone, anchor)
          AND ARRAY(SELECT cron.runs_between(schedule, earlier, fire, time_zone, anchor)) = ARRAY[earlier]
          AND cron.describe(schedule) ~ '^[A-Z0-9]') IS NOT TRUE)"),
            "");
}

TEST_F(ScheduleCases, InvalidOnesAreRefused) {
  Connection db = connect();
  const Rows rows = db.rows("SELECT schedule FROM invalid");
  EXPECT_FALSE(rows.empty());
  for (const Row& row : rows) {
    const Diagnostic error = db.error("SELECT cron.next_run($1)", {row[0]});
    EXPECT_EQ(error.sqlstate, "22023") << row[0];
    EXPECT_THAT(error.message, testing::StartsWith("invalid schedule: ")) << row[0];
  }
}

}  // namespace
}  // namespace cron::test
