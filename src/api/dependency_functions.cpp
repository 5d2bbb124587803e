// add_dependency and drop_dependency.

#include "api/changes.hpp"
#include "api/job_edits.hpp"
#include "catalog/jobs.hpp"
#include "pg/function.hpp"

namespace cron::api {
namespace {

using catalog::Dependency;
using catalog::Store;

struct Link {
  JobId job;
  JobId parent;
  std::string job_label;
  std::string parent_label;
};

// Locks the owner's whole graph, as two changes that are each harmless can make a cycle together,
// and both jobs, so that neither is dropped meanwhile.
Link lock_link(const Caller& caller, FunctionCallInfo fcinfo, int user_name) {
  const Owner owner = caller.owner_to_manage(pg::argument<policy::Identifier>(fcinfo, user_name));
  catalog::lock_topic(catalog::Topic::dependencies, catalog::role_of(owner),
                      catalog::Sharing::exclusive);
  Link link{};
  const auto lock = [&](const std::string& name, JobId& id, std::string& label) {
    label = "job " + pg::quoted(name);
    if (!with_locked_job(caller, JobName{owner, name}, [&](Store&, Job& job) { id = job.id; })) {
      throw unknown_job(name);
    }
  };
  lock(pg::required_argument<std::string>(fcinfo, 0, "job_name"), link.job, link.job_label);
  lock(pg::required_argument<std::string>(fcinfo, 1, "after_job"), link.parent, link.parent_label);
  changes::forbid_prepare();
  return link;
}

bool remove(Store& store, const Link& link) {
  return store.dependencies.remove_all(
             {Dependency::kById, {pg::equals(link.job), pg::equals(link.parent, 2)}},
             pg::Wait::block) > 0;
}

}  // namespace

CRON_FUNCTION(cron_add_dependency) {
  const Caller caller(Caller::Intent::write);
  const auto condition = pg::required_argument<policy::Condition>(fcinfo, 2, "on_outcome");
  const Link link = lock_link(caller, fcinfo, 3);
  Store store(caller.installation, pg::Access::write);
  const std::string refusal = "cannot make " + link.job_label + " depend on " + link.parent_label;
  if (policy::closes_cycle(link.job, link.parent, catalog::dependents_in(store))) {
    throw pg::Error(ERRCODE_INVALID_PARAMETER_VALUE, refusal + ", as that would make a cycle");
  }
  // Adding it again changes its condition.
  remove(store, link);
  store.dependencies.insert({link.job, link.parent, condition});
  const policy::Neighbours parents = catalog::parents_in(store);
  if (!policy::share_a_root(parents(link.job), parents)) {
    throw pg::Error(ERRCODE_INVALID_PARAMETER_VALUE,
                    refusal + ", as no single root job leads to all of its parents",
                    "A job waits for all its parents within one flow.",
                    "First make the parents depend on a common job.");
  }
  PG_RETURN_VOID();
}

CRON_FUNCTION(cron_drop_dependency) {
  const Caller caller(Caller::Intent::write);
  const Link link = lock_link(caller, fcinfo, 2);
  Store store(caller.installation, pg::Access::write);
  if (!remove(store, link)) {
    throw pg::Error(ERRCODE_UNDEFINED_OBJECT,
                    link.job_label + " does not depend on " + link.parent_label);
  }
  warn_if_flow_is_split(store, {link.job});
  PG_RETURN_VOID();
}

}  // namespace cron::api
