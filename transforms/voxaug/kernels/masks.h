#pragma once

#include <array>
#include <cstdint>

#include "voxaug/kernels/convert.h"
#include "voxaug/kernels/operation.h"

namespace voxaug::detail {

/// A stack of masks has the axes (mask, depth, height, width). 2D masks have depth 1.
inline constexpr int kMaskAxes = 4;

using MaskShape = std::array<int, kMaskAxes>;
using MaskStrides = std::array<std::int64_t, kMaskAxes>;

VOXAUG_HD std::int64_t offset_of(const MaskStrides& strides, int mask, int z, int y, int x) {
  return (mask * strides[0]) + (z * strides[1]) + (y * strides[2]) + (x * strides[3]);
}

/// A stack of masks, stored as elements or as bits.
///
/// `strides` locate an element or, for packed masks, a row of bytes in which `bit_strides` locate a
/// bit. That covers rows packed by NumPy, a BitMask over all the axes, and integers with a mask in
/// each bit.
struct MaskSource {
  enum class Coding : std::uint8_t { kElements, kLowBitFirst, kHighBitFirst };

  const std::uint8_t* data = nullptr;
  Coding coding = Coding::kElements;
  /// `kUInt8` for masks that are stored as bits.
  DType dtype = DType::kUInt8;
  MaskShape extent{};
  /// In bytes.
  MaskStrides strides{};
  MaskStrides bit_strides{};
  /// The distance between consecutive bytes in a row of bits.
  std::int64_t byte_stride = 1;

  VOXAUG_HD bool is_packed() const { return coding != Coding::kElements; }
  bool empty() const {
    return extent[0] == 0 || extent[1] == 0 || extent[2] == 0 || extent[3] == 0;
  }

  /// Calls `visitor(Lane{})` with a type that holds any of the values. Going through these four
  /// spares a conversion for each pair of types.
  template <class Visitor>
  VOXAUG_HD void visit_lane(const Visitor& visitor) const {
    if (dtype == DType::kBool || dtype == DType::kUInt8) return visitor(std::uint8_t{});
    if (dtype == DType::kUInt64) return visitor(std::uint64_t{});
    return is_floating(dtype) ? visitor(double{}) : visitor(std::int64_t{});
  }

  VOXAUG_HD std::uint8_t bit(const std::uint8_t* row, std::int64_t number) const {
    const auto place =
        static_cast<unsigned>(number & 7) ^ (coding == Coding::kHighBitFirst ? 7U : 0U);
    return (row[(number >> 3) * byte_stride] >> place) & 1U;
  }

  /// Calls `reader(value)` with a function that gives the value `i` places along a row from `x`.
  template <class Lane, class Reader>
  VOXAUG_HD void read_row(int mask, int z, int y, int x, const Reader& reader) const {
    const std::uint8_t* row = data + offset_of(strides, mask, z, y, x);
    if constexpr (sizeof(Lane) == 1) {
      if (!is_packed()) return reader([&](int i) { return row[i * strides[3]]; });
      const std::int64_t first = offset_of(bit_strides, mask, z, y, x);
      reader([&](int i) { return bit(row + (i * strides[3]), first + (i * bit_strides[3])); });
    } else {
      visit_dtype(dtype, [&]<class T>(T) {
        if constexpr (kIsFloating<T> == kIsFloating<Lane>) {
          reader([&](int i) {
            return convert<Lane>(*reinterpret_cast<const T*>(row + (i * strides[3])));
          });
        }
      });
    }
  }
};

/// Writes a stack of masks into an output, starting at index 0 of each axis, and zeros into the
/// rest.
struct ExpandMaskJob {
  VOXAUG_OPERATION(ExpandMaskJob);
  /// The source's extent must not exceed `size`.
  MaskSource source;
  /// If set, a GPU backend uploads the source itself, as compactly as it can.
  bool source_on_host = false;
  void* output = nullptr;
  DType dtype = DType::kUInt8;
  MaskShape size{};
  /// In elements.
  MaskStrides strides{};

  /// How many values of a row come from the source.
  VOXAUG_HD int stored_in_row(int mask, int z, int y) const {
    const MaskShape& extent = source.extent;
    return mask < extent[0] && z < extent[1] && y < extent[2] ? extent[3] : 0;
  }
};

/// Packs each row of a stack into whole bytes, in C order: a set bit for anything but zero.
struct PackRowsJob {
  VOXAUG_OPERATION(PackRowsJob);
  /// The source must be stored as elements, not as bits.
  MaskSource source;
  bool high_bit_first = true;
  std::uint8_t* bytes = nullptr;

  VOXAUG_HD int row_bytes() const { return (source.extent[3] + 7) / 8; }

  template <class Lane>
  VOXAUG_HD std::uint8_t pack_byte(int mask, int z, int y, int byte) const {
    const int count = source.extent[3] - (8 * byte);
    unsigned bits = 0;
    source.read_row<Lane>(mask, z, y, 8 * byte, [&](auto value) {
      for (int i = 0; i < 8; ++i) {
        if (i < count) bits |= (value(i) != 0 ? 1U : 0U) << (high_bit_first ? 7 - i : i);
      }
    });
    return static_cast<std::uint8_t>(bits);
  }
};

}  // namespace voxaug::detail
