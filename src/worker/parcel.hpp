// Texts of any length that travel with a ticket: a guest's action, and an outcome that the executor
// could not record itself.
#pragma once

#include "worker/board.hpp"

namespace cron::worker {

struct Parcel {
  std::array<std::optional<std::string>, 3> texts;
  int encoding = 0;
};

// Once in each worker, before the others.
void attach_parcels();

// The texts are in this database's encoding.
dsa_pointer pack(const std::array<std::optional<std::string>, 3>& texts);
Parcel unpack(dsa_pointer parcel);

// Frees whatever the ticket carries.
void discard_parcels(const Ticket& ticket);

dsa_pointer pack_report(const catalog::Outcome& outcome);

// In this database's encoding. Needs a transaction.
catalog::Outcome unpack_report(const Ticket& ticket);

}  // namespace cron::worker
