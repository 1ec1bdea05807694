#include "voxaug/primitives/padding.h"

#include <algorithm>
#include <cmath>
#include <functional>

namespace voxaug::detail {
namespace {

/// A group of adjacent lines, indexed from one end. They are processed together, because a single
/// line would use only one value of each cache line.
template <class T>
struct Lines {
  T* edge;
  std::int64_t count;
  std::int64_t spacing;
  std::int64_t inwards;

  /// The margin is at negative depths.
  T& at(std::int64_t line, std::int64_t depth) const {
    return edge[(line * spacing) + (depth * inwards)];
  }
};

/// A floating type that represents every value of `T` exactly.
template <class T>
using Exact = std::conditional_t<sizeof(T) < sizeof(double), double, long double>;

template <class T, class Merge>
std::vector<Exact<T>> reduced(const Lines<T> lines, std::int64_t length, Merge merge) {
  std::vector<Exact<T>> results(lines.count);
  const std::span totals(results);
  for (std::int64_t line = 0; line < lines.count; ++line)
    totals[line] = convert<Exact<T>>(lines.at(line, 0));
  for (std::int64_t depth = 1; depth < length; ++depth) {
    for (std::int64_t line = 0; line < lines.count; ++line)
      totals[line] = merge(totals[line], convert<Exact<T>>(lines.at(line, depth)));
  }
  return results;
}

template <class Real>
Real median(std::vector<Real>& values) {
  const auto nan = std::ranges::find_if(values, [](Real value) { return std::isnan(value); });
  if (nan != values.end()) return *nan;
  const auto upper = values.begin() + (std::ssize(values) / 2);
  std::ranges::nth_element(values, upper);
  return values.size() % 2 == 1 ? *upper : (*std::max_element(values.begin(), upper) + *upper) / 2;
}

/// The statistic that `mode` names, over the first `length` voxels of each line. Any NaN gives NaN.
template <class T>
std::vector<Exact<T>> statistics(const Lines<T>& lines, std::int64_t length, PadMode mode) {
  using Real = Exact<T>;
  if (mode == PadMode::kMinimum)
    return reduced(lines, length,
                   [](Real a, Real b) { return std::isnan(b) ? b : std::min(a, b); });
  if (mode == PadMode::kMaximum)
    return reduced(lines, length,
                   [](Real a, Real b) { return std::isnan(b) ? b : std::max(a, b); });
  if (mode == PadMode::kMean) {
    std::vector<Real> means = reduced(lines, length, std::plus{});
    for (Real& mean : means) mean /= static_cast<Real>(length);
    return means;
  }
  std::vector<Real> medians(lines.count);
  std::vector<Real> values(length);
  for (std::int64_t line = 0; line < lines.count; ++line) {
    for (std::int64_t depth = 0; depth < length; ++depth)
      values[depth] = convert<Real>(lines.at(line, depth));
    medians[line] = median(values);
  }
  return medians;
}

template <class T>
void fill_with(const Lines<T> lines, std::int64_t width, const std::vector<Exact<T>>& values) {
  if (width == 0) return;
  for (std::int64_t line = 0; line < lines.count; ++line)
    lines.at(line, -1) = convert<T>(kIsFloating<T> ? values[line] : std::nearbyint(values[line]));
  for (std::int64_t i = 2; i <= width; ++i) {
    for (std::int64_t line = 0; line < lines.count; ++line) lines.at(line, -i) = lines.at(line, -1);
  }
}

template <class T>
void fill_with_ramps(const Lines<T> lines, std::int64_t width, double end) {
  for (std::int64_t line = 0; line < lines.count && width > 0; ++line) {
    const double step = (convert<double>(lines.at(line, 0)) - end) / static_cast<double>(width);
    for (std::int64_t i = 0; i < width; ++i) {
      const double value = (static_cast<double>(i) * step) + end;
      lines.at(line, i - width) = convert<T>(kIsFloating<T> ? value : std::floor(value));
    }
  }
}

/// Fills `before` and `after` voxels around each row of the matrix `known`.
template <class T>
void fill_around(const Tensor& known, std::int64_t before, std::int64_t after, const LinePad& how) {
  const auto lines_of = [](const Tensor& view) {
    return Lines<T>{view.data<T>(), view.shape()[0], view.strides()[0], view.strides()[1]};
  };
  const Lines<T> near = lines_of(known);
  const Lines<T> far = lines_of(known.flip(1));
  if (how.mode == PadMode::kLinearRamp) {
    fill_with_ramps(near, before, how.ramp_end);
    fill_with_ramps(far, after, how.ramp_end);
    return;
  }
  const std::int64_t whole = known.shape()[1];
  const std::int64_t length = std::min<std::int64_t>(how.stat_length.value_or(whole), whole);
  const std::vector values = statistics(near, length, how.mode);
  fill_with(near, before, values);
  fill_with(far, after, length == whole ? values : statistics(far, length, how.mode));
}

/// The same for lines along the last of any number of axes.
void fill_around(const Tensor& known, std::int64_t before, std::int64_t after, const LinePad& how) {
  if (known.rank() == 2) {
    visit_dtype(known.dtype(), [&]<class T>(T) { fill_around<T>(known, before, after, how); });
    return;
  }
  for (std::int64_t i = 0; i < known.shape()[0]; ++i)
    fill_around(known.select(0, i), before, after, how);
}

}  // namespace

void fill_pad_from_lines(const Tensor& padded, const Margins& margins, const LinePad& how) {
  const int rank = padded.rank();
  for (int axis = 1; axis < rank; ++axis) {
    const std::int64_t before = margins.before[axis - 1];
    const std::int64_t after = margins.after[axis - 1];
    if (before + after == 0) continue;
    // The margins of later axes are filled by later iterations.
    Tensor known = padded;
    for (int later = axis; later < rank; ++later) {
      const std::int64_t start = margins.before[later - 1];
      known = known.narrow(later, start, known.shape()[later] - start - margins.after[later - 1]);
    }
    fill_around(known.permute(Dims::swapping(rank).without(axis).with(rank - 1, axis)), before,
                after, how);
  }
}

}  // namespace voxaug::detail
