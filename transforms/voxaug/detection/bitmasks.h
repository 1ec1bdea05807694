#pragma once

#include <optional>
#include <span>
#include <variant>

#include "voxaug/backend/context.h"
#include "voxaug/core/bit_mask.h"

namespace voxaug {

/// Which bit of a byte comes first, by NumPy's names: the highest or the lowest.
enum class BitOrder : std::uint8_t { kBig, kLittle };

constexpr auto spellings(BitOrder /*tag*/) {
  return std::to_array<std::pair<std::string_view, BitOrder>>(
      {{"big", BitOrder::kBig}, {"little", BitOrder::kLittle}});
}

/// A stack of binary masks, packed at one bit per voxel.
struct PackedMasks {
  /// The packed bytes, as uint8. The leading axes are those of `shape`, and the last axis packs all
  /// the remaining ones in C order. It can therefore hold a row, as
  /// `numpy.packbits(masks, axis=-1)` gives it, or a whole mask, or the whole stack.
  Tensor bits;
  /// The unpacked shape: (K, H, W) or (K, D, H, W).
  Dims shape;
  BitOrder bit_order = BitOrder::kBig;

  /// Shares the words of `mask`, which holds the whole stack in C order.
  static PackedMasks of(const BitMask& mask, const Dims& shape);
};

/// The masks of one image: (K, H, W) or (K, D, H, W), of any type and strides, on any device.
using MaskStack = std::variant<Tensor, PackedMasks>;

/// The shape of the masks, which for a packed stack is the unpacked shape.
const Dims& shape_of(const MaskStack& stack);

struct BitmasksOptions {
  /// The size of each output mask: (H, W) or (D, H, W). A mask is padded with zeros or cropped at
  /// the far end of each axis.
  Dims size;
  /// The type of the result. By default the common type of all stacks, where packed ones are uint8.
  std::optional<DType> dtype;
  /// The device of the result. By default the one that all the stacks are on.
  std::optional<Device> device;
  /// Whether a stack with fewer masks than the others is filled up with empty masks, instead of
  /// causing an error.
  bool pad_stacks = false;
  /// An existing tensor to write the result into, with any strides. It must not overlap the masks.
  std::optional<Tensor> out;
};

/// Combines B stacks of K masks, which may differ in size, into one (K, B, *size) tensor. The
/// masks' values are kept.
Tensor bitmasks_to_tensor(std::span<const MaskStack> stacks, const BitmasksOptions& options,
                          Context& context);

struct PackMasksOptions {
  BitOrder bit_order = BitOrder::kBig;
};

/// Packs each row into whole bytes, on the device of `masks`. Anything but zero is a set bit.
PackedMasks pack_masks(const Tensor& masks, const PackMasksOptions& options, Context& context);

struct SegmentsOptions {
  /// How many of the lowest bits are segments. By default all.
  std::optional<int> count;
  DType dtype = DType::kUInt8;
  /// The device of the result. By default that of the volume.
  std::optional<Device> device;
};

/// Unpacks an integer volume, (H, W) or (D, H, W), in which bit k marks segment k. Returns (count,
/// ...) channels of 0 and 1.
Tensor segments_to_channels(const Tensor& volume, const SegmentsOptions& options, Context& context);

class Queue;

namespace detail {

/// Queues `bitmasks_to_tensor`. On entry, `wave` is the queue's wave from which the stacks can be
/// read; on return, it is the wave from which the result can be.
Tensor queue_bitmasks(std::span<const MaskStack> stacks, const BitmasksOptions& options, int& wave,
                      Queue& queue);

}  // namespace detail
}  // namespace voxaug
