// Compares random schedules with a scan of every minute or second, around clock changes.
#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>

#include "unit/schedule_model.hpp"

namespace cron::test {
namespace {

constexpr Seconds kDay = 86'400;

Instant instant(Seconds time) {
  return Instant(std::chrono::seconds(time));
}

// One random schedule, and its fires over a stretch of time according to the scan.
class Trial {
 public:
  Trial(const World& world, unsigned seed, Seconds tick, Seconds reach)
      : random_(seed), maker_(random_, world, tick), tick_(tick) {
    const SeasonalZone& zone = std::next(world.zones.begin(), maker_.between(0, 3))->second;
    const Seconds spring_2027 = 1'800'000'000;
    const Seconds change = zone.next_change(spring_2027 + maker_.between(0, 3) * 183 * kDay)->at;
    first_ = change - tick * maker_.between(0, int(reach / tick));
    last_ = change + reach;
    anchor_ = first_ + tick * maker_.between(-int(2 * reach / tick), int(reach / tick));
    offset_at_ = [&zone, until = Seconds{0}, since = Seconds{0}, offset = 0](Seconds time) mutable {
      if (time < since || time >= until) {
        offset = zone.offset_at(since = time);
        until = zone.next_change(time)->at;
      }
      return offset;
    };
    for (int i = maker_.one_in(3) ? 2 : 1; i > 0; --i) include(any_part());
    for (int i = maker_.between(-1, 2), n = 0; n < i; ++n) {
      exclude(maker_.one_in(8) ? maker_.calendar() : any_part(), n == 0 ? " EXCEPT " : " | ");
    }
    context_ = world.context(zone.name(), instant(anchor_));
  }

  void check() {
    SCOPED_TRACE(text_ + " in " + std::string(context_.zone->name()) + " from " +
                 text_of(instant(anchor_)));
    const auto schedule = schedule::Schedule::parse(text_, context_);
    for (int i = 0; i < 60 && !testing::Test::HasFailure(); ++i) {
      const bool is_at_fire = !fires_.empty() && maker_.one_in(2);
      const Seconds time = is_at_fire ? fires_[maker_.between(0, int(fires_.size()) - 1)]
                                      : first_ + maker_.between(0, int(last_ - first_));
      check_at(schedule, time);
    }
    std::optional<Instant> fire = instant(first_ - 1);
    for (std::size_t i = 0; i < std::min<std::size_t>(fires_.size(), 5000); ++i) {
      fire = schedule.next(*fire);
      ASSERT_TRUE(fire == instant(fires_[i]))
          << text_of(fire) << " for " << text_of(instant(fires_[i]));
    }
  }

  bool fires() const { return !fires_.empty(); }

 private:
  ModelPart any_part() {
    const int kind = maker_.between(0, 11);
    if (kind < 5) return maker_.cron();
    if (kind < 10) return maker_.rule(anchor_ + offset_at_(anchor_));
    return kind == 10 ? maker_.interval(anchor_)
                      : maker_.put_off_rule(anchor_ + offset_at_(anchor_));
  }

  void include(const ModelPart& part) {
    text_ += (text_.empty() ? "" : " | ") + part.text;
    const std::vector<Seconds> more =
        scan(part, offset_at_, std::max(first_, anchor_), last_, tick_);
    std::vector<Seconds> both;
    std::set_union(fires_.begin(), fires_.end(), more.begin(), more.end(),
                   std::back_inserter(both));
    fires_ = std::move(both);
  }

  void exclude(const ModelPart& part, const std::string& separator) {
    text_ += separator + part.text;
    const Seconds from = part.starts_at_anchor ? std::max(first_ - 60, anchor_) : first_ - 60;
    const std::vector<Seconds> others = scan(part, offset_at_, from, last_, tick_);
    std::erase_if(fires_, [&](Seconds fire) {
      return std::binary_search(others.begin(), others.end(),
                                part.matches_minutes ? fire - fire % 60 : fire);
    });
  }

