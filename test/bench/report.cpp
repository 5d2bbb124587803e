#include "bench/report.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <iomanip>
#include <iostream>
#include <sstream>

namespace cron::bench {
namespace {

void print_line(const std::string& label, const std::string& value, const std::string& unit,
                const std::string& remark) {
  std::cout << "  " << std::left << std::setw(52) << label << std::right << std::setw(10) << value
            << ' ' << std::left << std::setw(remark.empty() ? 0 : 9) << unit << remark << std::endl;
}

std::string with_separators(std::int64_t number) {
  const std::string digits = std::to_string(number);
  if (number < 1000) return std::to_string(number);
  return with_separators(number / 1000) + "," + digits.substr(digits.size() - 3);
}

}  // namespace

double median(Samples samples) {
  std::sort(samples.begin(), samples.end());
  return (samples.at((samples.size() - 1) / 2) + samples.at(samples.size() / 2)) / 2;
}

double milliseconds_of(const std::function<void()>& work) {
  using Clock = std::chrono::steady_clock;
  const auto start = Clock::now();
  work();
  return std::chrono::duration<double, std::milli>(Clock::now() - start).count();
}

std::string figure(double value) {
  if (value >= 100) return with_separators(std::llround(value));
  std::ostringstream text;
  text << std::setprecision(3) << value;
  return text.str();
}

std::string count_of(std::int64_t number, const std::string& things) {
  return with_separators(number) + " " + things;
}

void print_heading(const std::string& text) {
  std::cout << '\n' << text << std::endl;
}

void print(const std::string& label, const Samples& samples, const std::string& unit) {
  const auto [least, most] = std::minmax_element(samples.begin(), samples.end());
  print_line(label, figure(median(samples)), unit,
             samples.size() == 1 ? ""
                                 : "(" + figure(*least) + " to " + figure(*most) +
                                       ", n=" + std::to_string(samples.size()) + ")");
}

void judge(const std::string& label, double value, const std::string& unit, Target target) {
  const bool at_least = target.bound == Bound::kAtLeast;
  const bool met = at_least ? value >= target.value : value <= target.value;
  print_line(label, figure(value), unit,
             (at_least ? "target: at least " : "target: at most ") + figure(target.value) +
                 (met ? ", met" : ", MISSED"));
}

void judge_ratio(const std::string& label, const Samples& numerator, const Samples& denominator,
                 Target target) {
  judge(label, median(numerator) / median(denominator), "times", target);
}

}  // namespace cron::bench
