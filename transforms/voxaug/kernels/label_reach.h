// Dilation and erosion of all the classes of a label at once, by an ellipsoid. Each voxel finds its
// squared distance from another class, along one axis after another.

#pragma once

#include <array>
#include <limits>

#include "voxaug/kernels/convert.h"
#include "voxaug/kernels/pass.h"

namespace voxaug::detail {

/// The pass along one axis, on contiguous (outer, length, inner) arrays. Positions outside the
/// array are ignored.
struct ReachJob {
  VOXAUG_OPERATION(ReachJob);

  /// Erosion looks for the nearest voxel of another class, and dilation for the nearest of any
  /// class but 0. Of two that are equally near the lower class wins.
  bool erodes = false;
  DType dtype = DType::kUInt8;
  std::int64_t outer = 1;
  int length = 1;
  int inner = 1;
  /// The squared radius, the squared length of one step along the axis, and the radius in steps.
  float limit = 1;
  float step = 1;
  int reach = 0;

  const void* classes = nullptr;
  /// The squared distances from the previous pass. Null on the first axis.
  const float* squares = nullptr;
  /// The outputs, which may be null. An erosion writes classes only on the last axis. No job writes
  /// squared distances on the last axis.
  void* new_classes = nullptr;
  float* new_squares = nullptr;

  /// Rows run along the last axis of the label.
  VOXAUG_HD Rows rows() const {
    return inner == 1 ? Rows{outer, length, reach + 1} : Rows{outer * length, inner, reach + 1};
  }

  template <int kMost>
  VOXAUG_HD void work(std::int64_t row, int first, int count) const {
    visit_bits(dtype, [&]<class Bits>(Bits) {
      erodes ? search<true, Bits, kMost>(row, first, count)
             : search<false, Bits, kMost>(row, first, count);
    });
  }

 private:
  template <bool kErodes, class Bits, int kMost>
  VOXAUG_HD void search(std::int64_t row, int first, int count) const {
    constexpr float kBeyond = std::numeric_limits<float>::infinity();
    const std::int64_t start = (row * rows().length) + first;
    const Bits* own = static_cast<const Bits*>(classes) + start;
    // NOLINTBEGIN(*-member-init): written before they are read.
    std::array<float, kMost> nearest;
    std::array<Bits, kMost> found;
    // NOLINTEND(*-member-init)
    for (int i = 0; i < count; ++i) {
      nearest[i] = kBeyond;
      found[i] = own[i];
    }
    const int position = inner == 1 ? first : static_cast<int>(row % length);
    for (int offset = -reach; offset <= reach; ++offset) {
      // The part of the piece whose neighbours at this offset lie inside.
      const int room = length - position - offset;
      const int begin = position + offset >= 0 ? 0 : inner == 1 ? -(position + offset) : count;
      const int end = room >= count || (inner > 1 && room > 0) ? count : room;
      const std::int64_t shift = std::int64_t{offset} * inner;
      const float along = step * static_cast<float>(offset) * static_cast<float>(offset);
      const auto offer = [&](const auto& square_at) {
        if (kMost == 1 && begin >= end) return;
        // With constant bounds, the GPU keeps the arrays in registers.
        for (int i = kMost == 1 ? 0 : begin; i < (kMost == 1 ? 1 : end); ++i) {
          const Bits other = own[shift + i];
          const bool is_sought = other != (kErodes ? own[i] : 0);
          const float square = along + square_at(i, is_sought);
          const bool wins = square < nearest[i] || (square == nearest[i] && other < found[i]);
          if (!kErodes) found[i] = wins ? other : found[i];
          nearest[i] = square < nearest[i] ? square : nearest[i];
        }
      };
      if (squares == nullptr) {
        offer([](int, bool is_sought) { return is_sought ? 0 : kBeyond; });
      } else {
        offer([&](int i, bool is_sought) {
          const float earlier = squares[start + shift + i];
          return kErodes && is_sought ? 0 : earlier;
        });
      }
    }
    if (new_squares != nullptr) {
      for (int i = 0; i < count; ++i) new_squares[start + i] = nearest[i];
    }
    if (new_classes == nullptr) return;
    for (int i = 0; i < count; ++i)
      static_cast<Bits*>(new_classes)[start + i] = (nearest[i] <= limit) != kErodes ? found[i] : 0;
  }
};

}  // namespace voxaug::detail
