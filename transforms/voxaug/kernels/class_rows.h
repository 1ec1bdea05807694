#pragma once

#include <array>

#include "voxaug/kernels/convert.h"

namespace voxaug::detail {

/// One class of a label, seen as rows of words with a bit for each voxel.
struct ClassRows {
  static constexpr int kWordBits = 64;

  /// Contiguous (channel, x, y, z).
  void* label = nullptr;
  DType dtype = DType::kUInt8;
  std::uint64_t class_bits = 0;
  std::int64_t channels = 1;
  std::array<int, 3> shape{1, 1, 1};

  VOXAUG_HD int row_words() const { return ((shape[2] - 1) / kWordBits) + 1; }
  VOXAUG_HD std::int64_t words() const { return channels * shape[0] * shape[1] * row_words(); }
  /// How many voxels word `k` of a row holds.
  VOXAUG_HD int bits_in(int k) const {
    return k + 1 < row_words() ? kWordBits : shape[2] - (k * kWordBits);
  }

  /// Calls `visit(voxel, bit, the class's value)` for each voxel of a word.
  template <class Visitor>
  VOXAUG_HD void for_each_voxel(std::int64_t word, const Visitor& visit) const {
    const auto k = static_cast<int>(word % row_words());
    visit_bits(dtype, [&]<class Bits>(Bits) {
      Bits* voxels = static_cast<Bits*>(label) + (word / row_words() * shape[2]) + (k * kWordBits);
      for (int i = 0; i < bits_in(k); ++i)
        visit(voxels[i], std::uint64_t{1} << i, static_cast<Bits>(class_bits));
    });
  }

  VOXAUG_HD std::uint64_t pack(std::int64_t word) const {
    std::uint64_t bits = 0;
    for_each_voxel(
        word, [&](auto voxel, std::uint64_t bit, auto own) { bits |= voxel == own ? bit : 0; });
    return bits;
  }
};

}  // namespace voxaug::detail
