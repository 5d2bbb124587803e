// cron.timeline(): a line of characters for each job that has a run in a stretch of time.

#include "api/watch/job_reader.hpp"
#include "catalog/history.hpp"
#include "pg/function.hpp"
#include "worker/control.hpp"

extern "C" {
#include <utils/builtins.h>
}

namespace cron::api {
namespace {

using catalog::Attempt;

constexpr std::int32_t kMinWidth = 10;
constexpr std::int32_t kMaxWidth = 1000;

// Where runs share a cell, the one that comes later here shows.
constexpr std::string_view kByWeight = ".+>smcitx";
constexpr char kNothing = '.';
constexpr char kRunning = '>';

struct Line {
  JobHead head;
  std::string cells;
};

struct Scale {
  Instant since;
  Instant until;
  std::int32_t width;

  std::size_t cell_of(Instant time) const {
    const int128 offset = (std::clamp(time, since, until - Span(1)) - since).count();
    return static_cast<std::size_t>(offset * width / (until - since).count());
  }

  Instant start_of(std::size_t cell) const {
    const int128 length = (until - since).count();
    return since + Span(static_cast<std::int64_t>(length * cell / width));
  }

  bool shows(Instant from, Instant to) const { return to >= since && from < until; }

  void draw(Line& line, Instant from, Instant to, char symbol) const {
    line.cells.resize(width, kNothing);
    const std::size_t weight = kByWeight.find(symbol);
    for (std::size_t i = cell_of(std::min(from, to)), last = cell_of(to); i <= last; ++i) {
      if (kByWeight.find(line.cells[i]) < weight) line.cells[i] = symbol;
    }
  }
};

std::string format_time(Instant time, const char* format) {
  const Datum when = pg::put(time).value;
  const Datum how = pg::put(std::string(format)).value;
  return pg::Codec<std::string>::get(
      pg::call([&] { return DirectFunctionCall2(timestamptz_to_char, when, how); }));
}

// Each bar is in the cell that begins at the time after it.
std::string axis(const Scale& scale) {
  const Span length = scale.until - scale.since;
  const char* format = length <= std::chrono::minutes(30) ? "|HH24:MI:SS"
                       : length <= std::chrono::hours(24) ? "|HH24:MI"
                       : length <= std::chrono::days(60)  ? "|MM-DD HH24:MI"
                                                          : "|YYYY-MM-DD";
  constexpr std::size_t kSpacing = 15;
  std::string text(scale.width, ' ');
  for (std::size_t cell = 0; cell < text.size(); cell += kSpacing) {
    const std::string mark = format_time(scale.start_of(cell), format);
    if (cell + mark.size() <= text.size()) text.replace(cell, mark.size(), mark);
  }
  return text;
}

// Runs end in any order, and history has no index on time, which every run would pay for.
void draw_history(JobReader& reader, catalog::Store& store, const Scale& scale,
                  std::unordered_map<JobId, Line>& lines) {
  const Attempt shape{};
  pg::Table& history = store.history.untyped();
  history.scan({Attempt::kById}, [&](pg::Tuple row) {
    const Instant to = column_of(row, shape, shape.outcome.finished_at);
    if (to < scale.since) return true;
    const auto started = column_of(row, shape, shape.outcome.started_at);
    const pg::Scratch scratch(history.scratch());
    const policy::Status status = column_of(row, shape, shape.outcome.status);
    // Missed fires are drawn from the first of them.
    const Instant from = status == policy::Status::missed
                             ? column_of(row, shape, shape.run.scheduled_at)
                             : started.value_or(to);
    const Owner owner = column_of(row, shape, shape.owner);
    if (!scale.shows(from, to) || !reader.facts_of(owner).may_watch) return true;
    const JobId job = column_of(row, shape, shape.run.job);
    Line& line = lines[job];
    if (line.cells.empty()) line.head = {job, owner, column_of(row, shape, shape.job_name)};
    scale.draw(line, from, to, policy::symbol_of(status));
    return true;
  });
}

std::unordered_map<JobId, Line> draw_runs(JobReader& reader, const Scale& scale) {
  const auto live = worker::live_runs(reader.caller.installation.extension());
  const Instant now = pg::clock_now();
  catalog::Store store(reader.caller.installation, pg::Access::read);
  std::unordered_map<JobId, Line> lines;
  draw_history(reader, store, scale, lines);
  for (const worker::LiveRun& each : live) {
    if (!scale.shows(each.started_at, now) || !reader.facts_of(each.owner).may_watch) continue;
    const auto queued = store.queue.find(each.run.id);
    if (!queued || catalog::find_attempt(store, each.run, catalog::Detail::brief)) continue;
    Line& line = lines[each.run.job];
    line.head = {each.run.job, each.owner, queued->job_name};
    scale.draw(line, each.started_at, now, kRunning);
  }
  return lines;
}

Scale scale_argument(FunctionCallInfo fcinfo) {
  const Scale scale{pg::required_argument<Instant>(fcinfo, 0, "since"),
                    pg::argument<Instant>(fcinfo, 1).value_or(pg::clock_now()),
                    pg::required_argument<std::int32_t>(fcinfo, 2, "width")};
  constexpr Instant kLatest = std::chrono::sys_days(std::chrono::year(10000) / 1 / 1);
  if (scale.since == Instant::min() || scale.until > kLatest) {
    throw pg::Error(ERRCODE_INVALID_PARAMETER_VALUE,
                    "since and until must be finite, and before the year 10000");
  }
  if (scale.until <= scale.since) {
    throw pg::Error(ERRCODE_INVALID_PARAMETER_VALUE, "since must be before until", {},
                    "For the fires to come, use cron.forecast.");
  }
  if (scale.width < kMinWidth || scale.width > kMaxWidth) {
    throw pg::Error(
        ERRCODE_INVALID_PARAMETER_VALUE,
        "width must be between " + std::to_string(kMinWidth) + " and " + std::to_string(kMaxWidth));
  }
  return scale;
}

}  // namespace

CRON_FUNCTION(cron_timeline) {
  JobReader reader;
  const Scale scale = scale_argument(fcinfo);
  const auto lines = draw_runs(reader, scale);
  std::vector<const Line*> in_order;
  in_order.reserve(lines.size());
  for (const auto& [job, line] : lines) in_order.push_back(&line);
  std::sort(in_order.begin(), in_order.end(), [](const Line* a, const Line* b) {
    return std::tie(a->head.name, a->head.id) < std::tie(b->head.name, b->head.id);
  });
  pg::Rows rows(fcinfo);
  rows.add(std::optional<std::string>(), std::optional<policy::Identifier>(), axis(scale));
  for (const Line* line : in_order) {
    pg::check_for_interrupts();
    rows.add(line->head.name, reader.facts_of(line->head.owner).name, line->cells);
  }
  return 0;
}

}  // namespace cron::api
