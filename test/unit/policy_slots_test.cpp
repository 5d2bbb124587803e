#include <gmock/gmock.h>

#include <map>
#include <random>
#include <set>

#include "policy/slots.hpp"

namespace cron::policy {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using State = SlotHolder::State;

constexpr SteadyTime kNow{1000h};

Post scheduler(unsigned database) {
  return {WorkerKind::scheduler, DatabaseId{database}};
}

Post executor(unsigned database, std::size_t lane = 0) {
  return {WorkerKind::executor, DatabaseId{database}, lane};
}

SlotRequest request(Post post, int workers = 1) {
  return {post, workers, false, kNow, kNow};
}

TEST(Slots, KeepOneForSchedulers) {
  const SlotPlan plan = share_slots({4, 32}, {}, {request(executor(1), 9)}, kNow);
  EXPECT_THAT(plan.start, ElementsAre(0, 0, 0));
  EXPECT_TRUE(plan.is_short);
}

TEST(Slots, GoToDatabasesBeforeTheirLanes) {
  const SlotPlan plan = share_slots(
      {9, 4}, {}, {request(executor(1, 0), 9), request(executor(1, 1), 9), request(executor(2), 9)},
      kNow);
  EXPECT_THAT(plan.start, testing::UnorderedElementsAre(0, 1, 2, 2));
}

TEST(Slots, AreTakenFromTheLongestIdle) {
  const SlotPlan plan = share_slots({3, 32},
                                    {{scheduler(1), State::busy},
                                     {executor(1, 0), State::idle, kNow - 1s},
                                     {executor(1, 1), State::idle, kNow - 2s}},
                                    {request(executor(2))}, kNow);
  EXPECT_THAT(plan.dismiss, ElementsAre(2));
  EXPECT_THAT(plan.start, ElementsAre());
  EXPECT_FALSE(plan.is_short);
}

TEST(Slots, AreNotTakenAheadOfTime) {
  const SlotPlan plan =
      share_slots({1, 32}, {{executor(1), State::idle}}, {{executor(2), 1, true}}, kNow);
  EXPECT_THAT(plan.dismiss, ElementsAre());
  EXPECT_FALSE(plan.is_short);
}

TEST(Slots, AreShedWhenTheLimitIsLowered) {
  const SlotPlan plan = share_slots(
      {8, 1}, {{executor(1), State::busy}, {executor(1), State::idle}, {executor(1), State::busy}},
      {}, kNow);
  EXPECT_THAT(plan.dismiss, ElementsAre(1));
  EXPECT_THAT(plan.may_yield, ElementsAre(0, 2));
  EXPECT_THAT(plan.yields, ElementsAre(0, 1));
}

TEST(Slots, PlansKeepToTheLimitsFromAnyState) {
  std::mt19937 random(1);
  const auto below = [&](int bound) { return static_cast<int>(random() % bound); };
  const auto any_post = [&] {
    return below(3) == 0 ? scheduler(below(4)) : executor(below(4), below(3));
  };
  for (int round = 0; round < 20'000 && !HasFailure(); ++round) {
    SCOPED_TRACE(round);
    const SlotLimits limits{below(10), 1 + below(8)};
    std::vector<SlotHolder> holders(below(10));
    for (SlotHolder& each : holders) each = {any_post(), State{below(3)}, kNow - below(9) * 1s};
    std::vector<SlotRequest> requests(below(6));
    for (SlotRequest& each : requests) {
      each = {any_post(), 1 + below(3), below(4) == 0, kNow - below(20) * 1s, kNow};
    }
    const SlotPlan plan = share_slots(limits, holders, requests, kNow);

    for (const std::size_t i : plan.dismiss) {
      EXPECT_EQ(std::exchange(holders.at(i).state, State::leaving), State::idle);
    }
    for (const std::size_t i : plan.may_yield) EXPECT_EQ(holders.at(i).state, State::busy);
    bool starts_executor = false;
    for (const std::size_t i : plan.start) {
      EXPECT_GE(--requests.at(i).workers, 0);
      holders.push_back({requests[i].post});
      starts_executor |= requests[i].post.kind == WorkerKind::executor;
    }
    const auto executors = std::count_if(holders.begin(), holders.end(), [](const auto& each) {
      return each.post.kind == WorkerKind::executor && each.state != State::leaving;
    });
    EXPECT_TRUE(plan.start.empty() || std::ssize(holders) <= limits.slots);
    EXPECT_TRUE(!starts_executor || executors <= limits.executors());
    for (const SlotRequest& each : requests) {
      const bool fits = each.post.kind == WorkerKind::scheduler || executors < limits.executors();
      EXPECT_FALSE(each.workers > 0 && fits && std::ssize(holders) < limits.slots)
          << "a slot is left free";
    }
  }
}

// Workers that follow the plans, tick by tick, while every lane and scheduler has endless work.
class Crowd {
 public:
  static constexpr auto kTick = 100ms;

