#pragma once

#include <algorithm>
#include <cmath>

#include "voxaug/core/arguments.h"
#include "voxaug/core/random.h"

namespace voxaug {

/// The interval that a parameter is drawn from. One number x stands for -x..x.
class Interval {
 public:
  Interval(const std::string& argument, const Each<double>& ends) {
    if ((!ends.is_single() && ends.size() != 2) || !std::isfinite(ends[0]) ||
        !std::isfinite(ends[1])) {
      detail::fail(ends.size() > 2 ? ErrorKind::kType : ErrorKind::kValue, argument,
                   " needs a finite number or two, got ", detail::encode(ends));
    }
    first_ = ends.is_single() ? -ends[0] : ends[0];
    last_ = ends[1];
  }

  /// For an argument that must be given as both ends.
  static Interval pair(const std::string& argument, const Each<double>& ends) {
    detail::require(!ends.is_single(), argument, " needs two numbers, got ", detail::encode(ends));
    return {argument, ends};
  }

  /// For an argument where one number is that number.
  static Interval fixed_or_pair(const std::string& argument, const Each<double>& ends) {
    return {argument, ends.is_single() ? Each{ends[0], ends[0]} : ends};
  }

  /// For an argument that is two ends, or a list of such pairs.
  static std::vector<Interval> pairs(const std::string& argument, const Each<Each<double>>& ends) {
    std::vector<Interval> all;
    for (const std::vector<double>& row : rows_of(ends)) all.push_back(pair(argument, row));
    detail::require(!all.empty(), argument, " cannot be empty");
    return all;
  }

  /// The ends in ascending order. They are stored as given, since their order affects the draws.
  Interval sorted() const {
    Interval result = *this;
    if (first_ > last_) std::swap(result.first_, result.last_);
    return result;
  }

  double first() const { return first_; }
  double last() const { return last_; }
  double lowest() const { return std::min(first_, last_); }
  /// The first end at 0, and the last at 1.
  double at(double place) const { return first_ + ((last_ - first_) * place); }
  double draw(Random& random) const { return random.uniform(first_, last_); }
  /// Below `middle` half of the time, and above it the other half.
  double draw_balanced(Random& random, double middle) const {
    return random.uniform(middle, random.real() < 0.5 ? first_ : last_);
  }

 private:
  double first_ = 0;
  double last_ = 0;
};

}  // namespace voxaug
