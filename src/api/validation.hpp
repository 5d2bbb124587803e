// What a job must be like to be stored.
#pragma once

#include "catalog/store.hpp"

namespace cron::api {

inline constexpr int kMaxNameCharacters = 128;
inline constexpr std::size_t kMaxActionBytes = std::size_t{16} << 20;
inline constexpr std::size_t kMaxArgumentBytes = std::size_t{1} << 20;

// `what` names the argument in the message.
void check_name(const std::string& name, const std::string& what);
void check_size(std::size_t bytes, std::size_t most, const std::string& what);

// Checks what differs from `old`, or everything if there is none, and sends the NOTICEs that go
// with it. Returns the calendars that the schedule uses, if it may use others than before.
std::optional<std::vector<std::string>> validate(catalog::Store& store, const catalog::Job& job,
                                                 const catalog::Job* old);

}  // namespace cron::api
