#pragma once

#include "voxaug/spatial/resampler.h"

namespace voxaug {

class ResampleToMatch final : public GridResampler {
 public:
  static constexpr std::string_view kName = "ResampleToMatch";
  static constexpr Schema kSchema{
      .summary = R"(Resample on the grid of another image, and take its metadata but for the file's
        name.)",
      .arguments = R"(
        key_dst (key): the image whose grid the others are resampled on.)",
      .shares = {detail::kWarpArguments},
      .traits = Schema::kInvertible,
      .example = R"({"key_dst": "mask"})"};

  struct Options {
    Keys keys;
    std::string key_dst = "destination";
    Each<Interpolation> mode = Interpolation::kLinear;
    Each<Padding> padding_mode = Padding::kBorder;
    Each<bool> align_corners = false;
    Each<std::optional<DType>> dtype = DType::kFloat64;
    bool allow_missing_keys = false;
    std::optional<bool> lazy = false;
    VOXAUG_ARGUMENTS(2, keys, key_dst, mode, padding_mode, align_corners, dtype, allow_missing_keys,
                     lazy)
  };

  explicit ResampleToMatch(const Options& options)
      : GridResampler(kName, options), target_key_(options.key_dst) {
    needs_geometry();
  }

  std::vector<std::string> inputs() const override { return keys_and({target_key_}); }

 private:
  void apply(Sample& sample, Run& run) const override;

  std::string target_key_;
};

}  // namespace voxaug
