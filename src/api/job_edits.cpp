#include "api/job_edits.hpp"

#include "api/changes.hpp"
#include "api/validation.hpp"
#include "catalog/job_schedule.hpp"
#include "catalog/jobs.hpp"

namespace cron::api {
namespace {

using catalog::Store;

std::optional<Stored<Job>> find(const Caller& caller, Store& store, const JobKey& key,
                                catalog::Detail detail) {
  if (const auto* named = std::get_if<JobName>(&key)) {
    return catalog::find_job(store, named->owner, named->name, detail);
  }
  auto job = store.jobs.find(std::get<JobId>(key), detail);
  if (job && !caller.may_manage(job->owner)) job.reset();
  return job;
}

std::string label_of(Store& store, JobId id) {
  const auto job = store.jobs.find(id, catalog::Detail::identity);
  return catalog::job_label(id, job ? job->name : std::nullopt);
}

bool has_new_timing(const Job& job, const Job& old) {
  bool differs = job.defined_at != old.defined_at || job.start_given != old.start_given;
  policy::for_each_option([&](const auto& option, std::size_t) {
    if (option.trait == policy::Trait::timing) {
      differs |= job.options.*option.member != old.options.*option.member;
    }
  });
  return differs;
}

void record_calendars(Store& store, const Job& job, const std::vector<std::string>& names) {
  for (const std::string& name : names) {
    catalog::lock_calendar(name, catalog::Sharing::shared);
    store.calendar_uses.insert({job.id, name});
  }
  // One may have been dropped while this waited for its lock.
  if (!names.empty()) catalog::JobSchedule(job, {});
}

void save_change(const Caller& caller, Store& store, Stored<Job>& job, const Edit& edit) {
  const Job old = static_cast<const Job&>(job);
  edit(job);
  if (old.options.enabled && !job.options.enabled) disable(caller, job);
  if (has_new_timing(job, old)) {
    const Instant now = pg::clock_now();
    job.planned_at = now == old.planned_at ? now + Span(1) : now;
  }
  if (job.options.enabled) job.problem.reset();
  job.replicated = false;
  if (const auto calendars = validate(store, job, &old)) {
    store.calendar_uses.remove_all({catalog::CalendarUse::kById, {pg::equals(job.id)}},
                                   pg::Wait::block);
    record_calendars(store, job, *calendars);
  }
  store.jobs.update(job);
  changes::job_changed(old);
}

}  // namespace

bool with_locked_job(const Caller& caller, const JobKey& key,
                     const std::function<void(Store&, Stored<Job>&)>& work,
                     catalog::Detail detail) {
  for (;;) {
    Store store(caller.installation, pg::Access::write);
    auto job = find(caller, store, key, detail);
    if (!job) return false;
    if (!store.jobs.lock(*job, pg::Wait::block)) continue;
    // With a new snapshot, in case the lock had to be waited for.
    Store fresh(caller.installation, pg::Access::write);
    work(fresh, *job);
    return true;
  }
}

JobId put_job(const Caller& caller, Job job, const Edit& redefine) {
  job.defined_at = job.planned_at = pg::clock_now();
  for (std::optional<std::vector<std::string>> calendars;;) {
    Store store(caller.installation, pg::Access::write);
    if (job.name && catalog::find_job(store, job.owner, *job.name)) {
      const auto note_id = [&](Job& existing) {
        redefine(existing);
        job.id = existing.id;
      };
      if (change_job(caller, JobName{job.owner, *job.name}, note_id)) return job.id;
      continue;
    }
    if (!calendars) calendars = validate(store, job, nullptr);
    job.id = caller.installation.new_job_id();
    if (!store.jobs.insert_unless_taken(job)) continue;
    record_calendars(store, job, *calendars);
    changes::job_changed(job.id);
    return job.id;
  }
}

bool change_job(const Caller& caller, const JobKey& key, const Edit& edit) {
  return with_locked_job(
      caller, key, [&](Store& store, Stored<Job>& job) { save_change(caller, store, job, edit); });
}

bool drop_job(const Caller& caller, const JobKey& key, std::optional<catalog::RequestKind> stop) {
  const auto drop = [&](Store& store, Stored<Job>& job) {
    const std::vector<JobId> dependents = catalog::dependents_in(store)(job.id);
    catalog::remove_job(store, job, pg::Wait::block);
    for (const JobId dependent : dependents) {
      pg::report(NOTICE,
                 label_of(store, dependent) + " no longer depends on " + catalog::job_label(job));
    }
    warn_if_flow_is_split(store, dependents);
    if (stop) changes::stop_at_commit(store, *stop, job.id);
    changes::job_changed(job);
  };
  return with_locked_job(caller, key, drop, catalog::Detail::identity);
}

void warn_if_flow_is_split(Store& store, const std::vector<JobId>& lost_a_parent) {
  const policy::Neighbours parents = catalog::parents_in(store);
  for (const JobId job : lost_a_parent) {
    if (!parents(job).empty()) continue;
    if (const auto cut_off = policy::with_two_roots(job, parents, catalog::dependents_in(store))) {
      return pg::report(WARNING,
                        label_of(store, *cut_off) +
                            " will be skipped, as no single root job leads to all of its parents",
                        "Make the parents depend on a common job, or use cron.drop_dependency.");
    }
  }
}

void disable(const Caller& caller, Job& job) {
  job.options.enabled = false;
  job.last_disabled = caller.installation.new_run_id();
}

void set_start_date(Job& job, std::optional<Instant> given) {
  job.start_given = given.has_value();
  const Instant anchor = job.options.last_run.value_or(pg::transaction_start());
  const bool is_finite = anchor != Instant::min();
  job.options.start_date = given.value_or(
      is_finite ? Instant(std::chrono::floor<std::chrono::seconds>(anchor)) : anchor);
}

}  // namespace cron::api
