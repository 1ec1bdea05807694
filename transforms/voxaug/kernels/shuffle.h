#pragma once

#include <array>

#include "voxaug/kernels/convert.h"
#include "voxaug/kernels/operation.h"

namespace voxaug::detail {

/// Puts the voxels within boxes into another order, in place, one box after another.
struct ShuffleJob {
  VOXAUG_OPERATION(ShuffleJob);
  static constexpr Target kTarget = Target::kChanged;

  struct Box {
    /// Of its first voxel, in elements.
    std::int64_t offset;
    int voxels;
    /// Along the last two axes.
    std::array<int, 2> size;
  };

  /// Contiguous. The strides are those of the two axes before the last.
  void* target = nullptr;
  DType dtype = DType::kFloat32;
  std::array<std::int64_t, 2> strides{};
  const Box* boxes = nullptr;
  int box_count = 0;
  int largest_box = 0;
  /// For each voxel of each box in turn, the number within that box of the one that it becomes.
  const int* order = nullptr;

  /// A thread takes every `step`-th voxel from `first` on, and `wait()` waits for the others.
  /// `scratch` has room for the largest box.
  template <class Wait>
  VOXAUG_HD void work(int first, int step, std::uint64_t* scratch, const Wait& wait) const {
    visit_bits(dtype, [&]<class Bits>(Bits) {
      const int* sources = order;
      for (int k = 0; k < box_count; sources += boxes[k++].voxels) {
        const Box box = boxes[k];
        const auto voxel = [&](int number) -> Bits& {
          const int row = number / box.size[1];
          return static_cast<Bits*>(
              target)[box.offset + (row / box.size[0] * strides[0]) +
                      (row % box.size[0] * strides[1]) + (number % box.size[1])];
        };
        for (int i = first; i < box.voxels; i += step) scratch[i] = voxel(sources[i]);
        wait();
        for (int i = first; i < box.voxels; i += step) voxel(i) = static_cast<Bits>(scratch[i]);
        wait();
      }
    });
  }
};

}  // namespace voxaug::detail
