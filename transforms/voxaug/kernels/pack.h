#pragma once

#include <cstdint>

#include "voxaug/kernels/convert.h"
#include "voxaug/kernels/operation.h"

namespace voxaug::detail {

/// A yes-or-no question about a voxel.
struct VoxelTest {
  enum class Kind : std::uint8_t {
    kAny,
    kNonZero,
    kAbove,
    /// Tests bit `bit` of (class + 1). A value that is not a whole number in [0, `operand`) fails.
    kClassBit,
  };

  Kind kind = Kind::kNonZero;
  double operand = 0;
  unsigned bit = 0;

  /// Calls `visitor` with this test as a predicate on `T`, which keeps the choice out of its loop.
  template <class T, class Visitor>
  VOXAUG_HD void visit(const Visitor& visitor) const {
    using Real = std::conditional_t<fits_float(dtype_of<T>()), float, double>;
    // As in torch, a threshold is rounded to the floating type that it is compared with.
    using Threshold = std::conditional_t<kIsHalf<T>, T, Real>;
    const auto limit = convert<Real>(convert<Threshold>(operand));
    const auto classes = static_cast<Real>(operand);
    switch (kind) {
      case Kind::kAny: return visitor([](T) { return true; });
      case Kind::kNonZero: return visitor([](T value) { return convert<bool>(value); });
      case Kind::kAbove: return visitor([limit](T value) { return convert<Real>(value) > limit; });
      case Kind::kClassBit:
        return visitor([classes, mask = 1U << bit](T value) {
          const auto real = convert<Real>(value);
          const int number = static_cast<int>(real >= 0 && real < classes ? real : Real{-1});
          return (static_cast<unsigned>(static_cast<Real>(number) == real ? number + 1 : 0) &
                  mask) != 0;
        });
    }
  }
};

/// Sets bit i of `words` where voxel i passes the test in any channel. Each channel is contiguous.
/// The bits past the last voxel are cleared.
struct PackJob {
  VOXAUG_OPERATION(PackJob);
  static constexpr int kBlockVoxels = 4096;

  const void* source = nullptr;
  DType dtype = DType::kFloat32;
  int channels = 1;
  std::int64_t channel_stride = 0;
  std::int64_t voxels = 0;
  VoxelTest test;
  /// If given, voxels whose bit is set here fail the test.
  const std::uint64_t* excluded = nullptr;
  std::uint64_t* words = nullptr;
  /// If given, gets the number of bits that are set in each block.
  std::uint16_t* counts = nullptr;

  VOXAUG_HD std::int64_t blocks() const { return (voxels + kBlockVoxels - 1) / kBlockVoxels; }
};

}  // namespace voxaug::detail
