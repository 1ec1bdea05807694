#pragma once

#include <vector>

#include "voxaug/core/bit_mask.h"
#include "voxaug/core/run_list.h"
#include "voxaug/primitives/cropping.h"

namespace voxaug::detail {

/// The union of some regions. Its voxels are counted and selected slab by slab, between the faces
/// of the regions, so the cost does not depend on the size of the grid.
class RegionUnion {
 public:
  /// The regions lie within `shape`, and none is empty.
  RegionUnion(std::vector<Region> regions, const Dims& shape);

  /// The number of voxels inside the union, or outside it if `inside` is false.
  std::int64_t count(bool inside) const { return inside ? count_ : shape_.product() - count_; }
  /// The position of the k-th of those voxels in C order.
  Dims select(bool inside, std::int64_t k) const;

  BitMask mask() const;

 private:
  using Subset = std::vector<const Region*>;

  /// Splits `axis` into intervals over which the same regions of `subset` are present, and calls
  /// `visit(start, end, covering)` for each until it returns true.
  template <class Visitor>
  void for_each_slab(const Subset& subset, int axis, Visitor visit) const;
  /// The voxels that `subset` covers on the axes from `axis` on.
  std::int64_t count(const Subset& subset, int axis) const;
  void list_runs(const Subset& subset, int axis, std::int64_t first, RunList& runs) const;
  Subset all() const;

  /// Sorted by their start on the last axis.
  std::vector<Region> regions_;
  Dims shape_;
  std::int64_t count_ = 0;
};

}  // namespace voxaug::detail
