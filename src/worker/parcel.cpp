#include "worker/parcel.hpp"

#include "pg/text.hpp"

extern "C" {
#include <mb/pg_wchar.h>
#include <storage/ipc.h>
#include <utils/memutils.h>
}

namespace cron::worker {
namespace {

// The texts follow it.
struct Label {
  int encoding;
  std::array<std::optional<std::size_t>, 3> sizes;
};

dsa_area* area = nullptr;

}  // namespace

void attach_parcels() {
  pg::call([] {
    MemoryContext previous = MemoryContextSwitchTo(TopMemoryContext);
    area = dsa_attach_in_place(board().parcel_area, nullptr);
    dsa_pin_mapping(area);
    on_shmem_exit(dsa_on_shmem_exit_release_in_place, PointerGetDatum(board().parcel_area));
    MemoryContextSwitchTo(previous);
  });
}

dsa_pointer pack(const std::array<std::optional<std::string>, 3>& texts) {
  Label label{GetDatabaseEncoding(), {}};
  std::size_t bytes = sizeof(Label);
  for (std::size_t i = 0; i < texts.size(); ++i) {
    if (texts[i]) bytes += label.sizes[i].emplace(texts[i]->size());
  }
  const dsa_pointer parcel = pg::call(dsa_allocate_extended, area, bytes, 0);
  auto* out =
      reinterpret_cast<char*>(new (pg::call(dsa_get_address, area, parcel)) Label(label) + 1);
  for (const auto& text : texts) {
    if (text) out = std::copy(text->begin(), text->end(), out);
  }
  return parcel;
}

Parcel unpack(dsa_pointer parcel) {
  const auto* label = static_cast<const Label*>(pg::call(dsa_get_address, area, parcel));
  const auto* in = reinterpret_cast<const char*>(label + 1);
  Parcel contents{{}, label->encoding};
  for (std::size_t i = 0; i < contents.texts.size(); ++i) {
    if (label->sizes[i]) in += contents.texts[i].emplace(in, *label->sizes[i]).size();
  }
  return contents;
}

void discard_parcels(const Ticket& ticket) {
  for (const dsa_pointer parcel : {ticket.parcel, ticket.report}) {
    if (DsaPointerIsValid(parcel)) pg::call(dsa_free, area, parcel);
  }
}

dsa_pointer pack_report(const catalog::Outcome& outcome) {
  const auto result = outcome.result ? std::optional(pg::json_text(*outcome.result)) : std::nullopt;
  return pack({outcome.message, outcome.sqlstate, result});
}

catalog::Outcome unpack_report(const Ticket& ticket) {
  const policy::Ending& ending = ticket.ending;
  catalog::Outcome outcome{ending.status, ending.started_at, ending.finished_at};
  if (ending.started_at) outcome.pid = ticket.pid;
  if (!DsaPointerIsValid(ticket.report)) return outcome;
  Parcel report = unpack(ticket.report);
  for (auto& text : report.texts) {
    if (text) text = pg::import_text(std::move(*text), report.encoding);
  }
  outcome.message = report.texts[0];
  outcome.sqlstate = report.texts[1];
  if (report.texts[2]) outcome.result = pg::parse_json(*report.texts[2]);
  return outcome;
}

}  // namespace cron::worker
