// The language by example: each form, the edges of time, and what a search may cost.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "unit/schedule_world.hpp"

namespace cron::test {
namespace {

using schedule::Schedule;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using namespace std::chrono_literals;

class ScheduleTest : public testing::Test {
 protected:
  Schedule parse(std::string_view text, const std::string& start = "2027-01-01",
                 std::string_view zone = "UTC") const {
    return Schedule::parse(text, world.context(zone, utc(start)));
  }

  // The first fires from `start` on.
  std::vector<std::string> fires(std::string_view text, int count,
                                 const std::string& start = "2027-01-01",
                                 std::string_view zone = "UTC") const {
    const Schedule schedule = parse(text, start, zone);
    std::vector<std::string> found;
    for (auto fire = schedule.next(Instant::min()); fire && count-- > 0;
         fire = schedule.next(*fire)) {
      found.push_back(text_of(fire));
    }
    return found;
  }

  std::string refusal(std::string_view text) const { return refusal(text, world.context()); }

  static std::string refusal(std::string_view text, const schedule::Context& context) {
    try {
      Schedule::parse(text, context).next(utc("2027"));
    } catch (const schedule::Error& error) {
      return error.message() + "\n" + error.detail() + "\n" + error.hint();
    }
    return "accepted";
  }

  World world;
};

TEST_F(ScheduleTest, NearestWeekdayStaysInItsMonth) {
  EXPECT_THAT(fires("0 0 1W 5 *", 1), ElementsAre("2027-05-03 00:00:00"));
  EXPECT_THAT(fires("0 0 31W * *", 2), ElementsAre("2027-01-29 00:00:00", "2027-03-31 00:00:00"));
  EXPECT_THAT(fires("0 0 L-1W 1 *", 1), ElementsAre("2027-01-29 00:00:00"));
}

TEST_F(ScheduleTest, DialectSettlesWeekdayNumbers) {
  EXPECT_THAT(fires("0 0 0 * * 2", 1), ElementsAre("2027-01-05 00:00:00"));
  EXPECT_THAT(fires("0 0 0 ? * 2 *", 1), ElementsAre("2027-01-04 00:00:00"));
  EXPECT_THAT(fires("DIALECT=QUARTZ 0 0 * * 1 | DIALECT=UNIX 0 0 ? * 1 | 0 0 ? * 3", 3),
              ElementsAre("2027-01-03 00:00:00", "2027-01-04 00:00:00", "2027-01-05 00:00:00"));
}

TEST_F(ScheduleTest, DayAndWeekdayCanBeMadeToBothMatch) {
  schedule::Context context = world.context();
  EXPECT_EQ(text_of(Schedule::parse("0 0 13 * FRI", context).next(utc("2027"))),
            "2027-01-08 00:00:00");
  context.days_must_both_match = true;
  EXPECT_EQ(text_of(Schedule::parse("0 0 13 * FRI", context).next(utc("2027"))),
            "2027-08-13 00:00:00");
}

TEST_F(ScheduleTest, BareSecondsCanBeRefused) {
  schedule::Context context = world.context();
  context.refuse_bare_seconds = true;
  EXPECT_THAT(refusal("0 3 * * * *", context),
              testing::AllOf(HasSubstr("03:00 every day"), HasSubstr("past every hour")));
  EXPECT_THAT(refusal("0 3 * * MON 2030", context), HasSubstr("0 3 * * MON"));
  EXPECT_EQ(refusal("DIALECT=UNIX 0 3 * * * *", context), "accepted");
}

TEST_F(ScheduleTest, ExcludeComesBeforeBySetPos) {
  EXPECT_THAT(
      fires("FREQ=MONTHLY;BYDAY=MO,TU,WE,TH,FR;BYSETPOS=-1;EXCLUDE=Holidays", 1, "2027-05-01"),
      ElementsAre("2027-05-28 00:00:00"));
}

TEST_F(ScheduleTest, OnlyOneShapeIsPutOff) {
  const std::string rule = "FREQ=DAILY;INTERVAL=2;BYDAY=MON,FRI";
  EXPECT_THAT(fires(rule, 2), ElementsAre("2027-01-01 00:00:00", "2027-01-04 00:00:00"));
  EXPECT_THAT(fires("RRULE:" + rule, 2), ElementsAre("2027-01-01 00:00:00", "2027-01-11 00:00:00"));
  EXPECT_THAT(parse(rule).notice().value_or(""), HasSubstr("RRULE:"));
  EXPECT_FALSE(parse("RRULE:" + rule).notice());
  EXPECT_FALSE(parse("FREQ=DAILY;INTERVAL=2;BYDAY=MO,FR").notice());
}

TEST_F(ScheduleTest, ReadsCalendarExports) {
  EXPECT_THAT(fires("DTSTART;TZID=\"Berlin\":20270104T090000\r\nRRULE:FREQ=DAI\r\n LY;COUNT=3\r\n"
                    "EXDATE;VALUE=DATE:20270105\r\nRDATE;VALUE=DATE:20270201\r\n"
                    "RDATE;VALUE=PERIOD:20270301T120000Z/PT1H",
                    9),
              ElementsAre("2027-01-04 08:00:00", "2027-01-06 08:00:00", "2027-02-01 08:00:00",
                          "2027-03-01 12:00:00"));
  for (const std::string space : {" ", "\n", "\n ", "\r\n    "}) {
    EXPECT_THAT(fires("RRULE:FREQ=DAILY;COUNT=1" + space + "DTSTART:20270104T090000Z", 9),
                ElementsAre("2027-01-04 09:00:00"));
    EXPECT_THAT(fires("DTSTART:20270104T090000Z" + space + "FREQ=DAILY;COUNT=1", 9),
                ElementsAre("2027-01-04 09:00:00"));
  }
}

TEST_F(ScheduleTest, ExceptSharesDtstart) {
  EXPECT_THAT(fires("DTSTART:20270102T090000Z RRULE:FREQ=DAILY EXCEPT FREQ=WEEKLY", 1),
              ElementsAre("2027-01-03 09:00:00"));
}

TEST_F(ScheduleTest, ContinuousRuleThatStartsInARepeatedHourNeverPauses) {
  EXPECT_THAT(fires("FREQ=MINUTELY;INTERVAL=20", 3, "2027-10-31 00:50", "Berlin"),
              ElementsAre("2027-10-31 00:50:00", "2027-10-31 01:10:00", "2027-10-31 01:30:00"));
}

TEST_F(ScheduleTest, ReadsSpansAndTimes) {
  EXPECT_THAT(fires("@every 1.5h", 2), ElementsAre("2027-01-01 00:00:00", "2027-01-01 01:30:00"));
  EXPECT_THAT(fires("1 min 250 ms", 2),
              ElementsAre("2027-01-01 00:00:00", "2027-01-01 00:01:00.250000"));
  EXPECT_THAT(fires("@at 2027-03-01 09:00:00.25+0530", 2),
              ElementsAre("2027-03-01 03:30:00.250000"));
  EXPECT_THAT(fires("TZ=Berlin @at 2027-03-28 02:30", 2), ElementsAre("2027-03-28 01:00:00"));
}

TEST_F(ScheduleTest, NoBreakSpacesAreSpaces) {
  EXPECT_THAT(fires("0\xC2\xA0"
                    "9\xA0* * *\xE2\x80\xAF",
                    1),
              ElementsAre("2027-01-01 09:00:00"));
  EXPECT_TRUE(schedule::is_blank(" \t\xC2\xA0\r\n"));
  world.calendars["voil\xC3\xA0"] = {World::day("2027-01-01")};
  EXPECT_THAT(fires("@daily EXCEPT voil\xC3\xA0", 1), ElementsAre("2027-01-02 00:00:00"));
}

TEST_F(ScheduleTest, TellsTheSchedulerWhatItHolds) {
  const Schedule mixed = parse(
      "@reboot | @delay 10m | 0 9 * * * | */20 10 * * * | @at 2026-06-01 00:00 EXCEPT HOLIDAYS | "
      "holidays");
  EXPECT_TRUE(mixed.fires_at_startup());
  EXPECT_EQ(mixed.delay(), 10min);
  EXPECT_THAT(mixed.calendars(), ElementsAre("holidays"));
  EXPECT_EQ(text_of(mixed.next(utc("2027-01-02"))), "2027-01-02 00:10:00");
  EXPECT_EQ(text_of(mixed.next_without_delay(utc("2027"))), "2027-01-02 09:00:00");
  EXPECT_EQ(text_of(mixed.latest_single_time(utc("2027"))), "2026-06-01 00:00:00");
  EXPECT_TRUE(mixed.is_excluded(utc("2027-01-01 23:59:59")));
  EXPECT_FALSE(mixed.is_excluded(utc("2027-01-02")));
  const Schedule two = parse("0 9 * * * | */20 10 * * *");
  EXPECT_FALSE(two.follows_clock(utc("2027-01-02 09:00")));
  EXPECT_TRUE(two.follows_clock(utc("2027-01-02 10:20")));
}

TEST_F(ScheduleTest, StartCanBeReplaced) {
  Schedule schedule = parse("FREQ=DAILY;COUNT=1");
  EXPECT_FALSE(schedule.next(utc("2027-02-01")));
  schedule.set_start(std::nullopt, utc("2027-03-01 09:00") + 700ms);
  EXPECT_EQ(text_of(schedule.next(utc("2027-02-01"))), "2027-03-01 09:00:00");
}

TEST_F(ScheduleTest, NeedsAnAnchorOnlyIfTheAnswerDoes) {
  for (const char* text :
       {"@every 1h", "FREQ=DAILY;BYHOUR=9", "@daily EXCEPT FREQ=SECONDLY;COUNT=1"}) {
    EXPECT_THAT(refusal(text), HasSubstr("start_date is null")) << text;
  }
  for (const char* text : {"@aligned 1h", "FREQ=DAILY;BYHOUR=9;BYMINUTE=0;BYSECOND=0"}) {
    EXPECT_EQ(refusal(text), "accepted") << text;
  }
}

TEST_F(ScheduleTest, YearsRunFrom1970To9999) {
  for (const char* text : {"* * * * * *", "FREQ=SECONDLY", "@aligned 1s"}) {
    const Schedule schedule = parse(text, "1900");
    EXPECT_EQ(text_of(schedule.next(Instant::min())), "1970-01-01 00:00:00") << text;
    EXPECT_EQ(text_of(schedule.previous(Instant::max())), "9999-12-31 23:59:59") << text;
    EXPECT_FALSE(schedule.previous(utc("1970")) || schedule.next(utc("9999-12-31 23:59:59")))
        << text;
  }
  EXPECT_THAT(fires("FREQ=YEARLY;INTERVAL=10;COUNT=3", 9, "1955-06-07"),
              ElementsAre("1975-06-07 00:00:00"));
}

TEST_F(ScheduleTest, QuotesAreCutBetweenCharacters) {
  std::string text = "x";
  for (int i = 0; i < 100; ++i) text += "\xC3\xA9";
  EXPECT_THAT(refusal(text), HasSubstr("\"x...\" has 1 field"));
}

TEST_F(ScheduleTest, LongTextIsRefusedAsSuch) {
  const std::string longest = "@daily" + std::string(schedule::kMaxScheduleBytes - 6, ' ');
  EXPECT_EQ(refusal(longest), "accepted");
  EXPECT_THAT(refusal(longest + " "), HasSubstr("too long"));
}

// Work is counted in checks for a cancel, each of which stands for about a thousand steps.
TEST_F(ScheduleTest, DistanceCostsNothing) {
  world.cancel_after = 0;
  const auto next = [&](std::string_view text, const std::string& after) {
    return text_of(parse(text, "1970-01-01").next(utc(after)));
  };
  EXPECT_EQ(next("0 0 29 2 *", "2096-03-01"), "2104-02-29 00:00:00");
  EXPECT_EQ(next("FREQ=SECONDLY;INTERVAL=7", "9000"), "9000-01-01 00:00:06");
  EXPECT_EQ(next("FREQ=DAILY;INTERVAL=5;BYDAY=MON", "9000"), "9000-01-06 00:00:00");
  EXPECT_EQ(next("FREQ=SECONDLY;COUNT=1000000001", "2001-09-09 01:46:39"), "2001-09-09 01:46:40");
  EXPECT_EQ(next("FREQ=SECONDLY;COUNT=1000000000", "2001-09-09 01:46:39"), "never");
  EXPECT_EQ(next("* * * * * * EXCEPT * * * 1-11 *", "2027"), "2027-12-01 00:00:00");
  EXPECT_EQ(next("*/2 * * * * * EXCEPT */2 * * * 1-11 *", "2027"), "2027-12-01 00:00:00");
  EXPECT_EQ(next("@every 100ms EXCEPT holidays", "2027"), "2027-01-02 00:00:00");
  EXPECT_EQ(next("@every 7s EXCEPT @every 7s", "2027"), "never");
}

TEST_F(ScheduleTest, NeverFiringIsFoundOutWithoutTryingEveryFire) {
  for (const char* text :
       {"0 0 30 2 *", "0 0 0 1 1 ? 2020", "FREQ=SECONDLY;INTERVAL=2;BYSECOND=1",
        "FREQ=MINUTELY;INTERVAL=7;BYDAY=MO;BYHOUR=9;BYMINUTE=0", "FREQ=WEEKLY;BYDAY=MO;BYSETPOS=2",
        "FREQ=DAILY;INTERVAL=7;BYDAY=MO", "FREQ=DAILY;BYSETPOS=2", "@every 4021s EXCEPT * * * * *",
        "@every 100001ms EXCEPT */2 * * * * * | 1/2 * * * * *",
        "@every 7s EXCEPT * 0-11 * * * | * 12-23 * * *",
        "* * * * * * EXCEPT */2 * * * * * | 1/2 * * * * *"}) {
    world.cancel_after = world.cancel_checks + 1500;
    EXPECT_THAT(fires(text, 1, "2027", "Berlin"), IsEmpty()) << text;
  }
}

// Windows that look alike are skipped; these have their one survivor in a window that is not.
TEST_F(ScheduleTest, ARareSurvivorIsFound) {
  const std::string odd = "* * * * * * EXCEPT */2 * * * * * | ";
  const Schedule drifting =
      parse("@every 1001ms EXCEPT */2 * * * * * | 1/2 * * * * * 1970-4999,5001-9999");
  EXPECT_THAT(text_of(drifting.next(utc("2027"))), testing::StartsWith("5000-01-01 00:00:01"));
  EXPECT_THAT(text_of(drifting.previous(utc("9000"))), testing::StartsWith("5000-12-31 23:59:59"));
  EXPECT_THAT(fires(odd + "1/2 * * * * * 1970-8999,9001-9999", 1),
              ElementsAre("9000-01-01 00:00:01"));
  EXPECT_THAT(fires(odd + "RRULE:FREQ=SECONDLY EXDATE:30000605T040301Z", 9),
              ElementsAre("3000-06-05 04:03:01"));
  EXPECT_THAT(fires(odd + "FREQ=SECONDLY;UNTIL=30000605T040301Z", 1),
              ElementsAre("3000-06-05 04:03:03"));
  EXPECT_THAT(fires("* 2 * * * EXCEPT 0-59 2 * * *", 1, "2027", "Berlin"),
              ElementsAre("2027-10-31 01:00:00"));
  EXPECT_THAT(fires("30 2 * * * EXCEPT * 2 * * *", 1, "2027", "Berlin"),
              ElementsAre("2027-03-28 01:00:00"));
}

TEST_F(ScheduleTest, ALongSearchCanBeCancelled) {
  world.cancel_after = 3;
  EXPECT_THROW(fires("@every 200002s EXCEPT */2 * * * * *", 1), Cancelled);
}

}  // namespace
}  // namespace cron::test
