// Every search runs either way through time with the same code; these are its tools.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <iterator>
#include <vector>

#include "schedule/found.hpp"

namespace cron::schedule {

enum class Direction { forward, backward };

// `ahead` when going forward, `behind` when going backward.
template <typename T>
constexpr T pick(Direction direction, T ahead, T behind) {
  return direction == Direction::forward ? ahead : behind;
}

constexpr int sign(Direction direction) {
  return pick(direction, 1, -1);
}

constexpr Direction reverse(Direction direction) {
  return pick(direction, Direction::backward, Direction::forward);
}

// Whether a search meets `value` strictly later than `mark`.
template <typename T>
constexpr bool beyond(T value, T mark, Direction direction) {
  return direction == Direction::forward ? value > mark : value < mark;
}

template <typename T>
constexpr T nearer(T one, T other, Direction direction) {
  return beyond(one, other, direction) ? other : one;
}

template <typename T>
constexpr T farther(T one, T other, Direction direction) {
  return beyond(one, other, direction) ? one : other;
}

template <typename T>
constexpr Found<T> nearer(Found<T> one, Found<T> other, Direction direction) {
  if (one && other) return nearer(*one, *other, direction);
  return one ? one : other;
}

// The values from `first` to `last`, both included.
template <typename T>
struct Range {
  T first;
  T last;

  constexpr bool contains(T value) const { return first <= value && value <= last; }
  constexpr T entry(Direction direction) const { return pick(direction, first, last); }
  constexpr T exit(Direction direction) const { return pick(direction, last, first); }
  bool operator==(const Range&) const = default;
};

// A set of the numbers 0 to 63.
using Bits = std::uint64_t;

inline constexpr int kNoBit = -1;

constexpr Bits bit(int number) {
  return Bits{1} << number;
}

constexpr bool has_bit(Bits bits, int number) {
  return ((bits >> number) & 1U) != 0;
}

// The numbers below `count`, which is at most 63.
constexpr Bits bits_below(int count) {
  return bit(count) - 1;
}

// The first member that a search from `from` meets, `from` included, or kNoBit.
constexpr int seek_bit(Bits bits, int from, Direction direction) {
  if (direction == Direction::forward) {
    bits = from > 63 ? 0 : bits & (~Bits{0} << std::max(from, 0));
    return bits == 0 ? kNoBit : std::countr_zero(bits);
  }
  bits = from < 0 ? 0 : bits & (~Bits{0} >> (63 - std::min(from, 63)));
  return bits == 0 ? kNoBit : 63 - std::countl_zero(bits);
}

template <typename Visit>
constexpr void for_each_bit(Bits bits, const Visit& visit) {
  for (; bits != 0; bits &= bits - 1) visit(std::countr_zero(bits));
}

// The first element that a search from `from` meets, `from` included.
template <typename T>
Found<T> seek_sorted(const std::vector<T>& sorted, T from, Direction direction) {
  if (direction == Direction::forward) {
    const auto found = std::lower_bound(sorted.begin(), sorted.end(), from);
    return found == sorted.end() ? std::nullopt : Found(*found);
  }
  const auto past = std::upper_bound(sorted.begin(), sorted.end(), from);
  return past == sorted.begin() ? std::nullopt : Found(*std::prev(past));
}

template <typename T>
void sort_unique(std::vector<T>& values) {
  std::sort(values.begin(), values.end());
  values.erase(std::unique(values.begin(), values.end()), values.end());
}

// Division that rounds down, for a positive divisor.
constexpr std::int64_t floor_div(std::int64_t value, std::int64_t divisor) {
  return (value >= 0 ? value : value - divisor + 1) / divisor;
}

constexpr std::int64_t floor_mod(std::int64_t value, std::int64_t divisor) {
  return value - floor_div(value, divisor) * divisor;
}

// The numbers that lie a whole number of steps from an origin, on either side of it.
struct Stride {
  std::int64_t origin = 0;
  std::int64_t step = 1;

  constexpr std::int64_t seek(std::int64_t from, Direction direction) const {
    if (step == 1) return from;
    return from + sign(direction) * floor_mod(sign(direction) * (origin - from), step);
  }

  constexpr bool contains(std::int64_t value) const {
    return seek(value, Direction::forward) == value;
  }
};

}  // namespace cron::schedule
