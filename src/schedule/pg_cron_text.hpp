// What pg_cron makes of a schedule's text. It skips whatever it does not expect after a value or
// after the fifth field, so the same text can mean something else here.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace cron::schedule {

struct PgCronReading {
  // Without what pg_cron skips; the text itself if it skips nothing.
  std::string text;

  // Why even that text does not fire there as it would here, as a clause for a message.
  std::optional<std::string> doubt{};
};

// Empty if pg_cron refuses the text.
std::optional<PgCronReading> read_as_pg_cron(std::string_view text);

}  // namespace cron::schedule
