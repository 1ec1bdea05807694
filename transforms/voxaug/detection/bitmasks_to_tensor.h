#pragma once

#include "voxaug/detection/bitmasks.h"
#include "voxaug/pipeline/keyed_transform.h"

namespace voxaug {

/// In a sample, a packed stack is a list of the three members of `PackedMasks`: the bits, the shape
/// as an int64 array, and "big" or "little".
class BitmasksToTensor final : public KeyedTransform {
 public:
  static constexpr std::string_view kName = "BitmasksToTensor";
  static constexpr Schema kSchema{
      .summary = R"(Turn masks into an array of one size, padded with zeros or cropped at the far
        ends. One stack of K masks becomes (K, *size), and a list of B stacks becomes (K, B, *size).
        A stack is an array, an object with one as `.masks`, or `PackedMasks`.)",
      .arguments = R"(
        size: (H, W) or (D, H, W), in voxels. None means the least that holds every stack.
        dtype: of the result. None means one that holds every stack, and uint8 for packed masks.
        pad_stacks: whether a stack with too few masks gets empty ones, instead of an error.)",
      .traits = Schema::kDictionaryOnly,
      .example = R"({"keys": "label", "size": [4, 4, 4]})"};

  struct Options {
    Keys keys;
    std::optional<Dims> size;
    std::optional<DType> dtype;
    std::optional<Device> device;
    bool pad_stacks = false;
    bool allow_missing_keys = false;
    VOXAUG_ARGUMENTS(1, keys, size, dtype, device, pad_stacks, allow_missing_keys)
  };

  explicit BitmasksToTensor(Options options);

 private:
  void apply(Sample& sample, Run& run) const override;
  Image convert_stack(Item& item, Run& run) const;
  Image convert_list(std::vector<Item>& items, Run& run) const;

  Options options_;
};

}  // namespace voxaug
