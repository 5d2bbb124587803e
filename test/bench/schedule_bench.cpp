// Times the schedule core, beside libical for rules. Each iteration asks about another time within
// ten years, so that no answer can be reused from the one before.
#include <benchmark/benchmark.h>
#include <libical/ical.h>

#include <memory>
#include <random>

#include "unit/schedule_world.hpp"

namespace cron::test {
namespace {

using schedule::Schedule;

struct Case {
  const char* text;
  const char* zone = "UTC";
  const char* start = "2017-01-02 09:00";
};

const World kWorld;

// Scattered over ten years, and coming round again only after thousands.
class Times {
 public:
  Times() {
    std::mt19937 random;
    for (Instant& time : times_)
      time = utc("2027-01-01") + std::chrono::seconds(random() % (3650 * 86'400));
  }

  Instant next() { return times_[++position_ % times_.size()]; }

 private:
  std::array<Instant, 4096> times_;
  std::size_t position_ = 0;
};

Schedule parse(const Case& one) {
  return Schedule::parse(one.text, kWorld.context(one.zone, utc(one.start)));
}

void seek(benchmark::State& state, const Case& one) {
  const Schedule schedule = parse(one);
  Times times;
  for ([[maybe_unused]] auto iteration : state)
    benchmark::DoNotOptimize(schedule.next(times.next()));
}

constexpr int kStepsInARow = 1000;

void step(benchmark::State& state, const Case& one) {
  const Schedule schedule = parse(one);
  const Instant start = utc(one.start);
  while (state.KeepRunningBatch(kStepsInARow)) {
    Instant time = start;
    for (int i = 0; i < kStepsInARow; ++i) time = schedule.next(time).value();
    benchmark::DoNotOptimize(time);
  }
}

// What a job's run costs the scheduler, and the first answer costs a query.
void parse_and_seek(benchmark::State& state, const Case& one) {
  const schedule::Context context = kWorld.context(one.zone, utc(one.start));
  Times times;
  for ([[maybe_unused]] auto iteration : state) {
    benchmark::DoNotOptimize(Schedule::parse(one.text, context).next(times.next()));
  }
}

icaltimetype ical_time(Instant time) {
  const auto seconds = std::chrono::floor<std::chrono::seconds>(time).time_since_epoch().count();
  return icaltime_from_timet_with_zone(seconds, 0, icaltimezone_get_utc_timezone());
}

auto ical_iterator(const Case& one) {
  return std::unique_ptr<icalrecur_iterator, void (*)(icalrecur_iterator*)>(
      icalrecur_iterator_new(icalrecurrencetype_from_string(one.text), ical_time(utc(one.start))),
      icalrecur_iterator_free);
}

// The iterator is made once, and the times are converted beforehand.
void libical_seek(benchmark::State& state, const Case& one) {
  const auto iterator = ical_iterator(one);
  Times times;
  std::vector<icaltimetype> starts(4096);
  for (icaltimetype& start : starts) start = ical_time(times.next());
  std::size_t position = 0;
  for ([[maybe_unused]] auto iteration : state) {
    icalrecur_iterator_set_start(iterator.get(), starts[++position % starts.size()]);
    benchmark::DoNotOptimize(icalrecur_iterator_next(iterator.get()));
  }
}

void libical_step(benchmark::State& state, const Case& one) {
  const auto iterator = ical_iterator(one);
  const icaltimetype start = ical_time(utc(one.start));
  while (state.KeepRunningBatch(kStepsInARow)) {
    icalrecur_iterator_set_start(iterator.get(), start);
    for (int i = 0; i < kStepsInARow; ++i)
      benchmark::DoNotOptimize(icalrecur_iterator_next(iterator.get()));
  }
}

void add(const std::string& group, void (*run)(benchmark::State&, const Case&), const Case& one) {
  const std::string name = group + " [" + one.text + "] " + one.zone;
  benchmark::RegisterBenchmark(name.c_str(), run, one);
}

void add_cron() {
  for (const char* text :
       {"*/5 * * * *", "30 9 * * MON-FRI", "0 0 1 * *", "0 12 LW * *", "0 0 29 2 *"}) {
    for (const char* zone : {"UTC", "Berlin"}) add("cron/seek", seek, {text, zone});
  }
  add("cron/step", step, {"30 9 * * MON-FRI", "Berlin"});
}

void add_rules() {
  for (const char* text :
       {"FREQ=DAILY;BYHOUR=9,17", "FREQ=WEEKLY;INTERVAL=2;BYDAY=MO,FR", "FREQ=MONTHLY;BYDAY=-1FR",
        "FREQ=MONTHLY;BYDAY=MO,TU,WE,TH,FR;BYSETPOS=-1", "FREQ=HOURLY;INTERVAL=5"}) {
    add("rule/seek", seek, {text});
    add("rule/seek/libical", libical_seek, {text});
    add("rule/step", step, {text});
    add("rule/step/libical", libical_step, {text});
    add("rule/seek/from-1970", seek, {text, "Berlin", "1970-01-05 09:00"});
  }
}

void add_first_answers() {
  for (const char* text :
       {"*/5 * * * *", "30 9 * * MON-FRI", "@every 10s", "FREQ=WEEKLY;INTERVAL=2;BYDAY=FR",
        "FREQ=DAILY;COUNT=100000", "FREQ=MINUTELY;INTERVAL=5;COUNT=9000000",
        "FREQ=DAILY;INTERVAL=5;BYDAY=MON,TUE,WED,THU,FRI", "0 9 * * * EXCEPT * * * 1-11 *",
        "* * * * * * EXCEPT * * * 1-11 *", "0 0 30 2 *", "FREQ=SECONDLY;INTERVAL=2;BYSECOND=1",
        "@every 7s EXCEPT * * * * MON-FRI | * * * * SAT,SUN",
        "* * * * * * EXCEPT */2 * * * * * | 1/2 * * * * *"}) {
    add("parse-and-seek", parse_and_seek, {text, "Berlin"});
  }
}

}  // namespace
}  // namespace cron::test

int main(int argc, char** argv) {
  cron::test::add_cron();
  cron::test::add_rules();
  cron::test::add_first_answers();
  benchmark::Initialize(&argc, argv);
  benchmark::RunSpecifiedBenchmarks();
}
