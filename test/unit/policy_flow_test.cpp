#include <gmock/gmock.h>

#include "policy/flow.hpp"

namespace cron::policy {
namespace {

using testing::ElementsAre;

using Links = std::vector<std::pair<int, int>>;  // a parent and its dependent

// A diamond with a tail, and a pair apart.
const Links kLinks{{1, 2}, {1, 3}, {2, 4}, {3, 4}, {4, 5}, {8, 9}};

Neighbours neighbours(const Links& links, bool downstream) {
  return [=](JobId job) {
    std::vector<JobId> found;
    for (auto [from, to] : links) {
      if (!downstream) std::swap(from, to);
      if (JobId{from} == job) found.push_back(JobId{to});
    }
    return found;
  };
}

TEST(Flow, ConditionsDivideTheOutcomes) {
  const auto accepted = [](Condition condition) {
    std::vector<std::string_view> names;
    for (const Status status : {Status::succeeded, Status::failed, Status::timed_out,
                                Status::cancelled, Status::interrupted, Status::skipped}) {
      if (holds(condition, status)) names.push_back(name_of(status));
    }
    return names;
  };
  EXPECT_THAT(accepted(Condition::succeeded), ElementsAre("succeeded"));
  EXPECT_THAT(accepted(Condition::failed),
              ElementsAre("failed", "timed_out", "cancelled", "interrupted"));
  EXPECT_THAT(accepted(Condition::skipped), ElementsAre("skipped"));
  EXPECT_EQ(accepted(Condition::any).size(), 6);
}

TEST(Flow, FindsCyclesButNotShortcuts) {
  const Neighbours dependents = neighbours(kLinks, true);
  EXPECT_TRUE(closes_cycle(JobId{7}, JobId{7}, dependents));
  EXPECT_TRUE(closes_cycle(JobId{1}, JobId{5}, dependents));
  EXPECT_FALSE(closes_cycle(JobId{5}, JobId{1}, dependents));
  EXPECT_FALSE(closes_cycle(JobId{2}, JobId{3}, dependents));
}

TEST(Flow, VisitsEachJobOfALadderOnce) {
  Links ladder;
  for (int job = 0; job < 200; ++job) ladder.insert(ladder.end(), {{job, job + 1}, {job, job + 2}});
  int visits = 0;
  EXPECT_TRUE(closes_cycle(JobId{0}, JobId{201}, [&](JobId job) {
    return ++visits > 1000 ? std::vector<JobId>{} : neighbours(ladder, true)(job);
  }));
  EXPECT_EQ(visits, 202);
}

TEST(Flow, ParentsNeedOneRootForAll) {
  const Neighbours parents = neighbours(kLinks, false);
  EXPECT_TRUE(share_a_root({JobId{9}}, parents));
  EXPECT_TRUE(share_a_root({JobId{2}, JobId{3}}, parents));
  EXPECT_TRUE(share_a_root({JobId{5}, JobId{1}}, parents));
  EXPECT_FALSE(share_a_root({JobId{2}, JobId{9}}, parents));
  const Links in_pairs{{1, 4}, {1, 5}, {2, 5}, {2, 6}, {3, 6}, {3, 4}};
  EXPECT_FALSE(share_a_root({JobId{4}, JobId{5}, JobId{6}}, neighbours(in_pairs, false)));
}

TEST(Flow, StrandsUpstreamJobsFirst) {
  EXPECT_THAT(stranded({JobId{2}, JobId{5}, JobId{9}}, neighbours(kLinks, true)),
              ElementsAre(JobId{2}, JobId{9}));
  EXPECT_THAT(stranded({JobId{1}, JobId{2}}, neighbours({{1, 2}, {2, 1}}, true)),
              ElementsAre(JobId{1}, JobId{2}));
}

}  // namespace
}  // namespace cron::policy
