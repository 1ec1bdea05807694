// The two kinds of map from a plan's output grid to its source: separable, and affine (a warp).

#pragma once

#include <array>
#include <variant>
#include <vector>

#include "voxaug/core/affine.h"
#include "voxaug/core/tensor.h"
#include "voxaug/kernels/warp.h"

namespace voxaug::detail {

/// The range [first, end) of one source axis that contains every voxel read.
struct Footprint {
  std::int64_t first;
  std::int64_t end;
};

/// The voxels that must be read to give the `wanted` positions. These may lie outside the axis of
/// `size` voxels, where `boundary` says how it is padded.
Footprint footprint_of(Footprint wanted, std::int64_t size, Boundary boundary);

/// A direction of travel: an axis, and whether it is traversed from its last voxel to its first.
struct Traversal {
  int axis = 0;
  bool descends = false;
};

/// The interpolation table of one axis. Each output sample has `width` taps, and a tap is the index
/// of a source voxel with its weight.
struct AxisTaps {
  int width = 1;
  std::vector<int> index;
  /// Unused unless `SeparableMap::blends` is set.
  std::vector<double> weight;

  /// Leaves an axis as it is.
  static AxisTaps identity(std::int64_t length);

  int size() const { return static_cast<int>(index.size() / width); }
};

/// A resampling in which each spatial axis is mapped independently, by its own table of taps.
struct SeparableMap {
  /// Whether samples are weighted sums of their taps. Otherwise each copies a single voxel.
  bool blends = false;
  std::vector<AxisTaps> axes;

  Dims shape() const;
  /// Keeps `length` samples of the grid along `axis`, from `start` on.
  void crop(int axis, std::int64_t start, std::int64_t length);
  /// Returns the footprint on a source axis of `size` voxels, and changes the map to expect a
  /// source that is cropped to it.
  Footprint trim_source(int axis, std::int64_t size);
  /// The direction on the output grid that best matches the direction `on_source`.
  Traversal follow(Traversal on_source) const;
};

/// An affine map from a grid to the source, after a displacement if there is one.
class WarpMap {
 public:
  WarpMap(const Dims& shape, const Affine& to_source, const Reader& reader);

  /// Throws if `to_source` is not finite, or maps the grid beyond 2^30 voxels.
  static void require_within_reach(const Dims& shape, const Affine& to_source);

  /// Adds `gain` times the vectors of `field`, a (component, *shape) float32 array, to the points.
  /// The field may have another number of planes than the grid if `knots` is given: an array on the
  /// field's device that places each plane of the grid between two planes of the field.
  void displace(const Tensor& field, const Affine& gain, const Displacement::Knot* knots = nullptr);

  const Dims& shape() const { return shape_; }
  const Reader& reader() const { return reader_; }
  bool is_displaced() const { return displacement_.field != nullptr; }
  std::span<const std::byte> field() const { return field_; }

  /// These three work as in `SeparableMap`. A displaced map cannot be cropped.
  void crop(int axis, std::int64_t start, std::int64_t length);
  Footprint trim_source(int axis, std::int64_t size);
  Traversal follow(Traversal on_source) const;

  /// Fills in the geometry of a job whose output walks the grid as `walks` say.
  void describe(WarpJob& job, const std::array<Walk, 3>& walks) const;

 private:
  int absent() const { return 3 - shape_.size(); }

  Dims shape_;
  Reader reader_;
  // As in a job, any axes that the data lacks come first.
  Point origin_{};
  std::array<Point, 3> steps_{};
  Displacement displacement_;
  std::span<const std::byte> field_;
};

using Map = std::variant<SeparableMap, WarpMap>;

}  // namespace voxaug::detail
