// Random schedules, each with a second reading that shares no code with the real one: a test of
// whether it names a wall-clock time, which a scan applies to every second.
#pragma once

#include <functional>
#include <random>
#include <string>
#include <vector>

#include "unit/schedule_world.hpp"

namespace cron::test {

using Seconds = std::int64_t;

struct ModelPart {
  std::string text;
  std::function<bool(Seconds)> names;  // a wall-clock time, or an instant if `is_real_time`
  bool is_continuous = false;
  bool is_real_time = false;
  bool matches_minutes = false;
  bool starts_at_anchor = false;
};

class ModelMaker {
 public:
  // Parts have seconds only if `tick` is 1, so that a scan of ticks misses nothing.
  ModelMaker(std::mt19937& random, const World& world, Seconds tick)
      : random_(random), world_(world), tick_(tick) {}

  ModelPart cron();
  ModelPart rule(Seconds wall_anchor);
  ModelPart put_off_rule(Seconds wall_anchor);
  ModelPart interval(Seconds anchor);
  ModelPart calendar() const;

  int between(int low, int high) {
    return low + static_cast<int>(random_() % static_cast<unsigned>(high - low + 1));
  }
  bool one_in(int n) { return between(1, n) == 1; }

 private:
  struct Field {
    std::string text;
    std::vector<bool> has;
  };

  Field field(int low, int high, int open_one_in);
  std::vector<int> some(int low, int high, bool may_be_negative, const std::string& clause,
                        std::string& text);

  std::mt19937& random_;
  const World& world_;
  Seconds tick_;
};

// The instants from `first` to `last` at which the part fires, found by trying every tick.
std::vector<Seconds> scan(const ModelPart& part, const std::function<int(Seconds)>& offset_at,
                          Seconds first, Seconds last, Seconds tick);

}  // namespace cron::test
