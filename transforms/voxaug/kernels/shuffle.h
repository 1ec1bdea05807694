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
    /// The offset of the box's first voxel, in elements.
    std::int64_t offset;
    int voxels;
    /// The box's size along the last two axes.
    std::array<int, 2> size;
  };

  /// Contiguous. The strides are those of the two axes before the last.
  void* target = nullptr;
  DType dtype = DType::kFloat32;
  std::array<std::int64_t, 2> strides{};
  const Box* boxes = nullptr;
  int box_count = 0;
  int largest_box = 0;
  /// A permutation for each box in turn: voxel i of the box gets the value of its voxel `order[i]`.
  const int* order = nullptr;

  /// The offset of one row of a box, in elements.
  VOXAUG_HD std::int64_t start_of(const Box& box, int row) const {
    return box.offset + (row / box.size[0] * strides[0]) + (row % box.size[0] * strides[1]);
  }

  /// The rows or the columns of a box that a thread takes.
  struct Share {
    int first = 0;
    int step = 1;
  };

  /// `wait()` waits for the other threads. `scratch` has room for the largest box.
  template <class Wait>
  VOXAUG_HD void work(Share rows, Share columns, std::uint64_t* scratch, const Wait& wait) const {
    visit_bits(dtype, [&]<class Bits>(Bits) {
      const int* sources = order;
      for (int k = 0; k < box_count; sources += boxes[k++].voxels) {
        const Box box = boxes[k];
        const auto each_voxel = [&](const auto& use) {
          for (int row = rows.first; row * std::int64_t{box.size[1]} < box.voxels;
               row += rows.step) {
            Bits* voxels = static_cast<Bits*>(target) + start_of(box, row);
            for (int i = columns.first; i < box.size[1]; i += columns.step)
              use(voxels[i], (row * box.size[1]) + i);
          }
          wait();
        };
        each_voxel([&](Bits voxel, int number) { scratch[number] = voxel; });
        each_voxel(
            [&](Bits& voxel, int number) { voxel = static_cast<Bits>(scratch[sources[number]]); });
      }
    });
  }
};

}  // namespace voxaug::detail
