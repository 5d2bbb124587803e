#include <gmock/gmock.h>

#include "policy/backlog.hpp"

namespace cron::policy {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;

constexpr Instant kNow{1000h};

class Backlogs : public testing::Test {
 protected:
  void add(int id, int job, Cause cause = Cause::schedule, const Gate& gate = {},
           std::optional<Instant> not_before = {}) {
    backlog.add({RunId{id}, JobId{job}, RunId{id}, cause, kNow, not_before}, gate);
  }

  // Posts every run that may start, and returns their ids in order.
  std::vector<int> start(Instant now = kNow) {
    backlog.advance(now);
    std::vector<int> started;
    for (const Lane lane : backlog.ready_lanes()) {
      while (const Backlog::Entry* entry = backlog.first_ready(lane)) {
        started.push_back(static_cast<int>(entry->run.id));
        backlog.mark_posted(entry->run.id);
      }
    }
    return started;
  }

  std::vector<int> start_after(int finished) {
    backlog.remove(RunId{finished});
    return start();
  }

  Backlog backlog;
};

TEST_F(Backlogs, StartAJobsRunsOneAtATimeOldestFirst) {
  add(1, 1, Cause::manual);
  add(2, 1);
  add(3, 1, Cause::manual);
  EXPECT_THAT(start(), ElementsAre(1));
  EXPECT_THAT(start(), ElementsAre());
  EXPECT_THAT(start_after(1), ElementsAre(2));
  EXPECT_THAT(start_after(2), ElementsAre(3));
  EXPECT_THAT(start_after(3), ElementsAre());
  EXPECT_TRUE(backlog.empty());
}

TEST_F(Backlogs, StartOverlappingRunsTogether) {
  for (int id = 1; id <= 3; ++id) add(id, 1, Cause::schedule, {.exclusive = false});
  EXPECT_THAT(start(), ElementsAre(1, 2, 3));
}

TEST_F(Backlogs, OrderALaneByPriorityThenAge) {
  add(1, 1, Cause::schedule, {.priority = INT32_MIN});
  add(2, 2);
  add(3, 3, Cause::schedule, {.priority = INT32_MAX});
  add(4, 4);
  EXPECT_THAT(start(), ElementsAre(3, 2, 4, 1));
}

TEST_F(Backlogs, LetOnlyRequestsPassADelayedRun) {
  add(1, 1, Cause::schedule, {}, kNow + 10s);
  add(2, 1);
  add(3, 1, Cause::manual);
  EXPECT_EQ(backlog.first_delayed()->run.id, RunId{1});
  EXPECT_THAT(start(), ElementsAre(3));
  EXPECT_THAT(start_after(3), ElementsAre());
  EXPECT_THAT(start(kNow + 10s), ElementsAre(1));
  EXPECT_EQ(backlog.first_delayed(), nullptr);
}

TEST_F(Backlogs, RunOneOfAnOwnersGroupAtATime) {
  add(1, 1, Cause::schedule, {.group = "etl"});
  add(2, 2, Cause::schedule, {.priority = 1, .group = "etl"});
  add(3, 3, Cause::schedule, {.group = "etl"});
  add(4, 4, Cause::schedule, {.group = "other"});
  add(5, 5, Cause::schedule, {.lane = {Owner{2}}, .group = "etl"});
  EXPECT_THAT(start(), ElementsAre(2, 4, 5));
  EXPECT_THAT(start_after(1), ElementsAre());
  EXPECT_THAT(start_after(2), ElementsAre(3));
}

TEST_F(Backlogs, KeepTheTurnOfARunThatIsAddedAgain) {
  add(1, 1, Cause::manual);
  add(2, 1, Cause::manual);
  EXPECT_THAT(start(), ElementsAre(1));
  backlog.remove(RunId{1});
  add(1, 1, Cause::manual);
  EXPECT_THAT(start(), ElementsAre(1));
}

TEST_F(Backlogs, WaitForRunsThatAnEarlierSchedulerPosted) {
  add(1, 1);
  add(2, 2, Cause::schedule, {.group = "etl"});
  backlog.add_posted({RunId{3}, JobId{1}}, {.group = "etl"});
  EXPECT_THAT(start(), ElementsAre());
  EXPECT_THAT(start_after(3), ElementsAre(1, 2));
}

TEST_F(Backlogs, HoldScheduledRunsAndRetriesWhilePaused) {
  backlog = Backlog(true);
  add(1, 1);
  add(2, 1, Cause::manual);
  add(3, 2, Cause::dependency);
  backlog.add({.id = RunId{4}, .job = JobId{3}, .cause = Cause::manual, .retries = 1}, {});
  EXPECT_THAT(start(), ElementsAre(2, 3));
  EXPECT_EQ(backlog.all_runs().size(), 4);
}

TEST_F(Backlogs, CountScheduledRunsBehindTheFirstAsHeld) {
  add(1, 1);
  add(2, 1, Cause::manual);
  add(3, 1);
  EXPECT_EQ(backlog.occupancy(JobId{1}).unfinished, 3);
  EXPECT_EQ(backlog.occupancy(JobId{1}).held, 1);
  backlog.remove(RunId{1});
  EXPECT_EQ(backlog.occupancy(JobId{1}).held, 1);
  backlog.remove(RunId{3});
  EXPECT_FALSE(backlog.has_scheduled_run(JobId{1}));
}

TEST_F(Backlogs, KnowAFlowUntilItsLastDependentEnds) {
  for (const int id : {2, 3}) backlog.add({RunId{id}, JobId{id}, RunId{1}, Cause::dependency}, {});
  backlog.remove(RunId{2});
  EXPECT_TRUE(backlog.is_flowing(RunId{1}));
  backlog.remove(RunId{3});
  EXPECT_FALSE(backlog.is_flowing(RunId{1}));
}

}  // namespace
}  // namespace cron::policy
