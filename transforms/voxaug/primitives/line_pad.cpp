#include "voxaug/primitives/padding.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace voxaug::detail {
namespace {

/// Holds every 64-bit integer as well as every double.
using Exact = long double;

/// One line of a host tensor, whatever its element type.
struct Line {
  void* data;
  DType dtype;
  std::int64_t stride;

  Exact get(std::int64_t i) const {
    return visit_dtype(
        dtype, [&]<class T>(T) { return convert<Exact>(static_cast<const T*>(data)[i * stride]); });
  }

  void set(std::int64_t i, Exact value) const {
    visit_dtype(dtype, [&]<class T>(T) { static_cast<T*>(data)[i * stride] = convert<T>(value); });
  }
};

Exact statistic(std::vector<Exact>& values, PadMode mode) {
  const auto nan = std::ranges::find_if(values, [](Exact value) { return std::isnan(value); });
  if (nan != values.end()) return *nan;
  if (mode == PadMode::kMinimum) return std::ranges::min(values);
  if (mode == PadMode::kMaximum) return std::ranges::max(values);
  if (mode == PadMode::kMean)
    return std::accumulate(values.begin(), values.end(), Exact{0}) /
           static_cast<Exact>(values.size());
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

/// Fills the `width` voxels at the start of a line, from the `length` after them.
void fill_start(const Line& line, std::int64_t width, std::int64_t length, const LinePad& how) {
  const bool whole = !is_floating(line.dtype);
  if (how.mode == PadMode::kLinearRamp) {
    const double step =
        (static_cast<double>(line.get(width)) - how.ramp_end) / static_cast<double>(width);
    for (std::int64_t i = 0; i < width; ++i) {
      const double value = (static_cast<double>(i) * step) + how.ramp_end;
      line.set(i, whole ? std::floor(value) : value);
    }
    return;
  }
  std::vector<Exact> values(how.stat_length ? std::min<std::int64_t>(*how.stat_length, length)
                                            : length);
  for (std::int64_t i = 0; i < std::ssize(values); ++i) values[i] = line.get(width + i);
  const Exact value = statistic(values, how.mode);
  for (std::int64_t i = 0; i < width; ++i) line.set(i, whole ? std::nearbyint(value) : value);
}

}  // namespace

void fill_pad_from_lines(const Tensor& padded, const Margins& margins, const LinePad& how) {
  // Lines that lie in the margins of later axes are filled too, and overwritten in their turn.
  for (int axis = 1; axis < padded.rank(); ++axis) {
    const std::int64_t before = margins.before[axis - 1];
    const std::int64_t after = margins.after[axis - 1];
    const std::int64_t length = padded.shape()[axis] - before - after;
    for (const auto& [side, width] :
         {std::pair{padded, before}, std::pair{padded.flip(axis), after}}) {
      const Tensor starts = side.select(axis, 0);
      for (std::int64_t line = 0; width > 0 && line < starts.size(); ++line) {
        const Dims position = unravel(line, starts.shape());
        const auto offset = std::inner_product(position.begin(), position.end(),
                                               starts.strides().begin(), std::int64_t{0});
        void* start = static_cast<std::byte*>(starts.data()) + (offset * size_of(padded.dtype()));
        fill_start({.data = start, .dtype = padded.dtype(), .stride = side.strides()[axis]}, width,
                   length, how);
      }
    }
  }
}

}  // namespace voxaug::detail
