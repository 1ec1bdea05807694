#pragma once

#include "voxaug/pipeline/keyed_transform.h"

namespace voxaug {

class Invert final : public KeyedTransform {
 public:
  static constexpr std::string_view kName = "Invert";
  static constexpr Schema kSchema{
      .summary = R"(Take predictions back to the grid that their image had before `transform`. A
        prediction may be any kind of array with the spatial shape of its image. In the dictionary
        form, each later argument is one value for all keys, or one for each.)",
      .arguments = R"(
        transform (chain): the very transform that the image went through, or a copy of it.
        orig_keys (key): the image whose history and geometry each takes over. None means its own.
        nearest_interp: whether to resample by the nearest voxel, as labels need, in any mode.
        device: where the result goes. None leaves it where it is.
        restore_values: whether intensities go back too, as through `NormalizeIntensity`. By default
          only the geometry does, since a prediction has none of its image's intensities.
        post_func (python): a function of yours, applied to the result.
        to_tensor (python) = true: whether the result is a tensor, even if an inverse gives NumPy's.
        orig_meta_keys (python, key): the image's dictionary of metadata, if the sample has one.
        meta_keys (python, key): where the prediction's metadata goes, if the image has any.
        meta_key_postfix (python, dictionary) = "meta_dict": both default to "key_" and this.)"};

  struct Options {
    Keys keys;
    std::shared_ptr<const Transform> transform;
    std::optional<Keys> orig_keys;
    Each<bool> nearest_interp = true;
    Each<std::optional<Device>> device = std::nullopt;
    bool allow_missing_keys = false;
    Each<bool> restore_values = false;
    auto& chain() { return transform; }
    VOXAUG_ARGUMENTS(1, keys, orig_keys, nearest_interp, device, allow_missing_keys, restore_values)
  };

  explicit Invert(Options options);

  std::vector<std::string> inputs() const override;

 private:
  void apply(Sample& sample, Run& run) const override;

  Options options_;
};

}  // namespace voxaug
