#pragma once

#include <algorithm>
#include <cmath>

#include "voxaug/core/arguments.h"
#include "voxaug/core/random.h"

namespace voxaug {

/// The range that a random parameter is drawn from. A single number x means -x to x.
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

  /// Reads an argument that must give both ends.
  static Interval pair(const std::string& argument, const Each<double>& ends) {
    detail::require(!ends.is_single(), argument, " needs two numbers, got ", detail::encode(ends));
    return {argument, ends};
  }

  /// Reads an argument in which a single number x means the fixed value x, instead of -x to x.
  static Interval fixed_or_pair(const std::string& argument, const Each<double>& ends) {
    return {argument, ends.is_single() ? Each{ends[0], ends[0]} : ends};
  }

  /// Reads an argument that is one pair of ends, or a list of pairs.
  static std::vector<Interval> pairs(const std::string& argument, const Each<Each<double>>& ends) {
    std::vector<Interval> all;
    for (const std::vector<double>& row : rows_of(ends)) all.push_back(pair(argument, row));
    detail::require(!all.empty(), argument, " cannot be empty");
    return all;
  }

  /// Returns a copy with the ends in ascending order. The constructor keeps them as given, since
  /// their order affects the values drawn.
  Interval sorted() const {
    Interval result = *this;
    if (first_ > last_) std::swap(result.first_, result.last_);
    return result;
  }

  double first() const { return first_; }
  double last() const { return last_; }
  double lowest() const { return std::min(first_, last_); }
  /// Interpolates linearly between the ends: `place` 0 gives the first, and 1 the last.
  double at(double place) const { return first_ + ((last_ - first_) * place); }
  double draw(Random& random) const { return random.uniform(first_, last_); }
  /// Draws a value that is below `middle` half of the time, and above it otherwise.
  double draw_balanced(Random& random, double middle) const {
    return random.uniform(middle, random.real() < 0.5 ? first_ : last_);
  }

 private:
  double first_ = 0;
  double last_ = 0;
};

}  // namespace voxaug
