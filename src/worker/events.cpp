#include "worker/events.hpp"

#include "catalog/jobs.hpp"
#include "pg/roles.hpp"
#include "pg/text.hpp"
#include "worker/first_row.hpp"

extern "C" {
#include <commands/async.h>
}

namespace cron::worker {
namespace {

// NOTIFY's limit.
constexpr std::size_t kMaxPayloadBytes = BLCKSZ - NAMEDATALEN - 128 - 1;

// Two texts of this length fit even if JSON makes each byte six.
constexpr std::size_t kShortText = 512;

std::optional<std::string> shortened(const std::optional<std::string>& text) {
  return text ? std::optional(pg::clipped(*text, kShortText)) : std::nullopt;
}

pg::JsonObject about(std::string_view event, const catalog::Job& job) {
  const auto role = pg::find_role(catalog::role_of(job.owner));
  pg::JsonObject object;
  object.add("event", event)
      .add("job_id", static_cast<std::int64_t>(job.id))
      .add("job_name", shortened(job.name))
      .add("user_name", role ? std::optional(role->name) : std::nullopt);
  return object;
}

pg::JsonObject about(std::string_view event, const catalog::Job& job, const policy::Run& run) {
  pg::JsonObject object = about(event, job);
  object.add("run_id", static_cast<std::int64_t>(run.id))
      .add("flow_id", static_cast<std::int64_t>(run.flow))
      .add("attempt", std::int64_t{run.attempt})
      .add("triggered_by", policy::name_of(run.cause))
      .add("scheduled_at", run.scheduled_at);
  return object;
}

std::string ending_text(const catalog::Job& job, const catalog::Attempt& attempt, bool will_retry) {
  const catalog::Outcome& outcome = attempt.outcome;
  const bool passed =
      outcome.status == policy::Status::missed || outcome.status == policy::Status::skipped;
  return about(passed ? policy::name_of(outcome.status) : "finished", job, attempt.run)
      .add("status", policy::name_of(outcome.status))
      .add("started_at", outcome.started_at)
      .add("finished_at", outcome.finished_at)
      .add("fires", attempt.fires)
      .add_json("will_retry", will_retry ? "true" : "false")
      .add("sqlstate", outcome.sqlstate)
      .add("message", outcome.message)
      .add("result", outcome.result)
      .text();
}

}  // namespace

void Events::started(const catalog::Job& job, const policy::Run& run, Instant at) {
  if (!job.options.notify_channel) return;
  pending_.emplace_back(*job.options.notify_channel,
                        about("started", job, run).add("started_at", at).text());
}

void Events::ended(const catalog::Job& job, const catalog::Attempt& attempt, bool will_retry) {
  if (!job.options.notify_channel) return;
  std::string payload = ending_text(job, attempt, will_retry);
  if (payload.size() > kMaxPayloadBytes) {
    catalog::Attempt brief = attempt;
    brief.outcome.message = shortened(brief.outcome.message);
    if (brief.outcome.result) brief.outcome.result = truncated_result();
    payload = ending_text(job, brief, will_retry);
  }
  pending_.emplace_back(*job.options.notify_channel, std::move(payload));
}

void Events::disabled(const catalog::Job& job, const std::string& reason) {
  if (!job.options.notify_channel) return;
  pending_.emplace_back(*job.options.notify_channel,
                        about("disabled", job).add("message", shortened(reason)).text());
}

void Events::send() const {
  if (pending_.empty()) return;
  try {
    pg::in_relaxed_transaction([&] {
      for (const auto& [channel, payload] : pending_) {
        pg::call(Async_Notify, channel.c_str(), payload.c_str());
      }
    });
  } catch (const pg::Error& error) {
    pg::report(WARNING, "pg_cron_cpp could not send events: " + error.message());
  }
}

}  // namespace cron::worker
