#include "catalog/jobs.hpp"

#include "pg/compat.hpp"
#include "pg/roles.hpp"
#include "pg/settings.hpp"

namespace cron::catalog {

std::optional<Stored<Job>> find_job(Store& store, Owner owner, std::string_view name,
                                    Detail detail) {
  return store.jobs.first(
      {Job::kByName, {pg::equals(name), pg::equals(owner, 2)}, BackwardScanDirection}, detail);
}

std::vector<JobId> all_job_ids(Store& store) {
  const auto defined = store.jobs.column<JobId>({Job::kById}, 0);
  const auto known = store.states.column<JobId>({State::kById}, 0);
  std::vector<JobId> ids;
  std::set_union(defined.begin(), defined.end(), known.begin(), known.end(),
                 std::back_inserter(ids));
  return ids;
}

bool remove_job(Store& store, const Stored<Job>& job, pg::Wait wait) {
  auto links = store.dependencies.all({Dependency::kById, {pg::equals(job.id)}});
  store.dependencies.scan({Dependency::kByParent, {pg::equals(job.id)}},
                          [&](const Stored<Dependency>& link) { links.push_back(link); });
  const auto is_free = [&](const auto& link) { return store.dependencies.lock(link, wait); };
  if (wait == pg::Wait::skip && !std::all_of(links.begin(), links.end(), is_free)) return false;
  for (const auto& link : links) store.dependencies.remove(link, wait);
  store.calendar_uses.remove_all({CalendarUse::kById, {pg::equals(job.id)}}, wait);
  return store.jobs.remove(job, wait);
}

bool try_disable_job(Store& store, JobId job, const std::optional<std::string>& problem) {
  pg::Table& jobs = store.jobs.untyped();
  std::optional<ItemPointerData> position;
  jobs.scan({Job::kById, {pg::equals(job)}}, [&](pg::Tuple row) {
    position = row.position();
    return false;
  });
  if (!position || !jobs.lock(*position, pg::Wait::skip)) return !position;
  const Job shape;
  const auto column = [&](const auto& member) { return Table<Job>::position_of(shape, &member); };
  jobs.update_columns(*position,
                      {{column(shape.options.enabled), pg::put(false)},
                       {column(shape.last_disabled), pg::put(store.installation.new_run_id())},
                       {column(shape.problem), pg::put(problem)}});
  return true;
}

policy::Neighbours parents_in(Store& store) {
  return [&store](JobId job) {
    return store.dependencies.column<JobId>({Dependency::kById, {pg::equals(job)}}, 1);
  };
}

policy::Neighbours dependents_in(Store& store) {
  return [&store](JobId job) {
    return store.dependencies.column<JobId>({Dependency::kByParent, {pg::equals(job)}}, 0);
  };
}

std::string job_label(JobId id, const std::optional<std::string>& name) {
  return "job " + (name ? pg::quoted(*name) : number_of(id));
}

Oid database_of(const Job& job) {
  return job.database ? pg::database_named(job.database->text) : MyDatabaseId;
}

std::optional<pg::Error> obstacle_to_running(Owner owner, Oid database) {
  const auto role = pg::find_role(role_of(owner));
  if (!role) {
    return pg::Error(ERRCODE_UNDEFINED_OBJECT, "the job is an orphan: its role does not exist", {},
                     "A superuser can remove it with cron.unschedule(job_id).");
  }
  if (!role->can_log_in) {
    return pg::Error(ERRCODE_INVALID_AUTHORIZATION_SPECIFICATION,
                     "role " + pg::quoted(role->name) + " is not permitted to log in", {},
                     "A job runs as its owner, which needs the LOGIN attribute.");
  }
  if (role->is_superuser && !pg::settings().enable_superuser_jobs) {
    return pg::Error(ERRCODE_INSUFFICIENT_PRIVILEGE,
                     "role " + pg::quoted(role->name) + " is a superuser, and cannot run jobs",
                     "cron.enable_superuser_jobs is off.");
  }
  const auto target = pg::find_database(database);
  if (!target) return pg::Error(ERRCODE_UNDEFINED_DATABASE, "the job's database does not exist");
  if (!target->is_open) {
    return pg::Error(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                     "database " + pg::quoted(target->name) + " is not accepting connections");
  }
  if (!pg::call(pg::compat::can_connect, database, role_of(owner))) {
    return pg::Error(ERRCODE_INSUFFICIENT_PRIVILEGE,
                     "role " + pg::quoted(role->name) + " may not connect to database " +
                         pg::quoted(target->name),
                     {}, "A job runs as its owner, which needs the CONNECT privilege.");
  }
  return std::nullopt;
}

}  // namespace cron::catalog
