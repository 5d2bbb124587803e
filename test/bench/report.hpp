#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace cron::bench {

using Samples = std::vector<double>;

double median(Samples samples);
double milliseconds_of(const std::function<void()>& work);

// Three significant digits at least, with thousands separated: "12,345", "1.23".
std::string figure(double value);
std::string count_of(std::int64_t number, const std::string& things);

void print_heading(const std::string& text);
// Prints the median and the range.
void print(const std::string& label, const Samples& samples, const std::string& unit);

enum class Bound { kAtLeast, kAtMost };

struct Target {
  Bound bound;
  double value;
};

// Prints a figure beside its target, and whether it meets it.
void judge(const std::string& label, double value, const std::string& unit, Target target);
void judge_ratio(const std::string& label, const Samples& numerator, const Samples& denominator,
                 Target target);

}  // namespace cron::bench
