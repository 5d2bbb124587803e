// What is sent by NOTIFY to a job's notify_channel.
#pragma once

#include "catalog/rows.hpp"

namespace cron::worker {

class Events {
 public:
  // Each does nothing if the job has no channel.
  void started(const catalog::Job& job, const policy::Run& run, Instant at);
  void ended(const catalog::Job& job, const catalog::Attempt& attempt, bool will_retry);
  void disabled(const catalog::Job& job, const std::string& reason);

  // In a transaction of their own, since NOTIFY holds a cluster-wide lock through its commit, and
  // fails while a listener has let the queue fill up. A failure is only logged.
  void send() const;

 private:
  std::vector<std::pair<std::string, std::string>> pending_;  // channel, payload
};

}  // namespace cron::worker
