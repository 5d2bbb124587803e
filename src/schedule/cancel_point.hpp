// Lets the loops of a long search be cancelled, at almost no cost to a short one.
#pragma once

#include "schedule/environment.hpp"

namespace cron::schedule {

class CancelPoint {
 public:
  explicit CancelPoint(const Environment* environment) : environment_(environment) {}

  void pass() {
    if (++passes_ % kPassesPerCheck == 0) environment_->check_cancel();
  }

 private:
  static constexpr unsigned kPassesPerCheck = 1024;

  const Environment* environment_;
  unsigned passes_ = 0;
};

}  // namespace cron::schedule
