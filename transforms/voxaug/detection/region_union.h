#pragma once

#include <vector>

#include "voxaug/core/bit_mask.h"
#include "voxaug/core/run_list.h"
#include "voxaug/primitives/cropping.h"

namespace voxaug::detail {

/// The voxels that lie in any of some regions. They are counted and picked slab by slab, between
/// the faces of the regions, so the size of the grid costs nothing.
class RegionUnion {
 public:
  /// The regions lie within `shape`, and none is empty.
  RegionUnion(std::vector<Region> regions, const Dims& shape);

  /// How many voxels lie inside it, or outside.
  std::int64_t count(bool inside) const { return inside ? count_ : shape_.product() - count_; }
  /// The k-th of those in C order.
  Dims select(bool inside, std::int64_t k) const;

  BitMask mask() const;

 private:
  using Subset = std::vector<const Region*>;

  /// Calls `visit(start, end, covering)` for each stretch of `axis` over which it stays the same
  /// which of `subset` cover it, until that returns true.
  template <class Visitor>
  void for_each_slab(const Subset& subset, int axis, Visitor visit) const;
  /// The voxels that `subset` covers on the axes from `axis` on.
  std::int64_t count(const Subset& subset, int axis) const;
  void list_runs(const Subset& subset, int axis, std::int64_t first, RunList& runs) const;
  Subset all() const;

  /// By their start on the last axis.
  std::vector<Region> regions_;
  Dims shape_;
  std::int64_t count_ = 0;
};

}  // namespace voxaug::detail
