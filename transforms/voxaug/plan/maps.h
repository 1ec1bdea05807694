// The two ways in which a plan says where to sample its source.

#pragma once

#include <array>
#include <variant>
#include <vector>

#include "voxaug/core/affine.h"
#include "voxaug/core/tensor.h"
#include "voxaug/kernels/warp.h"

namespace voxaug::detail {

/// The voxels of an axis from `first` up to `end`, outside which none is read.
struct Footprint {
  std::int64_t first;
  std::int64_t end;
};

/// What it takes to show the `wanted` positions, which may lie beyond an axis of `size` voxels.
Footprint footprint_of(Footprint wanted, std::int64_t size, Boundary boundary);

/// An axis, and whether it is walked from its end.
struct Heading {
  int axis = 0;
  bool descends = false;
};

/// For each sample along one axis, `width` voxels of the source and their weights.
struct AxisTaps {
  int width = 1;
  std::vector<int> index;
  /// Not needed where the map does not blend.
  std::vector<double> weight;

  /// Leaves an axis as it is.
  static AxisTaps identity(std::int64_t length);

  int size() const { return static_cast<int>(index.size() / width); }
};

/// Each spatial axis maps on its own.
struct SeparableMap {
  bool blends = false;
  std::vector<AxisTaps> axes;

  Dims shape() const;
  /// Keeps `length` samples of the grid along `axis`, from `start` on.
  void crop(int axis, std::int64_t start, std::int64_t length);
  /// The footprint on an axis of `size` voxels. From now on the map expects a source cropped to it.
  Footprint trim_source(int axis, std::int64_t size);
  /// The way over the grid that follows `on_source` most closely.
  Heading follow(Heading on_source) const;
};

/// An affine map from a grid to the source, after a displacement if there is one.
class WarpMap {
 public:
  WarpMap(const Dims& shape, const Affine& to_source, const Reader& reader);

  /// Throws if `to_source` takes the grid absurdly far away.
  static void require_within_reach(const Dims& shape, const Affine& to_source);

  /// Adds `gain` times the vectors of `field`, a (component, *shape) float32 array, to the points.
  /// With `knots` on its device, one for each plane of the grid, it may have other planes.
  void displace(const Tensor& field, const Affine& gain, const Displacement::Knot* knots = nullptr);

  const Dims& shape() const { return shape_; }
  const Reader& reader() const { return reader_; }
  bool is_displaced() const { return displacement_.field != nullptr; }
  std::span<const std::byte> field() const { return field_; }

  /// As in `SeparableMap`. A displaced map cannot be cropped.
  void crop(int axis, std::int64_t start, std::int64_t length);
  Footprint trim_source(int axis, std::int64_t size);
  Heading follow(Heading on_source) const;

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
