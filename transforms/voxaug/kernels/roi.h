#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <type_traits>

#include "voxaug/kernels/convert.h"
#include "voxaug/kernels/operation.h"

namespace voxaug::detail {

/// Depth, height and width. A 2D map has depth 1.
inline constexpr int kRoiAxes = 3;

enum class RoiKind : std::uint8_t { kAlign, kPool };

/// The type in which elements of type `T` are summed and their boxes measured.
template <class T>
using RoiReal = std::conditional_t<std::is_same_v<T, double>, double, float>;

/// A strided array of maps: one for each channel of each image, or of each box.
struct RoiArray {
  void* data = nullptr;
  std::int64_t item_stride = 0;
  std::int64_t channel_stride = 0;
  std::array<std::int64_t, kRoiAxes> strides{};

  VOXAUG_HD std::int64_t offset(int item, int channel, int z = 0, int y = 0, int x = 0) const {
    return (item * item_stride) + (channel * channel_stride) + (z * strides[0]) + (y * strides[1]) +
           (x * strides[2]);
  }

  template <class T>
  VOXAUG_HD T* at(int item, int channel, int z = 0, int y = 0, int x = 0) const {
    return static_cast<T*>(data) + offset(item, channel, z, y, x);
  }
};

/// A strided matrix of any type.
struct RoiMatrix {
  const void* data = nullptr;
  DType dtype = DType::kFloat32;
  std::int64_t row_stride = 0;
  std::int64_t column_stride = 0;

  VOXAUG_HD double operator()(int row, int column) const {
    const std::int64_t offset = (row * row_stride) + (column * column_stride);
    return visit_dtype(
        dtype, [&]<class T>(T) { return convert<double>(static_cast<const T*>(data)[offset]); });
  }
};

/// Consecutive boxes of a job, one a row.
struct RoiList {
  /// Each row starts with the number of its image.
  static constexpr int kImageInRow = -1;
  /// The boxes go image by image, as many to each as `RoiJob::counts` says.
  static constexpr int kImageByCounts = -2;

  RoiMatrix rows;
  int first_box = 0;
  int size = 0;
  int image = kImageInRow;
};

/// RoI align or RoI pool. The forward pass reads the feature maps in `map` and writes `pooled`. In
/// the backward pass both hold gradients, and swap roles. A "cell" is one position of a feature
/// map, and a "bin" one position of a box's output.
struct RoiJob {
  VOXAUG_OPERATION(RoiJob);
  RoiKind kind = RoiKind::kAlign;
  DType dtype = DType::kFloat32;
  /// If set, cell i covers [i, i + 1), and a box excludes its end.
  bool aligned = false;
  /// If set, a box's first coordinate runs along the first spatial axis, instead of the last.
  bool array_order = false;
  int rank = 2;
  /// Samples along each axis of a bin. Zero or less means about one a cell.
  int sampling_ratio = 0;
  double scale = 1;

  int images = 0;
  int channels = 0;
  int boxes = 0;
  std::array<int, kRoiAxes> cells{1, 1, 1};
  std::array<int, kRoiAxes> bins{1, 1, 1};

  /// The span itself is on the host.
  std::span<const RoiList> lists;
  RoiMatrix counts;

  RoiArray map;
  RoiArray pooled;
  /// For pooling: each maximum's `cell_number` as int32, or -1. Optional in the forward pass.
  RoiArray argmax;

  VOXAUG_HD int cell_number(int z, int y, int x) const {
    return (((z * cells[1]) + y) * cells[2]) + x;
  }
};

/// Writes the gradient of `map` from that of `pooled`.
struct RoiBackwardJob : RoiJob {
  VOXAUG_OPERATION(RoiBackwardJob);
};

/// A box as it was given, with its coordinates put in the order of the axes.
struct RoiBox {
  /// Further out than this, even a double cannot place samples to within a cell.
  static constexpr double kFarthest = 0x1p48;

  double image = 0;
  std::array<double, kRoiAxes> low{};
  std::array<double, kRoiAxes> high{};

  VOXAUG_HD bool has_image(const RoiJob& job) const {
    return image >= 0 && image < job.images && static_cast<int>(image) == image;
  }

  VOXAUG_HD bool is_finite(const RoiJob& job) const {
    // Neither a coordinate nor its scaled value may be far out. NaN fails every comparison.
    const double limit = job.scale > 1 ? kFarthest / job.scale : kFarthest;
    bool finite = true;
    for (int axis = 0; axis < kRoiAxes; ++axis)
      finite &=
          low[axis] > -limit && low[axis] < limit && high[axis] > -limit && high[axis] < limit;
    return finite;
  }
};

/// The image that `job.counts` gives a box, or -1 if they do not add up to the number of boxes.
VOXAUG_HD int image_by_counts(const RoiJob& job, int box) {
  int found = -1;
  double total = 0;
  for (int image = 0; image < job.images; ++image) {
    const double count = job.counts(image, 0);
    if (count < 0) return -1;
    total += count;
    if (found < 0 && box < total) found = image;
  }
  return total == job.boxes ? found : -1;
}

VOXAUG_HD RoiBox read_box(const RoiJob& job, const RoiList& list, int row) {
  RoiBox box{.image = static_cast<double>(list.image)};
  if (list.image == RoiList::kImageInRow) box.image = list.rows(row, 0);
  if (list.image == RoiList::kImageByCounts) box.image = image_by_counts(job, row);
  const int first_column = list.image == RoiList::kImageInRow ? 1 : 0;
  for (int axis = 0; axis < kRoiAxes; ++axis) {
    const int from_last = kRoiAxes - 1 - axis;
    if (from_last >= job.rank) continue;
    const int column = first_column + (job.array_order ? job.rank - 1 - from_last : from_last);
    box.low[axis] = list.rows(row, column);
    box.high[axis] = list.rows(row, column + job.rank);
  }
  return box;
}

/// Calls `visitor(T{})` with the type of the job's elements.
template <class Visitor>
void visit_elements(const RoiJob& job, const Visitor& visitor) {
  switch (job.dtype) {
    case DType::kFloat16: return visitor(Float16{});
    case DType::kBFloat16: return visitor(BFloat16{});
    case DType::kFloat64: return visitor(double{});
    default: return visitor(float{});
  }
}

}  // namespace voxaug::detail
