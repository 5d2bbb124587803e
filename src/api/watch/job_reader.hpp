// Reads the jobs that the caller may watch, a page at a time, so that one which cannot be read
// spoils nothing but its own result.
#pragma once

#include "api/caller.hpp"

namespace cron::api {

// The part of a job that can be read whatever else is wrong with its row.
struct JobHead {
  JobId id{};
  Owner owner{};
  std::optional<std::string> name;
};

// What the caller may do with an owner's jobs.
struct OwnerFacts {
  std::optional<policy::Identifier> name;  // none for an orphan
  bool may_watch = false;
  bool may_manage = false;
};

class JobReader {
 public:
  static constexpr std::size_t kPage = 256;

  const Caller caller{Caller::Intent::look};

  const OwnerFacts& facts_of(Owner owner);

  // Those that the caller may watch among the `most` jobs from `from` on. Moves `from` past them
  // all, or empties it at the end.
  std::vector<JobHead> next_page(std::optional<JobId>& from, std::size_t most = kPage);

  // read(store, head, job) for each job that still exists, or failed(head, error) if that throws.
  // `read` may be called twice for a job.
  template <class Read, class Failed>
  auto read_each(std::span<const JobHead> heads, Read read, Failed failed) {
    std::vector<std::invoke_result_t<Failed, JobHead, pg::Error>> results;
    const auto try_reading = [&](std::span<const JobHead> some) {
      return pg::try_in_subtransaction([&] {
        catalog::Store store(caller.installation, pg::Access::read);
        for (const JobHead& head : some) {
          if (const auto job = store.jobs.find(head.id)) results.push_back(read(store, head, *job));
        }
      });
    };
    results.reserve(heads.size());
    if (!try_reading(heads)) return results;
    results.clear();
    for (const JobHead& head : heads) {
      if (const auto error = try_reading({&head, 1})) results.push_back(failed(head, *error));
    }
    return results;
  }

 private:
  std::map<Owner, OwnerFacts> owners_;
};

std::optional<JobHead> find_head(catalog::Store& store, JobId job);

// One column of a row that a scan of Row's untyped table is on.
template <class Row, class T>
T column_of(pg::Tuple tuple, const Row& shape, const T& member) {
  T value{};
  pg::get(tuple[catalog::Table<Row>::position_of(shape, &member)], value);
  return value;
}

}  // namespace cron::api
