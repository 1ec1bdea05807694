#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <limits>

#include "voxaug/kernels/convert.h"
#include "voxaug/kernels/operation.h"

namespace voxaug {

/// What the two halves of a row of coordinates stand for.
enum class BoxFormat : std::uint8_t { kCorners, kCornerAndSize, kCentreAndSize };

}  // namespace voxaug

namespace voxaug::detail {

// Maximum and minimum of numbers that are not NaN. Each form is one instruction on its processor.

template <class Real>
VOXAUG_HD Real larger(Real a, Real b) {
#ifdef __CUDA_ARCH__
  return fmax(a, b);
#else
  return a > b ? a : b;
#endif
}

template <class Real>
VOXAUG_HD Real smaller(Real a, Real b) {
#ifdef __CUDA_ARCH__
  return fmin(a, b);
#else
  return a < b ? a : b;
#endif
}

/// A box with exclusive ends. In 2D its volume is its area. A box of zeros overlaps nothing.
template <class Number, int kAxisCount>
struct Box {
  using Real = Number;
  static constexpr int kAxes = kAxisCount;

  std::array<Real, kAxes> low;
  std::array<Real, kAxes> high;
  Real volume;

  VOXAUG_HD void measure() {
    volume = high[0] - low[0];
    for (int axis = 1; axis < kAxes; ++axis) volume *= high[axis] - low[axis];
  }

  /// A NaN or an infinity in any coordinate shows in the volume.
  VOXAUG_HD bool is_finite() const { return std::abs(volume) <= std::numeric_limits<Real>::max(); }
};

/// The volumes of the intersection and the union of two finite boxes.
template <class Real>
struct Overlap {
  Real common;
  Real joint;

  VOXAUG_HD Real iou() const { return common > 0 ? common / joint : 0; }

  /// True whenever `iou() > threshold`, and seldom otherwise, without the division. No tolerance is
  /// needed, since rounding is monotonic.
  VOXAUG_HD bool may_exceed(Real threshold) const {
    return common >= larger(threshold * joint, std::numeric_limits<Real>::denorm_min());
  }
};

/// Gives the same bits for either order of the boxes.
template <class Real, int kAxes>
VOXAUG_HD Overlap<Real> overlap(const Box<Real, kAxes>& a, const Box<Real, kAxes>& b) {
  Real common = 1;
  for (int axis = 0; axis < kAxes; ++axis) {
    const Real side = smaller(a.high[axis], b.high[axis]) - larger(a.low[axis], b.low[axis]);
    common *= larger(side, Real{0});
  }
  return {.common = common, .joint = a.volume + b.volume - common};
}

/// The IoU of any two boxes: NaN unless both are finite.
template <class Real, int kAxes>
VOXAUG_HD Real iou_or_nan(const Box<Real, kAxes>& a, const Box<Real, kAxes>& b) {
  const Real iou = overlap(a, b).iou();
  return a.is_finite() && b.is_finite() ? iou : std::numeric_limits<Real>::quiet_NaN();
}

/// Which `Box` a job computes with.
struct BoxType {
  int axes = 2;
  bool is_double = false;

  /// Calls `visitor` with a box of that type.
#ifdef __NVCC__
#pragma nv_exec_check_disable
#endif
  template <class Visitor>
  VOXAUG_HD decltype(auto) visit(const Visitor& visitor) const {
    if (is_double) return axes == 2 ? visitor(Box<double, 2>{}) : visitor(Box<double, 3>{});
    return axes == 2 ? visitor(Box<float, 2>{}) : visitor(Box<float, 3>{});
  }
};

/// The caller's boxes, one a row, of any type and strides.
struct BoxRows {
  const void* data = nullptr;
  std::int64_t row_stride = 0;
  std::int64_t column_stride = 0;
  int count = 0;
  DType dtype = DType::kFloat32;

  /// `offset` counts elements from `data` to the first row.
  template <class BoxT>
  VOXAUG_HD BoxT read(std::int64_t row, BoxFormat format = BoxFormat::kCorners,
                      std::int64_t offset = 0) const {
    using Real = BoxT::Real;
    BoxT box{};
    visit_dtype(dtype, [&]<class T>(T) {
      const T* values = static_cast<const T*>(data) + offset + (row * row_stride);
      for (int axis = 0; axis < BoxT::kAxes; ++axis) {
        box.low[axis] = convert<Real>(values[axis * column_stride]);
        box.high[axis] = convert<Real>(values[(BoxT::kAxes + axis) * column_stride]);
      }
    });
    for (int axis = 0; axis < BoxT::kAxes; ++axis) {
      if (format == BoxFormat::kCornerAndSize) box.high[axis] += box.low[axis];
      if (format == BoxFormat::kCentreAndSize) {
        const Real half = box.high[axis] / 2;
        box.high[axis] = box.low[axis] + half;
        box.low[axis] -= half;
      }
    }
    box.measure();
    return box;
  }
};

/// Fills `output` with IoUs. It is contiguous, not empty, and (images, rows.count, columns.count).
struct BoxIouJob {
  VOXAUG_OPERATION(BoxIouJob);
  BoxType type;
  BoxFormat format = BoxFormat::kCorners;
  BoxRows rows;
  BoxRows columns;
  std::int64_t images = 1;
  /// Elements from one image's boxes to the next's.
  std::int64_t rows_image_stride = 0;
  std::int64_t columns_image_stride = 0;
  void* output = nullptr;
  /// Whether the output is float64, which needs `type.is_double`. Otherwise it is float32.
  bool output_is_double = false;
};

}  // namespace voxaug::detail
