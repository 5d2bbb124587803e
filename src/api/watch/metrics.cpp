// cron.metrics(). monitoring/queries.yaml gives an exporter the same names and labels.

#include <charconv>

#include "api/watch/health.hpp"
#include "api/watch/job_status.hpp"
#include "catalog/jobs.hpp"
#include "pg/function.hpp"
#include "pg/roles.hpp"

extern "C" {
#include <utils/memutils.h>
}

namespace cron::api {
namespace {

using Value = std::optional<double>;

Value seconds(Span span) {
  return std::chrono::duration<double>(span).count();
}

Value seconds(std::optional<Instant> time) {
  return time ? seconds(time->time_since_epoch()) : std::nullopt;
}

struct JobMetric {
  std::string_view name;
  std::string_view help;
  Value (*value)(const JobStatus&);
};

constexpr std::array<JobMetric, 10> kJobMetrics{{
    {"pg_cron_job_enabled", "1 if the job runs on its schedule",
     [](const JobStatus& job) -> Value { return job.enabled; }},
    {"pg_cron_job_running", "1 if a run is under way",
     [](const JobStatus& job) -> Value { return job.state == "running"; }},
    {"pg_cron_job_problem", "1 if cron.job_status gives a problem",
     [](const JobStatus& job) -> Value { return job.problem.has_value(); }},
    {"pg_cron_job_overdue_seconds", "How long ago a run should have started",
     [](const JobStatus& job) { return seconds(job.overdue.value_or(Span::zero())); }},
    {"pg_cron_job_failures_in_a_row", "Failed runs since the last success",
     [](const JobStatus& job) -> Value { return job.tally.failures_in_a_row; }},
    {"pg_cron_job_runs_total", "Finished runs",
     [](const JobStatus& job) -> Value { return job.tally.runs; }},
    {"pg_cron_job_failures_total", "Runs that failed, timed out or were interrupted",
     [](const JobStatus& job) -> Value { return job.tally.failures; }},
    {"pg_cron_job_duration_seconds_total", "Time taken by finished runs",
     [](const JobStatus& job) { return seconds(job.tally.total_duration); }},
    {"pg_cron_job_last_run_timestamp_seconds", "When the last finished run started",
     [](const JobStatus& job) { return seconds(job.tally.last_started); }},
    {"pg_cron_job_next_run_timestamp_seconds", "The next fire",
     [](const JobStatus& job) { return seconds(job.next_run); }},
}};

std::string label(std::string_view name, std::string_view value) {
  std::string text = std::string(name) + "=\"";
  for (const char c : value) {
    if (c == '\\' || c == '"' || c == '\n') text += '\\';
    text += c == '\n' ? 'n' : c;
  }
  return text + '"';
}

// A metric's samples, which the format wants together.
class Family {
 public:
  Family(std::string_view name, std::string_view help) : name_(name) {
    text_.append("# HELP ").append(name).append(" ").append(help).append("\n# TYPE ").append(name);
    text_.append(name.ends_with("_total") ? " counter\n" : " gauge\n");
  }

  void add(const std::string& labels, double value) {
    std::array<char, 64> digits;
    char* end = std::to_chars(digits.begin(), digits.end(), value, std::chars_format::fixed).ptr;
    text_.append(name_).append("{").append(labels).append("} ").append(digits.data(), end) += '\n';
  }

  const std::string& text() const { return text_; }

 private:
  std::string_view name_;
  std::string text_;
};

// Throws if one text value cannot hold them.
std::size_t checked_size(const std::vector<Family>& families) {
  std::size_t size = VARHDRSZ;
  for (const Family& family : families) size += family.text().size();
  if (AllocSizeIsValid(size)) return size;
  throw pg::Error(ERRCODE_PROGRAM_LIMIT_EXCEEDED, "metrics are too large", "The limit is 1 GB.",
                  "Use cron.metrics(per_job => false), and query cron.job_status.");
}

void add_jobs(std::vector<Family>& families, const std::string& database) {
  const std::size_t first = families.size();
  for (const JobMetric& metric : kJobMetrics) families.emplace_back(metric.name, metric.help);
  StatusReader reader;
  for (std::optional<JobId> from = JobId{}; from;) {
    for (const JobStatus& job : reader.read(reader.jobs.next_page(from))) {
      const auto& user = reader.jobs.facts_of(job.head.owner).name;
      const std::string labels = database + ',' + label("job_id", catalog::number_of(job.head.id)) +
                                 ',' + label("job_name", job.head.name.value_or("")) + ',' +
                                 label("user_name", user ? user->text : "");
      for (std::size_t i = 0; i < kJobMetrics.size(); ++i) {
        if (const Value value = kJobMetrics[i].value(job)) families[first + i].add(labels, *value);
      }
    }
    checked_size(families);
  }
}

Datum join(const std::vector<Family>& families) {
  const std::size_t size = checked_size(families);
  auto* whole = static_cast<text*>(pg::call(palloc, size));
  SET_VARSIZE(whole, size);
  char* end = VARDATA(whole);
  for (const Family& family : families) {
    end = std::copy(family.text().begin(), family.text().end(), end);
  }
  return PointerGetDatum(whole);
}

}  // namespace

CRON_FUNCTION(cron_metrics) {
  const std::string database = label("datname", pg::find_database(MyDatabaseId).value().name);
  std::vector<Family> families{{"pg_cron_health_ok", "1 if that check of cron.health() passes"}};
  bool has_tables = true;
  for (const Check& check : check_health()) {
    families.front().add(label("check", check.name) + ',' + database, check.ok ? 1 : 0);
    has_tables &= check.ok || check.name != kVersionCheck;
  }
  if (has_tables && PG_GETARG_BOOL(0)) add_jobs(families, database);
  return join(families);
}

}  // namespace cron::api
