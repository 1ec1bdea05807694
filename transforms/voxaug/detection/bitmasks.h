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

/// A stack of masks at one bit a value.
struct PackedMasks {
  /// uint8. Its leading axes are those of `shape`, and its last holds all the remaining ones in C
  /// order: each row as `numpy.packbits(masks, axis=-1)` gives it, each mask, or the whole stack.
  Tensor bits;
  /// (K, H, W) or (K, D, H, W).
  Dims shape;
  BitOrder bit_order = BitOrder::kBig;

  /// Shares the words of `mask`, which holds the whole stack in C order.
  static PackedMasks of(const BitMask& mask, const Dims& shape);
};

/// The masks of one image: (K, H, W) or (K, D, H, W), of any type and strides, on any device.
using MaskStack = std::variant<Tensor, PackedMasks>;

/// That of the masks, whether packed or not.
const Dims& shape_of(const MaskStack& stack);

struct BitmasksOptions {
  /// (H, W) or (D, H, W). Each axis of a mask is padded with zeros or cropped, at its far end.
  Dims size;
  /// By default the type that holds the values of every stack. Bits are uint8.
  std::optional<DType> dtype;
  /// By default the one that all the stacks are on.
  std::optional<Device> device;
  /// Gives a stack with fewer masks than the others empty ones, instead of refusing it.
  bool pad_stacks = false;
  /// Where to write, with any strides. It must not overlap the masks.
  std::optional<Tensor> out;
};

/// B stacks of K masks, each stack of its own size, as one (K, B, *size) tensor. Values are kept.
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
  /// By default that of the volume.
  std::optional<Device> device;
};

/// Integers (H, W) or (D, H, W) whose bit k marks segment k, as (count, ...) channels of 0 and 1.
Tensor segments_to_channels(const Tensor& volume, const SegmentsOptions& options, Context& context);

class Queue;

namespace detail {

/// Queues `bitmasks_to_tensor` for stacks that can be read from `wave` on. That becomes the wave
/// from which the result can be.
Tensor queue_bitmasks(std::span<const MaskStack> stacks, const BitmasksOptions& options, int& wave,
                      Queue& queue);

}  // namespace detail
}  // namespace voxaug
