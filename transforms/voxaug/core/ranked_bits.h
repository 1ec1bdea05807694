#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "voxaug/core/bit_mask.h"

namespace voxaug::detail {

/// A set of positions as a bit mask, with a rank table that finds the k-th of them quickly.
class RankedBits {
 public:
  static constexpr int kBlockBits = 4096;

  explicit RankedBits(BitMask mask);
  /// `counts` says how many bits are set in each block, which saves reading them.
  RankedBits(BitMask mask, std::span<const std::uint16_t> counts);

  const BitMask& mask() const { return mask_; }
  std::int64_t count() const { return ranks_.back(); }
  std::size_t bytes() const {
    return mask_.words().size_bytes() + (ranks_.size() * sizeof(std::int64_t));
  }

  /// How many bits are set before a block.
  std::int64_t rank_of(std::size_t block) const { return ranks_[block]; }

  /// The k-th position in ascending order. Needs `0 <= k < count()`.
  std::int64_t select(std::int64_t k) const;
  /// Writes all `count()` positions, ascending.
  void list(std::int64_t* positions) const;

 private:
  BitMask mask_;
  /// How many bits are set before each block of words, and then the total.
  std::vector<std::int64_t> ranks_;
};

}  // namespace voxaug::detail
