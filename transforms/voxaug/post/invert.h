#pragma once

#include "voxaug/pipeline/keyed_transform.h"

namespace voxaug {

/// Takes predictions back to the grid that their image had before `transform`.
class Invert final : public KeyedTransform {
 public:
  static constexpr std::string_view kName = "Invert";

  struct Options {
    Keys keys;
    /// The very transform that the image went through, or a copy of it.
    std::shared_ptr<const Transform> transform;
    /// The image whose history and geometry each prediction takes over. None means its own.
    std::optional<Keys> orig_keys;
    /// Whether to resample by the nearest voxel, as labels need, whatever the modes were.
    Each<bool> nearest_interp = true;
    /// Where the result goes. None leaves it where it is.
    Each<std::optional<Device>> device = std::nullopt;
    bool allow_missing_keys = false;
    /// Whether intensities go back too, as through `NormalizeIntensity`. By default only the
    /// geometry does, since a prediction has none of its image's intensities.
    Each<bool> restore_values = false;
    VOXAUG_ARGUMENTS(1, keys, orig_keys, nearest_interp, device, allow_missing_keys, restore_values)
  };

  explicit Invert(Options options);

  std::vector<std::string> inputs() const override;

 private:
  void apply(Sample& sample, Run& run) const override;

  Options options_;
};

}  // namespace voxaug
