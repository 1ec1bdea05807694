#pragma once

#include <array>
#include <bit>

#include "voxaug/kernels/convert.h"
#include "voxaug/kernels/pass.h"
#include "voxaug/kernels/shared_int.h"

namespace voxaug::detail {

/// Finds the size and the bounding box of each class of a label, except 0 and NaN.
struct CensusJob {
  VOXAUG_OPERATION(CensusJob);
  /// Each work item handles this many voxels of a row.
  static constexpr int kPiece = 64;

  /// A slot of a hash table, which starts as zeros.
  struct Entry {
    /// The bits of the class as a double.
    Count key;
    Count voxels;
    /// The bounding box. `start` counts from the far end of each axis, so that an atomic maximum
    /// updates both.
    std::array<int, 3> start;
    std::array<int, 3> end;
  };

  /// Contiguous (channel, x, y, z). A box covers all channels.
  const void* label = nullptr;
  DType dtype = DType::kUInt8;
  std::int64_t channels = 1;
  std::array<int, 3> shape{1, 1, 1};
  /// A hash table of 2^`slot_bits` entries. One extra entry counts the voxels that found no slot.
  Entry* table = nullptr;
  unsigned slot_bits = 0;

  VOXAUG_HD int pieces() const { return (shape[2] + kPiece - 1) / kPiece; }
  VOXAUG_HD std::int64_t count() const { return channels * shape[0] * shape[1] * pieces(); }

  VOXAUG_HD void operator()(std::int64_t piece) const {
    const std::int64_t row = piece / pieces();
    const int first = static_cast<int>(piece % pieces()) * kPiece;
    const int last = shape[2] - first < kPiece ? shape[2] : first + kPiece;
    for (int z = first, end = first; z < last; z = end) {
      double value = 0;
      visit_dtype(dtype, [&]<class T>(T) {
        value = convert<double>(static_cast<const T*>(label)[(row * shape[2]) + z]);
      });
      visit_bits(dtype, [&]<class Bits>(Bits) {
        const Bits* voxels = static_cast<const Bits*>(label) + (row * shape[2]);
        for (end = z + 1; end < last && voxels[end] == voxels[z];) ++end;
      });
      if (value < 0 || value > 0) add_run(entry_of(std::bit_cast<Count>(value)), row, z, end);
    }
  }

 private:
  VOXAUG_HD Entry& entry_of(Count key) const {
    constexpr int kMostProbes = 64;
    const Count slots = Count{1} << slot_bits;
    Count slot = ((key ^ (key >> 32U)) * 0x9E3779B97F4A7C15U) >> (64 - slot_bits);
    for (int probe = 0; probe < kMostProbes; ++probe, slot = (slot + 1) % slots) {
      const SharedCount held{table[slot].key};
      const Count seen = held.load_cached();
      if (seen == key || (seen == 0 && (held.replace(0, key) || held.load() == key)))
        return table[slot];
    }
    return table[slots];
  }

  VOXAUG_HD void add_run(Entry& entry, std::int64_t row, int z, int end) const {
    const std::array low{static_cast<int>(row / shape[1] % shape[0]),
                         static_cast<int>(row % shape[1]), z};
    SharedCount{entry.voxels}.add(end - z);
    VOXAUG_UNROLL
    for (int axis = 0; axis < 3; ++axis) {
      SharedInt{entry.start[axis]}.raise_to(shape[axis] - low[axis]);
      SharedInt{entry.end[axis]}.raise_to(axis == 2 ? end : low[axis] + 1);
    }
  }
};

}  // namespace voxaug::detail
