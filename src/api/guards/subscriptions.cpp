#include "api/guards/subscriptions.hpp"

#include "catalog/jobs.hpp"

extern "C" {
#include <access/htup_details.h>
#include <catalog/pg_subscription.h>
#include <catalog/pg_subscription_rel.h>
#include <commands/trigger.h>
#include <replication/logicalworker.h>
#include <utils/fmgrprotos.h>
#include <utils/lsyscache.h>
#include <utils/rel.h>
}

namespace cron::api {
namespace {

using catalog::Calendar;
using catalog::CalendarUse;
using catalog::Dependency;
using catalog::Detail;
using catalog::Job;
using catalog::JobId;
using catalog::Member;
using catalog::Store;

bool holds_definitions(Member table) {
  return table == Member::job || table == Member::dependency || table == Member::calendar ||
         table == Member::calendar_use;
}

// Empty, too, while the extension waits to be updated: replication must go on regardless.
std::optional<catalog::Installation> usable_installation() {
  std::optional<catalog::Installation> found;
  if (const auto error =
          pg::try_in_subtransaction([&] { found = catalog::Installation::find(); })) {
    pg::report(LOG, "pg_cron_cpp is not replicating jobs: " + error->message());
  }
  return found;
}

// The row that a subscription is about to insert, update to, or delete. Its columns are named by
// the members of `shape`.
template <class Row>
class Incoming {
 public:
  explicit Incoming(const TriggerData& trigger)
      : is_insert(TRIGGER_FIRED_BY_INSERT(trigger.tg_event)),
        is_delete(TRIGGER_FIRED_BY_DELETE(trigger.tg_event)),
        columns_(RelationGetDescr(trigger.tg_relation)),
        tuple_(is_insert || is_delete ? trigger.tg_trigtuple : trigger.tg_newtuple) {}

  template <class T>
  T get(const T& member) const {
    NullableDatum datum{};
    pg::call([&] { datum.value = heap_getattr(tuple_, number(member), columns_, &datum.isnull); });
    T value{};
    pg::get(datum, value);
    return value;
  }

  template <class T>
  void set(const T& member, const std::type_identity_t<T>& value) {
    int column = number(member);
    NullableDatum datum = pg::put(value);
    tuple_ = pg::call(heap_modify_tuple_by_cols, tuple_, columns_, 1, &column, &datum.value,
                      &datum.isnull);
  }

  HeapTuple tuple() const { return tuple_; }

  const Row shape{};
  const bool is_insert;
  const bool is_delete;

 private:
  template <class T>
  int number(const T& member) const {
    return static_cast<int>(catalog::Table<Row>::position_of(shape, &member)) + 1;
  }

