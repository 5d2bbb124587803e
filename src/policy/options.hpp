// What a user says about a job. To add an option: give it a member and an entry in kOptions here,
// a column in cron.store_job, and a parameter in create_job and update_job, all in the same order.
#pragma once

#include <tuple>

#include "policy/types.hpp"

namespace cron::policy {

struct Options {
  std::string job_action;
  std::optional<Instant> start_date;
  std::string repeat_interval;
  std::optional<Instant> end_date;
  bool enabled = false;
  bool auto_drop = true;
  std::string comments;
  std::optional<std::string> time_zone;  // none: follow cron.timezone
  OnMissed on_missed = OnMissed::run_once;
  Span missed_tolerance = std::chrono::minutes(1);
  std::optional<Instant> last_run;
  OnOverlap on_overlap = OnOverlap::queue;
  std::optional<Span> timeout;
  std::int32_t max_retries = 0;
  Span retry_delay = std::chrono::seconds(10);
  bool rerun_interrupted = true;
  std::optional<std::int32_t> max_failures;
  std::optional<std::int32_t> max_runs;
  Span jitter{};
  std::int32_t priority = 0;
  std::optional<std::string> concurrency_group;
  bool autocommit = false;
  bool fresh_session = false;
  std::optional<Json> arguments;
  std::optional<std::string> notify_channel;
  std::optional<Identifier> server;
};

enum class Trait {
  plain,
  timing,  // changing it starts the job's fires afresh
  bulky,   // may be large, and the scheduler has no use for it
};

template <class T>
struct Option {
  std::string_view name;
  T Options::*member;
  Trait trait = Trait::plain;
};

template <class T>
constexpr Option<T> option(std::string_view name, T Options::*member, Trait trait = Trait::plain) {
  return {name, member, trait};
}

inline constexpr std::tuple kOptions{
    option("job_action", &Options::job_action, Trait::bulky),
    option("start_date", &Options::start_date, Trait::timing),
    option("repeat_interval", &Options::repeat_interval, Trait::timing),
    option("end_date", &Options::end_date),
    option("enabled", &Options::enabled, Trait::timing),
    option("auto_drop", &Options::auto_drop),
    option("comments", &Options::comments, Trait::bulky),
    option("time_zone", &Options::time_zone, Trait::timing),
    option("on_missed", &Options::on_missed),
    option("missed_tolerance", &Options::missed_tolerance),
    option("last_run", &Options::last_run, Trait::timing),
    option("on_overlap", &Options::on_overlap),
    option("timeout", &Options::timeout),
    option("max_retries", &Options::max_retries),
    option("retry_delay", &Options::retry_delay),
    option("rerun_interrupted", &Options::rerun_interrupted),
    option("max_failures", &Options::max_failures),
    option("max_runs", &Options::max_runs),
    option("jitter", &Options::jitter),
    option("priority", &Options::priority),
    option("concurrency_group", &Options::concurrency_group),
    option("autocommit", &Options::autocommit),
    option("fresh_session", &Options::fresh_session),
    option("arguments", &Options::arguments, Trait::bulky),
    option("notify_channel", &Options::notify_channel),
    option("server", &Options::server),
};

// Calls visit(option, position) for each, in order.
template <class Visit>
constexpr void for_each_option(Visit&& visit) {
  std::size_t position = 0;
  std::apply([&](const auto&... each) { (visit(each, position++), ...); }, kOptions);
}

}  // namespace cron::policy
