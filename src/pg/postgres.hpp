// The one way in to PostgreSQL's headers. postgres.h redefines names such as snprintf and gettext
// as macros, so the standard headers that use those names come first.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <unordered_map>
#include <utility>
#include <variant>
#include <vector>

extern "C" {
// clang-format off
#include <postgres.h>
#include <fmgr.h>
#include <miscadmin.h>
// clang-format on
}

// Marks a function that the server looks up by name.
#define CRON_EXPORT extern "C" __attribute__((visibility("default")))

// Before version 16 this is empty, which would hide the symbols that PostgreSQL's macros declare.
#undef PGDLLEXPORT
#define PGDLLEXPORT __attribute__((visibility("default")))