  // Beyond the scanned stretch, the scan knows only that the answer is not inside it.
  void check_at(const schedule::Schedule& schedule, Seconds time) const {
    const auto seen = [&](std::optional<Instant> fire) {
      return text_of(fire >= instant(first_) && fire <= instant(last_) ? fire : std::nullopt);
    };
    const auto [from, past] = std::equal_range(fires_.begin(), fires_.end(), time);
    EXPECT_EQ(seen(schedule.next(instant(time))),
              past == fires_.end() ? "never" : text_of(instant(*past)))
        << "after " << text_of(instant(time));
    EXPECT_EQ(seen(schedule.previous(instant(time))),
              from == fires_.begin() ? "never" : text_of(instant(from[-1])))
        << "before " << text_of(instant(time));
    EXPECT_TRUE(from == past || schedule.matches(instant(time))) << "at " << text_of(instant(time));
  }

  std::mt19937 random_;
  ModelMaker maker_;
  Seconds tick_;
  Seconds first_ = 0;
  Seconds last_ = 0;
  Seconds anchor_ = 0;
  std::function<int(Seconds)> offset_at_;
  std::string text_;
  std::vector<Seconds> fires_;
  schedule::Context context_;
};

// SCHEDULE_TRIALS multiplies the number of seeds, for a longer hunt.
unsigned scaled(unsigned count) {
  const char* factor = std::getenv("SCHEDULE_TRIALS");
  return factor != nullptr ? count * std::stoul(factor) : count;
}

void run_trials(unsigned count, Seconds tick, Seconds reach) {
  const World world;
  unsigned with_fires = 0;
  for (unsigned seed = 0; seed < count && !testing::Test::HasFailure(); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    Trial trial(world, seed * 1000 + unsigned(reach / kDay), tick, reach);
    trial.check();
    with_fires += trial.fires() ? 1 : 0;
  }
  EXPECT_GT(with_fires, count / 3);
}

TEST(ScheduleProperty, AgreesWithAScanOfEverySecond) {
  run_trials(scaled(40), 1, kDay / 3);
}

TEST(ScheduleProperty, AgreesWithAScanOfEveryMinute) {
  run_trials(scaled(300), 60, 4 * kDay);
}

TEST(ScheduleProperty, AgreesWithAScanOfAYear) {
  run_trials(scaled(12), 60, 250 * kDay);
}

// Exceptions that leave few fires of `text`, so that a search has to pass years of them.
std::string wide_exceptions(ModelMaker& maker, const std::string& text) {
  const std::string year = std::to_string(maker.between(2030, 2060));
  const std::array<std::string, 6> choices{
      "TZ=Twin " + text,
      "* * * * * * 1970-" + year + " | " + maker.cron().text,
      "FREQ=SECONDLY;UNTIL=" + year + "0704T120000",
      "0-59 0-11 * * * | 0-59 12-23 * * * | " + maker.cron().text,
      "* * 1-28 * * | * * * 1,3-12 * | * * * * MON-FRI",
      "RRULE:FREQ=SECONDLY EXDATE:" + year + "0101," + year + "1028"};
  return choices[maker.between(0, 5)];
}

TEST(ScheduleProperty, SkipsOnlyExcludedFires) {
  World world;
  world.zones.try_emplace("twin", "Twin", SeasonalZone::Rules{3600, 7200, 3600 + 2 * kDay});
  const Instant start = utc("2027");
  const Instant end = utc("2062");
  for (unsigned seed = 0; seed < scaled(40) && !HasFailure(); ++seed) {
    std::mt19937 random(seed);
    ModelMaker maker(random, world, 60);
    const std::string text = (maker.one_in(2) ? maker.cron() : maker.rule(0)).text;
    const std::string whole = text + " EXCEPT " + wide_exceptions(maker, text);
    const schedule::Context context = world.context(maker.one_in(3) ? "HalfHour" : "Berlin", start);
    const auto all = schedule::Schedule::parse(text, context);
    const auto sifted = schedule::Schedule::parse(whole, context);
    std::optional<Instant> survivor;
    Instant time = start;
    for (int tries = 0; tries < 200'000 && time < end; ++tries) {
      time = all.next(time).value_or(end);
      if (time >= end || sifted.is_excluded(time)) continue;
      ASSERT_TRUE(sifted.next(survivor.value_or(start)) == time)
          << whole << " at " << text_of(time);
      ASSERT_TRUE(!survivor || sifted.previous(time) == survivor)
          << whole << " at " << text_of(time);
      survivor = time;
      tries += 100;
    }
  }
}

}  // namespace
}  // namespace cron::test