  TupleDesc columns_;
  HeapTuple tuple_;
};

// Made or changed in this database. Nothing that is replicated touches such a job.
bool is_own_job(Store& store, JobId id) {
  const auto job = store.jobs.find(id, Detail::identity);
  return job && !job->replicated;
}

// Sequences are not replicated, and a job made here must not take an id that has arrived.
void reserve_job_id(const catalog::Installation& installation, JobId id) {
  if (installation.new_job_id() >= id) return;
  pg::call([&] {
    DirectFunctionCall2(setval_oid, ObjectIdGetDatum(installation[Member::job_ids]),
                        Int64GetDatum(static_cast<int64>(id)));
  });
}

// Removes what an earlier subscription left under the job's id or name. Returns false, having
// changed nothing, if a job of this database's own has either.
bool make_way(Store& store, const Incoming<Job>& row) {
  const JobId id = row.get(row.shape.id);
  const auto name = row.get(row.shape.name);
  auto namesake = name ? catalog::find_job(store, row.get(row.shape.owner), *name, Detail::identity)
                       : std::nullopt;
  if (namesake && namesake->id == id) namesake.reset();
  if (is_own_job(store, id) || (namesake && !namesake->replicated)) {
    if (row.is_insert) {
      pg::report(LOG, "pg_cron_cpp is not copying the publisher's " + catalog::job_label(id, name) +
                          ", as a job of this database has its id or name");
    }
    return false;
  }
  if (namesake) catalog::remove_job(store, *namesake, pg::Wait::block);
  if (row.is_insert) {
    store.jobs.remove_all({Job::kById, {pg::equals(id)}}, pg::Wait::block);
    reserve_job_id(store.installation, id);
  }
  return true;
}

bool accept(Store& store, Incoming<Job>& row) {
  const Job& shape = row.shape;
  if (row.is_delete) return row.get(shape.replicated);
  if (!make_way(store, row)) return false;
  if (row.get(shape.options.enabled)) {
    row.set(shape.options.enabled, false);
    row.set(shape.problem, "it came by logical replication, and is enabled only on the publisher");
  }
  row.set(shape.replicated, true);
  // The publisher has caught up from there, and its run ids mean nothing here.
  row.set(shape.options.last_run, std::nullopt);
  row.set(shape.last_disabled, {});
  return true;
}

// The first copy of each table is made by itself, so a link may arrive before its jobs.
bool accept(Store& store, const Incoming<Dependency>& row) {
  const JobId job = row.get(row.shape.job);
  const JobId parent = row.get(row.shape.parent);
  if (is_own_job(store, job) || is_own_job(store, parent)) return false;
  if (row.is_insert) {
    store.dependencies.remove_all({Dependency::kById, {pg::equals(job), pg::equals(parent, 2)}},
                                  pg::Wait::block);
    reserve_job_id(store.installation, std::max(job, parent));
  }
  return true;
}

bool accept(Store& store, const Incoming<CalendarUse>& row) {
  const JobId job = row.get(row.shape.job);
  if (is_own_job(store, job)) return false;
  if (row.is_insert) {
    const std::string name = row.get(row.shape.name);
    store.calendar_uses.remove_all({CalendarUse::kById, {pg::equals(job), pg::equals(name, 2)}},
                                   pg::Wait::block);
  }
  return true;
}

// Calendars follow the publisher until a job of this database's own names them.
bool accept(Store& store, const Incoming<Calendar>& row) {
  const std::string name = row.get(row.shape.name);
  const auto users =
      store.calendar_uses.column<JobId>({CalendarUse::kByName, {pg::equals(name)}}, 0);
  if (std::any_of(users.begin(), users.end(), [&](JobId job) { return is_own_job(store, job); })) {
    return false;
  }
  if (row.is_insert) {
    store.calendars.remove_all(
        {Calendar::kById, {pg::equals(name), pg::equals(row.get(row.shape.owner), 2)}},
        pg::Wait::block);
  }
  return true;
}

template <class Row>
HeapTuple filter(Store& store, const TriggerData& trigger) {
  Incoming<Row> row(trigger);
  return accept(store, row) ? row.tuple() : nullptr;
}

// The row to write, or nullptr to leave the table as it is. An error would stop the subscription.
HeapTuple replicated_row(const TriggerData& trigger) {
  // Whoever can write a job's row can choose its owner.
  const auto found = pg::call(superuser) ? usable_installation() : std::nullopt;
  if (!found) return nullptr;
  const catalog::Installation& installation = *found;
  Store store(installation, pg::Access::write);
  const Oid table = RelationGetRelid(trigger.tg_relation);
  if (table == installation[Member::job]) return filter<Job>(store, trigger);
  if (table == installation[Member::dependency]) return filter<Dependency>(store, trigger);
  if (table == installation[Member::calendar]) return filter<Calendar>(store, trigger);
  if (table == installation[Member::calendar_use]) return filter<CalendarUse>(store, trigger);
  return nullptr;
}

}  // namespace

// The subscription then ignores them, as it does any table that it has not been refreshed for. A
// trigger alone would not do: the apply worker locks the scheduler's rows before it fires one.
void unsubscribe_own_tables(const char* subscription) {
  const auto installation = usable_installation();
  if (!installation) return;
  const Oid id = pg::call(get_subscription_oid, subscription, false);
  for (std::size_t i = 0; i < catalog::kTableCount; ++i) {
    const auto member = static_cast<Member>(i);
    if (holds_definitions(member)) continue;
    XLogRecPtr position = InvalidXLogRecPtr;
    const char state = pg::call(GetSubscriptionRelState, id, (*installation)[member], &position);
    // A copy that is under way has a replication slot to drop.
    if (state == SUBREL_STATE_INIT || state == SUBREL_STATE_READY) {
      pg::call(RemoveSubscriptionRel, id, (*installation)[member]);
    }
  }
}

CRON_FUNCTION(cron_filter_replicated) {
  const auto* trigger = reinterpret_cast<TriggerData*>(fcinfo->context);
  if (!CALLED_AS_TRIGGER(fcinfo) || !TRIGGER_FIRED_FOR_ROW(trigger->tg_event)) {
    throw pg::Error(ERRCODE_E_R_I_E_TRIGGER_PROTOCOL_VIOLATED,
                    "filter_replicated must be called as a row trigger");
  }
  if (IsLogicalWorker()) return PointerGetDatum(replicated_row(*trigger));
  // A restore, too, may set session_replication_role.
  return PointerGetDatum(TRIGGER_FIRED_BY_UPDATE(trigger->tg_event) ? trigger->tg_newtuple
                                                                    : trigger->tg_trigtuple);
}

}  // namespace cron::api
