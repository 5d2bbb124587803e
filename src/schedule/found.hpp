// The result of one step of a search.
#pragma once

#include <compare>
#include <limits>
#include <optional>
#include <type_traits>

namespace cron::schedule {

// A std::optional for numbers and instants, whose least value stands for none. It travels in one
// register; GCC passes a std::optional through memory, which doubles the time of a typical search.
template <typename T>
class Found {
 public:
  constexpr Found() = default;
  constexpr Found(std::nullopt_t /*none*/) {}
  constexpr Found(T value) : value_(value) {}

  constexpr explicit operator bool() const { return value_ != none(); }
  constexpr T operator*() const { return value_; }
  constexpr T value_or(T fallback) const { return *this ? value_ : fallback; }

  constexpr std::optional<T> optional() const {
    if (*this) return value_;
    return std::nullopt;
  }

  auto operator<=>(const Found&) const = default;

 private:
  static constexpr T none() {
    if constexpr (std::is_integral_v<T>) {
      return std::numeric_limits<T>::min();
    } else {
      return T::min();
    }
  }

  T value_ = none();
};

}  // namespace cron::schedule