  Crowd(SlotLimits limits, const std::vector<int>& lanes_by_database, unsigned seed)
      : limits_(limits), random_(seed) {
    for (unsigned database = 0; database < lanes_by_database.size(); ++database) {
      posts[scheduler(database)];
      for (int lane = 0; lane < lanes_by_database[database]; ++lane) {
        posts[executor(database, lane)];
      }
    }
  }

  void run_for(std::chrono::seconds period) {
    for (const SteadyTime end = now_ + period; now_ < end; now_ += kTick) {
      const std::vector<SlotRequest> requests = gather_requests();
      const SlotPlan plan = share_slots(limits_, holders_, requests, now_);
      let_go(plan);
      for (const std::size_t i : plan.start) seat(requests[i].post);
      ASSERT_LE(std::ssize(holders_), limits_.slots);
      measure();
    }
  }

  struct Record {
    SteadyTime since = kNow;  // as a request has it
    SteadyTime last_served = kNow;
    SteadyTime::duration longest_wait{};
    int ticks = 0;  // of its workers
  };

  std::map<Post, Record> posts;

 private:
  std::vector<SlotRequest> gather_requests() {
    std::vector<SlotRequest> requests;
    for (const auto& [post, record] : posts) {
      const bool is_executor = post.kind == WorkerKind::executor;
      const auto is_its = [&, its = post](const SlotHolder& each) { return each.post == its; };
      if (!is_executor && std::any_of(holders_.begin(), holders_.end(), is_its)) continue;
      requests.push_back({post, is_executor ? 50 : 1, false, record.since, served_[post.database]});
    }
    return requests;
  }

  // A busy worker comes to the end of a run or a round in half of the ticks.
  void let_go(SlotPlan plan) {
    std::shuffle(plan.may_yield.begin(), plan.may_yield.end(), random_);
    for (const std::size_t i : plan.may_yield) {
      int& wanted = plan.yields.at(static_cast<std::size_t>(holders_[i].post.kind));
      if (wanted == 0 || random_() % 2 == 0) continue;
      --wanted;
      holders_[i].state = State::leaving;
      posts[holders_[i].post].since = now_;
    }
    std::erase_if(holders_, [](const SlotHolder& each) { return each.state == State::leaving; });
  }

  void seat(Post post) {
    holders_.push_back({post});
    posts[post].since = now_;
    if (post.kind == WorkerKind::executor) served_[post.database] = now_;
  }

  void measure() {
    for (const SlotHolder& holder : holders_) {
      ++posts[holder.post].ticks;
      posts[holder.post].last_served = now_;
    }
    for (auto& [post, record] : posts) {
      record.longest_wait = std::max(record.longest_wait, now_ - record.last_served);
    }
  }

  SlotLimits limits_;
  std::mt19937 random_;
  SteadyTime now_ = kNow;
  std::vector<SlotHolder> holders_;
  std::map<DatabaseId, SteadyTime> served_;
};

void expect_no_starvation(SlotLimits limits, const std::vector<int>& lanes, unsigned seed) {
  SCOPED_TRACE(testing::Message() << limits.slots << " slots, " << limits.running
                                  << " running, lanes " << testing::PrintToString(lanes));
  Crowd crowd(limits, lanes, seed);
  crowd.run_for(60s);
  for (const auto& [post, record] : crowd.posts) {
    ASSERT_LT(record.longest_wait / 1.0s, 2 * kStarvation / 1.0s) << testing::PrintToString(post);
  }
}

TEST(Slots, StarveNobody) {
  for (unsigned seed = 1; seed <= 30; ++seed) {
    std::mt19937 random(seed);
    const auto up_to = [&](int most) { return static_cast<int>(1 + random() % most); };
    std::vector<int> lanes(up_to(5));
    for (int& count : lanes) count = up_to(4);
    expect_no_starvation({1 + up_to(8), up_to(8)}, lanes, seed);
  }
}

TEST(Slots, ASingleOneServesEverybodyInTurn) {
  expect_no_starvation({1, 32}, {1}, 1);
  expect_no_starvation({1, 32}, {3, 1, 2}, 2);
}

TEST(Slots, AreSharedEvenlyWhenThereAreTooFew) {
  for (const int databases : {2, 3, 7}) {
    Crowd crowd({5, 32}, std::vector(databases, 3), 1);
    crowd.run_for(120s);
    std::multiset<int> ticks;
    for (const auto& [post, record] : crowd.posts) {
      if (post.kind == WorkerKind::executor) ticks.insert(record.ticks);
    }
    EXPECT_LT(*ticks.rbegin(), *ticks.begin() * 2) << testing::PrintToString(ticks);
  }
}

TEST(Slots, AreNotWonByHavingMoreRoles) {
  Crowd crowd({5, 32}, {1, 8}, 1);
  crowd.run_for(60s);
  int others = 0;
  for (int lane = 0; lane < 8; ++lane) others += crowd.posts[executor(1, lane)].ticks;
  EXPECT_GT(crowd.posts[executor(0)].ticks, others * 0.8);
}

}  // namespace
}  // namespace cron::policy
