// The extension's tables under one snapshot. A Store lives within one transaction, and opens only
// the tables that are used.
#pragma once

#include "catalog/installation.hpp"
#include "catalog/rows.hpp"
#include "catalog/table.hpp"

namespace cron::catalog {

class Store {
 public:
  Store(const Installation& found, pg::Access access, pg::Sight sight = pg::Sight::latest)
      : installation(found), access_(access), snapshot_(sight) {}

  const Installation installation;

 private:
  template <class Row>
  Table<Row> table(Member member) {
    return {installation[member], access_, snapshot_};
  }

  pg::Access access_;
  pg::ScopedSnapshot snapshot_;

 public:
  Table<Job> jobs = table<Job>(Member::job);
  Table<State> states = table<State>(Member::state);
  Table<Queued> queue = table<Queued>(Member::queue);
  Table<Mark> marks = table<Mark>(Member::mark);
  Table<Attempt> history = table<Attempt>(Member::history);
  Table<Request> requests = table<Request>(Member::request);
  Table<Dependency> dependencies = table<Dependency>(Member::dependency);
  Table<Arrival> arrivals = table<Arrival>(Member::arrival);
  Table<Calendar> calendars = table<Calendar>(Member::calendar);
  Table<CalendarUse> calendar_uses = table<CalendarUse>(Member::calendar_use);
  Table<Pause> pause = table<Pause>(Member::pause);
  Table<Upkeep> upkeep = table<Upkeep>(Member::upkeep);

  bool is_paused() { return pause.first({Pause::kById}).has_value(); }
};

}  // namespace cron::catalog
