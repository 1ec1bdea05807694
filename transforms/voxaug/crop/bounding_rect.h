#pragma once

#include "voxaug/pipeline/keyed_transform.h"

namespace voxaug {

class BoundingRect final : public KeyedTransform {
 public:
  static constexpr std::string_view kName = "BoundingRect";
  static constexpr Schema kSchema{
      .summary = R"(Give the start and the end of each channel's foreground on each axis in turn,
        as a (channel, 2 * axes) array on the host. An empty channel has zeros.)",
      .arguments = R"(
        bbox_key_postfix (dictionary): the result goes under "key_postfix".
        select_fn (python): takes the image and says which voxels are foreground. Any but the
          default, which is all above zero, runs in Python.)",
      .dictionary_order = "keys bbox_key_postfix select_fn"};

  struct Options {
    Keys keys;
    std::string bbox_key_postfix = "bbox";
    bool allow_missing_keys = false;
    VOXAUG_ARGUMENTS(1, keys, bbox_key_postfix, allow_missing_keys)
  };

  explicit BoundingRect(const Options& options)
      : KeyedTransform(kName, options), postfix_(options.bbox_key_postfix) {}

  std::vector<std::string> inputs() const override;

 private:
  void apply(Sample& sample, Run& run) const override;
  std::string target_of(const std::string& key) const {
    return is_dictionary_form() ? key + "_" + postfix_ : key;
  }

  std::string postfix_;
};

}  // namespace voxaug
