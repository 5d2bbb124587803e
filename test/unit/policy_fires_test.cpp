#include <gmock/gmock.h>

#include <set>

#include "policy/fires.hpp"
#include "unit/schedule_world.hpp"

namespace cron::policy {
namespace {

using namespace std::chrono_literals;
using test::utc;
using testing::ElementsAre;
using testing::IsEmpty;

const Instant kNoon = utc("2027-06-01 12:00");

class Fires : public testing::Test {
 protected:
  // The job is made at noon. Its anchor is long before, so that the clock can go back.
  void create(const std::string& text) {
    schedule_ = schedule::Schedule::parse(text, world_.context("UTC", utc("2027-01-01")));
    progress = {};
    has_run_.clear();
    timetable().start(kNoon, kNoon);
  }

  Timetable timetable() { return {schedule_.value(), options, progress}; }

  Claim claim(Moment moment, Occupancy occupancy = {}) {
    Claim claim =
        timetable().claim(moment, occupancy, [&](Instant fire) { return has_run_.contains(fire); });
    has_run_.insert(claim.runs.begin(), claim.runs.end());
    return claim;
  }

  Claim claim_at(Instant now, Occupancy occupancy = {}) { return claim({now, now}, occupancy); }

  Options options;
  Progress progress;

 private:
  test::World world_;
  std::optional<schedule::Schedule> schedule_;
  std::set<Instant> has_run_;
};

TEST_F(Fires, ComeOnceAndNeverEarly) {
  create("@every 1h");
  EXPECT_EQ(progress.due(), kNoon + 1h);
  EXPECT_THAT(claim_at(kNoon + 1h - 1us).runs, IsEmpty());
  EXPECT_THAT(claim_at(kNoon + 1h).runs, ElementsAre(kNoon + 1h));
  EXPECT_THAT(claim_at(kNoon + 1h).runs, IsEmpty());
  EXPECT_EQ(progress.due(), kNoon + 2h);
}

TEST_F(Fires, RunOnceKeepsTheNewest) {
  create("@every 1h");
  const Claim claim = claim_at(kNoon + 5h + 30min);
  EXPECT_THAT(claim.runs, ElementsAre(kNoon + 5h));
  EXPECT_EQ(claim.missed.count, 4);
  EXPECT_EQ(claim.missed.first, kNoon + 1h);
}

TEST_F(Fires, RunAllKeepsTheNewestThousand) {
  options.on_missed = OnMissed::run_all;
  options.on_overlap = OnOverlap::skip;
  create("@every 1m");
  EXPECT_THAT(claim_at(kNoon + 2min).runs, ElementsAre(kNoon + 1min, kNoon + 2min));
  const Claim claim = claim_at(kNoon + 1502min);
  ASSERT_EQ(claim.runs.size(), 1000);
  EXPECT_EQ(claim.runs.front(), kNoon + 503min);
  EXPECT_EQ(claim.runs.back(), kNoon + 1502min);
  EXPECT_EQ(claim.missed.count, 500);
}

TEST_F(Fires, SkipKeepsOnlyAFireWithinTheTolerance) {
  options.on_missed = OnMissed::skip;
  create("@every 1h");
  EXPECT_THAT(claim_at(kNoon + 2h + 59s).runs, ElementsAre(kNoon + 2h));
  const Claim claim = claim_at(kNoon + 4h + 60s);
  EXPECT_THAT(claim.runs, IsEmpty());
  EXPECT_EQ(claim.missed.count, 2);
}

TEST_F(Fires, CountingStopsAtAMillion) {
  options.end_date = kNoon + 300 * 24h;
  create("@every 1s");
  const Claim claim = claim_at(kNoon + 365 * 24h);
  EXPECT_EQ(claim.missed.count, 1'000'000);
  EXPECT_THAT(claim.runs, ElementsAre(*options.end_date));
  EXPECT_EQ(progress.due(), std::nullopt);
}

TEST_F(Fires, ThatWaitedForTheSchedulerAreLateNotMissed) {
  options.on_missed = OnMissed::skip;
  create("@every 1h");
  const Claim late = claim({.noticed = kNoon + 1h, .now = kNoon + 3h + 30min});
  EXPECT_THAT(late.runs, ElementsAre(kNoon + 1h, kNoon + 2h));
  EXPECT_EQ(late.missed.count, 0);
  EXPECT_EQ(late.skipped.count, 1);
}

TEST_F(Fires, FollowTheOverlapPolicy) {
  struct Case {
    OnOverlap overlap;
    OnMissed missed;
    Occupancy occupancy;
    bool runs;
  };
  for (const Case& each : {Case{OnOverlap::queue, OnMissed::run_once, {1, 0}, true},
                           {OnOverlap::queue, OnMissed::run_once, {2, 1}, false},
                           {OnOverlap::queue, OnMissed::run_all, {10'000, 9'999}, true},
                           {OnOverlap::queue, OnMissed::run_all, {10'001, 10'000}, false},
                           {OnOverlap::skip, OnMissed::run_all, {1, 0}, false},
                           {OnOverlap::allow, OnMissed::skip, {9, 8}, true},
                           {OnOverlap::replace, OnMissed::skip, {2, 1}, true},
                           {OnOverlap::replace, OnMissed::skip, {0, 0}, true}}) {
    SCOPED_TRACE(testing::Message() << name_of(each.overlap) << ' ' << each.occupancy.unfinished);
    options.on_overlap = each.overlap;
    options.on_missed = each.missed;
    create("@every 1h");
    const Claim claim = claim_at(kNoon + 1h, each.occupancy);
    EXPECT_EQ(claim.runs.size(), each.runs ? 1 : 0);
    EXPECT_EQ(claim.skipped.count, each.runs ? 0 : 1);
    EXPECT_EQ(claim.cancel_older,
              each.overlap == OnOverlap::replace && each.occupancy.unfinished > 0);
  }
}

TEST_F(Fires, ReplacedBeforeTheyAreQueuedUseUpNoRun) {
  options.on_overlap = OnOverlap::replace;
  create("@every 1h");
  const Claim late = claim({.noticed = kNoon + 1h, .now = kNoon + 3h});
  EXPECT_THAT(late.runs, ElementsAre(kNoon + 3h));
  EXPECT_EQ(late.skipped.count, 2);
  EXPECT_EQ(progress.runs, 1);
}

TEST_F(Fires, EndAtMaxRunsNotCountingMissedOnes) {
  options.max_runs = 2;
  create("@every 1h");
  EXPECT_EQ(claim_at(kNoon + 5h).runs.size(), 1);
  EXPECT_FALSE(timetable().is_spent(kNoon + 5h));
  EXPECT_EQ(claim_at(kNoon + 6h).runs.size(), 1);
  EXPECT_TRUE(timetable().is_spent(kNoon + 6h));
  EXPECT_THAT(claim_at(kNoon + 9h).runs, IsEmpty());
}

TEST_F(Fires, IncludeTheEndDate) {
  options.end_date = kNoon + 2h;
  create("@every 1h");
  EXPECT_THAT(claim_at(kNoon + 9h).runs, ElementsAre(kNoon + 2h));
  EXPECT_TRUE(timetable().is_spent(kNoon + 9h));
}

TEST_F(Fires, CatchUpFromLastRunOnlyOnce) {
  options.last_run = kNoon - 2h;
  options.on_missed = OnMissed::run_all;
  create("@every 1h");
  EXPECT_THAT(claim_at(kNoon).runs, ElementsAre(kNoon - 1h, kNoon));
  timetable().start(kNoon + 5h, kNoon + 5h);
  EXPECT_EQ(progress.due(), kNoon + 6h);
}

TEST_F(Fires, AtARecentTimeRunAtOnceAndOnlyOnce) {
  create("@at 2027-06-01 11:58:00");
  EXPECT_TRUE(timetable().is_spent(kNoon));
  create("@at 2027-06-01 11:59:30");
  EXPECT_THAT(claim_at(kNoon).runs, ElementsAre(kNoon - 30s));
  timetable().start(kNoon + 1s, kNoon + 1s);
  EXPECT_TRUE(timetable().is_spent(kNoon + 1s));
}

TEST_F(Fires, AlreadyDueSurviveAChange) {
  create("@every 1h");
  timetable().refresh(kNoon + 90min);
  EXPECT_THAT(claim_at(kNoon + 90min).runs, ElementsAre(kNoon + 1h));
}

TEST_F(Fires, OfAnIntervalComeAgainAfterTheClockGoesBack) {
  create("@every 1h");
  claim_at(kNoon + 1h);
  timetable().rewind(kNoon + 30min, 30min);
  EXPECT_THAT(claim_at(kNoon + 1h).runs, ElementsAre(kNoon + 1h));
}

TEST_F(Fires, AtFixedTimesDoNotComeAgainUnlessTheyNeverRan) {
  create("0 13,14,15 * * *");
  claim_at(kNoon + 1h);
  claim_at(kNoon + 3h);
  timetable().rewind(kNoon, 3h);
  EXPECT_THAT(claim_at(kNoon + 1h).runs, IsEmpty());
  EXPECT_THAT(claim_at(kNoon + 2h).runs, ElementsAre(kNoon + 2h));
  EXPECT_THAT(claim_at(kNoon + 3h).runs, IsEmpty());
}

TEST_F(Fires, OfADelayCountFromTheLastRunWhateverTheClockDoes) {
  create("@delay 1h");
  EXPECT_THAT(claim_at(kNoon + 1h).runs, ElementsAre(kNoon + 1h));
  EXPECT_EQ(progress.due(), std::nullopt);
  timetable().rest(kNoon + 100min);
  timetable().rest(kNoon + 110min);
  EXPECT_EQ(progress.due(), kNoon + 160min);
  timetable().rewind(kNoon, 2h);
  EXPECT_EQ(progress.due(), kNoon + 40min);
}

TEST_F(Fires, AtStartupKeepToTheLimits) {
  options.max_runs = 1;
  options.start_date = kNoon + 1h;
  create("@reboot");
  EXPECT_FALSE(timetable().claim_startup(kNoon, true));
  EXPECT_FALSE(timetable().is_spent(kNoon));
  EXPECT_TRUE(timetable().claim_startup(kNoon, false));
  EXPECT_FALSE(timetable().claim_startup(kNoon + 2h, false));
  EXPECT_TRUE(timetable().is_spent(kNoon + 2h));
}

TEST(Jitter, IsBoundedAndEven) {
  std::array<int, 10> per_second{};
  for (std::int64_t run = 1; run <= 1000; ++run) {
    const Span jitter = jitter_of(RunId{run}, 10s);
    ASSERT_TRUE(jitter >= 0s && jitter < 10s);
    ++per_second.at(jitter / 1s);
  }
  EXPECT_THAT(per_second, testing::Each(testing::AllOf(testing::Ge(95), testing::Le(105))));
}

}  // namespace
}  // namespace cron::policy
