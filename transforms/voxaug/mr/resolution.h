#pragma once

#include "voxaug/core/interval.h"
#include "voxaug/pipeline/keyed_transform.h"

namespace voxaug {

class RandResolution final : public KeyedTransform {
 public:
  static constexpr std::string_view kName = "RandResolution";
  static constexpr Schema kSchema{
      .summary = R"(With probability `prob`, show a scan with larger voxels or thick slices on the
        present grid. The image is blurred by the slices' profile, which mixes tissues as partial
        volumes do, and sampled at their spacing. It is then interpolated back, linearly. The
        result is float32.)",
      .arguments = R"(
        max_isotropic: where all axes get one spacing, it is drawn up to this, in mm.
        max_slice_spacing: otherwise one drawn axis gets a spacing up to this, in mm.
        isotropic_prob: the probability of the first case. In both, the thickness is drawn between
          the present spacing and the new one.)",
      .traits = Schema::kGated};

  struct Options {
    Keys keys;
    double max_isotropic = 4;
    double max_slice_spacing = 8;
    double isotropic_prob = 0.5;
    double prob = 0.1;
    bool allow_missing_keys = false;
    VOXAUG_ARGUMENTS(1, keys, max_isotropic, max_slice_spacing, isotropic_prob, prob,
                     allow_missing_keys)
  };

  explicit RandResolution(Options options);

 private:
  void apply(Sample& sample, Run& run) const override;

  Options options_;
};

}  // namespace voxaug
