#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "voxaug/core/bit_mask.h"
#include "voxaug/core/geometry.h"
#include "voxaug/core/ranked_bits.h"
#include "voxaug/core/run_list.h"

namespace voxaug {

/// A set of voxels of one grid, kept on the host. It reads like the ascending list of their flat
/// C-order positions, in a small fraction of that list's memory. Copies share the data.
class VoxelIndex {
 public:
  VoxelIndex(const Grid& grid, BitMask mask);
  VoxelIndex(const Grid& grid, detail::RankedBits bits);
  /// Stored run-length encoded, unless a bit mask would be smaller.
  VoxelIndex(const Grid& grid, detail::RunList runs);

  const Grid& grid() const;
  /// How many voxels the set holds.
  std::int64_t size() const;
  /// The memory that it takes.
  std::size_t bytes() const;

  /// The flat position of the k-th voxel.
  std::int64_t operator[](std::int64_t k) const;
  /// All flat positions, as int64.
  Tensor positions() const;
  BitMask mask() const;

  /// A versioned form for storage, which every later release reads.
  std::string encode() const;
  static VoxelIndex decode(std::string_view encoded);

 private:
  struct Data;
  std::shared_ptr<const Data> data_;
};

}  // namespace voxaug
