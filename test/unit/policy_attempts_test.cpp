#include <gmock/gmock.h>

#include "policy/attempts.hpp"

namespace cron::policy {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;

constexpr Instant kEnd{1000h};

class Attempts : public testing::Test {
 protected:
  // The seconds between the attempts of a run that always ends in that way.
  std::vector<std::int64_t> delays(Status status, bool partly_committed = false) const {
    std::vector<std::int64_t> delays;
    for (auto next = std::optional(run);
         (next = next_attempt(*next, {status, kEnd - 1s, kEnd, partly_committed}, options));) {
      delays.push_back((next->not_before.value_or(kEnd) - kEnd) / 1s);
      EXPECT_EQ(next->attempt, delays.size() + 1);
      EXPECT_EQ(next->id, run.id);
      if (delays.size() > 1000) break;
    }
    return delays;
  }

  Options options;
  policy::Run run{.id = RunId{7}};
};

TEST_F(Attempts, FollowFailuresOnly) {
  EXPECT_THAT(delays(Status::failed), ElementsAre());
  options.max_retries = 3;
  EXPECT_THAT(delays(Status::failed), ElementsAre(10, 20, 40));
  EXPECT_THAT(delays(Status::timed_out), ElementsAre(10, 20, 40));
  for (const Status end : {Status::succeeded, Status::cancelled, Status::missed, Status::skipped}) {
    EXPECT_THAT(delays(end), ElementsAre());
  }
}

TEST_F(Attempts, BackOffToAnHourOrTheirOwnDelay) {
  options.max_retries = 4;
  options.retry_delay = 20min;
  EXPECT_THAT(delays(Status::failed), ElementsAre(1200, 2400, 3600, 3600));
  options.retry_delay = 2h;
  EXPECT_THAT(delays(Status::failed), ElementsAre(7200, 7200, 7200, 7200));
  options.retry_delay = 0s;
  EXPECT_THAT(delays(Status::failed), ElementsAre(0, 0, 0, 0));
  options.retry_delay = 1us;
  options.max_retries = 500;
  EXPECT_EQ(delays(Status::failed).back(), 3600);
}

TEST_F(Attempts, AreRerunTwiceBeforeRetriesAreUsed) {
  EXPECT_THAT(delays(Status::interrupted), ElementsAre(0, 0));
  options.max_retries = 1;
  EXPECT_THAT(delays(Status::interrupted), ElementsAre(0, 0, 10));
}

TEST_F(Attempts, CountASuspectsUnrecordedStartAsOneRerun) {
  run.suspect = true;
  EXPECT_THAT(delays(Status::interrupted), ElementsAre(0));
}

TEST_F(Attempts, KeepBothRerunsForTheRetryOfASuspectThatFailed) {
  options.max_retries = 1;
  run.suspect = true;
  const auto retry = next_attempt(run, {Status::failed, kEnd - 1s, kEnd}, options);
  ASSERT_TRUE(retry.has_value());
  EXPECT_FALSE(retry->suspect);
  EXPECT_EQ(retry->interruptions, 0);
}

TEST_F(Attempts, NeedRetriesAfterAPartialCommitOrWithoutReruns) {
  EXPECT_THAT(delays(Status::interrupted, true), ElementsAre());
  options.max_retries = 1;
  EXPECT_THAT(delays(Status::interrupted, true), ElementsAre(10));
  options.rerun_interrupted = false;
  EXPECT_THAT(delays(Status::interrupted), ElementsAre(10));
}

TEST_F(Attempts, LeaveAStartMarkOnlyWhereACrashMustBeCounted) {
  EXPECT_FALSE(needs_start_mark(run, options));
  EXPECT_TRUE(needs_start_mark({.suspect = true}, options));
  EXPECT_TRUE(needs_start_mark({.interruptions = 1}, options));
  options.rerun_interrupted = false;
  EXPECT_TRUE(needs_start_mark(run, options));
}

TEST_F(Attempts, AreHeldByAPauseIfScheduledOrRetried) {
  EXPECT_TRUE(is_pausable({.cause = Cause::schedule}));
  EXPECT_TRUE(is_pausable({.cause = Cause::startup}));
  EXPECT_TRUE(is_pausable({.cause = Cause::manual, .retries = 1}));
  EXPECT_FALSE(is_pausable({.cause = Cause::manual, .attempt = 2, .interruptions = 1}));
  EXPECT_FALSE(is_pausable({.cause = Cause::dependency}));
}

TEST_F(Attempts, AreWithdrawnByDisablingEvenIfTheJobIsEnabledAgain) {
  EXPECT_TRUE(is_withdrawn(run, options, RunId{}));
  options.enabled = true;
  EXPECT_TRUE(is_withdrawn(run, options, RunId{8}));
  EXPECT_FALSE(is_withdrawn(run, options, RunId{6}));
  options.enabled = false;
  run.cause = Cause::manual;
  EXPECT_FALSE(is_withdrawn(run, options, RunId{8}));
  run.retries = 1;
  EXPECT_TRUE(is_withdrawn(run, options, RunId{8}));
  EXPECT_FALSE(is_withdrawn(run, options, RunId{6}));
}

TEST(Tally, CountsRunsThatBeganOrFailedTo) {
  Tally tally;
  tally.add({Status::succeeded, kEnd - 3s, kEnd});
  EXPECT_TRUE(tally.ended_well());
  tally.add({Status::failed, std::nullopt, kEnd});
  tally.add({Status::cancelled, kEnd + 1s, kEnd});  // the clock went back
  tally.add({Status::missed, std::nullopt, kEnd});
  EXPECT_EQ(tally.runs, 3);
  EXPECT_EQ(tally.failures, 1);
  EXPECT_EQ(tally.total_duration, 3s);
  EXPECT_EQ(tally.last_status, Status::cancelled);
  EXPECT_EQ(tally.recent.size(), 4);
  EXPECT_FALSE(tally.ended_well());
}

TEST(Tally, ForgetsFailuresInARowAtASuccessOnly) {
  Options options;
  options.max_failures = 2;
  Tally tally;
  for (const Status status :
       {Status::failed, Status::succeeded, Status::timed_out, Status::cancelled, Status::skipped}) {
    tally.add({status, kEnd, kEnd});
    EXPECT_FALSE(tally.exceeds_max_failures(options));
  }
  tally.add({Status::interrupted, kEnd, kEnd});
  EXPECT_TRUE(tally.exceeds_max_failures(options));
}

TEST(Tally, DrawsTheLastSixteenOutcomes) {
  Tally tally;
  for (int i = 0; i < 20; ++i) tally.add({Status::succeeded, kEnd, kEnd});
  tally.add({Status::failed, kEnd, kEnd});
  EXPECT_EQ(tally.recent, std::string(15, '+') + 'x');
}

}  // namespace
}  // namespace cron::policy
