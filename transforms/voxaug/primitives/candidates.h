#pragma once

#include "voxaug/core/random.h"
#include "voxaug/pipeline/run.h"

namespace voxaug::detail {

/// The voxels on which a patch may be centred: a `VoxelIndex`, or a list of flat positions.
class Candidates {
 public:
  explicit Candidates(const VoxelIndex& index)
      : item_(index), shape_(index.grid().shape), size_(index.size()) {}

  /// Throws unless `item` is a `VoxelIndex` built on `grid`, or a list of integers.
  Candidates(Item item, const Grid& grid);

  std::int64_t size() const { return size_; }

  Dims at(std::int64_t k, Queue& queue) const;
  /// Draws one uniformly.
  Dims draw(Random& random, Queue& queue) const { return at(random.below(size_), queue); }

  BitMask mask(Queue& queue) const;

 private:
  std::int64_t checked(std::int64_t position) const;
  std::int64_t position(std::int64_t k, Queue& queue) const;

  Item item_;
  Dims shape_;
  std::int64_t size_ = 0;
};

}  // namespace voxaug::detail
