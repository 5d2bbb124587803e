#include "policy/slots.hpp"

#include <algorithm>
#include <map>
#include <tuple>

namespace cron::policy {
namespace {

using State = SlotHolder::State;

class Sharing {
 public:
  Sharing(SlotLimits limits, const std::vector<SlotHolder>& holders, SteadyTime now)
      : limits_(limits),
        holders_(holders),
        now_(now),
        free_(limits.slots - static_cast<int>(holders.size())) {
    for (const SlotHolder& holder : holders_) {
      if (holder.state == State::leaving) {
        ++leaving_;
      } else {
        count(holder.post, 1);
      }
    }
  }

  SlotPlan plan(std::vector<SlotRequest> requests) {
    shed_excess();
    while (SlotRequest* request = first_of(requests)) {
      if (grant(*request, request - requests.data())) {
        count(request->post, 1);
        --request->workers;
        request->since = request->database_served = now_;
      } else {
        if (!request->ahead_of_time) ask_to_yield(*request);
        request->workers = 0;
      }
    }
    std::sort(plan_.may_yield.begin(), plan_.may_yield.end());
    plan_.may_yield.erase(std::unique(plan_.may_yield.begin(), plan_.may_yield.end()),
                          plan_.may_yield.end());
    return plan_;
  }

 private:
  int& total(WorkerKind kind) { return totals_[static_cast<std::size_t>(kind)]; }
  int& yields(WorkerKind kind) { return plan_.yields[static_cast<std::size_t>(kind)]; }

  void count(Post post, int change) {
    total(post.kind) += change;
    held_[post] += change;
    if (post.kind == WorkerKind::executor) executors_in_[post.database] += change;
  }

  bool is_starving(const SlotRequest& request) {
    return held_[request.post] == 0 && now_ - request.since >= kStarvation;
  }

  // Lower goes first: one scheduler, then executors, then more schedulers. A single slot goes to
  // whoever has waited longest.
  auto rank(const SlotRequest& request) {
    const bool is_executor = request.post.kind == WorkerKind::executor;
    const int tier = is_executor ? 1 : (total(WorkerKind::scheduler) == 0 ? 0 : 2);
    const bool shares = limits_.slots > 1 && is_executor && !is_starving(request);
    return std::tuple(request.ahead_of_time, limits_.slots > 1 ? tier : 0, shares,
                      shares ? executors_in_[request.post.database] : 0, held_[request.post],
                      shares ? request.database_served : SteadyTime{}, request.since);
  }

  SlotRequest* first_of(std::vector<SlotRequest>& requests) {
    SlotRequest* first = nullptr;
    for (SlotRequest& request : requests) {
      if (request.workers > 0 && (first == nullptr || rank(request) < rank(*first))) {
        first = &request;
      }
    }
    return first;
  }

  // Dismisses the holder that has been idle longest, if there is one.
  bool dismiss_idle(bool executors_only) {
    std::optional<std::size_t> chosen;
    for (std::size_t i = 0; i < holders_.size(); ++i) {
      const SlotHolder& holder = holders_[i];
      if (holder.state != State::idle) continue;
      if (executors_only && holder.post.kind != WorkerKind::executor) continue;
      if (!chosen || holder.idle_since < holders_[*chosen].idle_since) chosen = i;
    }
    if (!chosen) return false;
    holders_[*chosen].state = State::leaving;
    count(holders_[*chosen].post, -1);
    ++leaving_;
    plan_.dismiss.push_back(*chosen);
    return true;
  }

  // True if the request gets a slot now, or one that a leaving worker is about to free.
  bool grant(const SlotRequest& request, std::size_t index) {
    const bool at_limit = request.post.kind == WorkerKind::executor &&
                          total(WorkerKind::executor) >= limits_.executors();
    if (request.ahead_of_time && (at_limit || free_ <= 0)) return false;
    if (at_limit && (total(WorkerKind::executor) > limits_.executors() || !dismiss_idle(true))) {
      return false;
    }
    if (free_ > 0) {
      --free_;
      plan_.start.push_back(index);
      return true;
    }
    if (free_ + leaving_ <= 0) dismiss_idle(false);
    if (free_ + leaving_ <= 0) return false;
    --leaving_;
    return true;
  }

  // Whether fairness would move this executor's slot to the request.
  bool owes(Post holder, const SlotRequest& request) {
    if (holder == request.post) return false;
    const int mine = held_[request.post];
    const int lead = mine == 0 ? 0 : 2;
    if (holder.database == request.post.database) return held_[holder] >= mine + lead;
    const int theirs = executors_in_[holder.database];
    const int ours = executors_in_[request.post.database];
    return is_starving(request) || theirs >= ours + (ours == 0 ? 1 : 2);
  }

  template <class Test>
  void offer(WorkerKind kind, int wanted, Test test) {
    int candidates = 0;
    for (std::size_t i = 0; i < holders_.size(); ++i) {
      const SlotHolder& holder = holders_[i];
      if (holder.state != State::busy || holder.post.kind != kind || !test(holder.post)) continue;
      plan_.may_yield.push_back(i);
      ++candidates;
    }
    if (candidates > 0) yields(kind) += wanted;
  }

  void ask_to_yield(const SlotRequest& request) {
    plan_.is_short = true;
    const bool is_executor = request.post.kind == WorkerKind::executor;
    if (is_executor && total(WorkerKind::executor) >= limits_.executors()) {
      offer(WorkerKind::executor, 1, [&](Post holder) { return owes(holder, request); });
    } else {
      const bool single = total(WorkerKind::scheduler) == 0;
      offer(single ? WorkerKind::executor : WorkerKind::scheduler, 1, [](Post) { return true; });
    }
  }

  // The limits may have been lowered, or other workers may have come.
  void shed_excess() {
    while (total(WorkerKind::executor) > limits_.executors() && dismiss_idle(true)) {
    }
    while (free_ + leaving_ < 0 && dismiss_idle(false)) {
    }
    const int excess = total(WorkerKind::executor) - limits_.executors();
    if (excess > 0) offer(WorkerKind::executor, excess, [](Post) { return true; });
  }

  SlotLimits limits_;
  std::vector<SlotHolder> holders_;
  SteadyTime now_;
  int free_;
  int leaving_ = 0;
  std::array<int, 2> totals_{};
  std::map<Post, int> held_;
  std::map<DatabaseId, int> executors_in_;
  SlotPlan plan_;
};

}  // namespace

int SlotLimits::executors() const {
  return std::min(running, std::max(slots - 1, 1));
}

SlotPlan share_slots(SlotLimits limits, const std::vector<SlotHolder>& holders,
                     const std::vector<SlotRequest>& requests, SteadyTime now) {
  return Sharing(limits, holders, now).plan(requests);
}

}  // namespace cron::policy
