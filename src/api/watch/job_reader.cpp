#include "api/watch/job_reader.hpp"

#include "catalog/jobs.hpp"
#include "pg/roles.hpp"

namespace cron::api {
namespace {

JobHead head_of(catalog::Store& store, pg::Tuple row) {
  static const Job kShape;
  const pg::Scratch scratch(store.jobs.untyped().scratch());
  return {column_of(row, kShape, kShape.id), column_of(row, kShape, kShape.owner),
          column_of(row, kShape, kShape.name)};
}

}  // namespace

const OwnerFacts& JobReader::facts_of(Owner owner) {
  if (const auto known = owners_.find(owner); known != owners_.end()) return known->second;
  const auto role = pg::find_role(catalog::role_of(owner));
  const OwnerFacts facts{role ? std::optional(policy::Identifier{role->name}) : std::nullopt,
                         caller.may_watch(owner), caller.may_manage(owner)};
  return owners_.emplace(owner, facts).first->second;
}

std::vector<JobHead> JobReader::next_page(std::optional<JobId>& from, std::size_t most) {
  std::vector<JobHead> heads;
  catalog::Store store(caller.installation, pg::Access::read);
  const pg::Key start{1, pg::Comparison::at_least, std::exchange(from, {}).value()};
  store.jobs.untyped().scan({Job::kById, {start}}, [&](pg::Tuple row) {
    JobHead head = head_of(store, row);
    if (most-- == 0) {
      from = head.id;
    } else if (facts_of(head.owner).may_watch) {
      heads.push_back(std::move(head));
    }
    return !from;
  });
  return heads;
}

std::optional<JobHead> find_head(catalog::Store& store, JobId job) {
  std::optional<JobHead> head;
  store.jobs.untyped().scan({Job::kById, {pg::equals(job)}}, [&](pg::Tuple row) {
    head = head_of(store, row);
    return false;
  });
  return head;
}

}  // namespace cron::api
