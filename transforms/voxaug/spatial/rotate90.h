#pragma once

#include "voxaug/pipeline/keyed_transform.h"

namespace voxaug {

class Rotate90 : public KeyedTransform {
 public:
  static constexpr std::string_view kName = "Rotate90";
  static constexpr Schema kSchema{
      .summary = "Rotate by a multiple of 90 degrees. No voxel is resampled.",
      .arguments = R"(
        k: the number of quarter turns.
        spatial_axes: two axes. The rotation is from the first towards the second.)",
      .traits = Schema::kInvertible};

  struct Options {
    Keys keys;
    int k = 1;
    std::vector<int> spatial_axes{0, 1};
    bool allow_missing_keys = false;
    std::optional<bool> lazy = false;
    VOXAUG_ARGUMENTS(1, keys, k, spatial_axes, allow_missing_keys, lazy)
  };

  explicit Rotate90(const Options& options) : Rotate90(kName, options, options.k) {}

  void invert(Image& image, const Record& record, Run& run) const override;

 protected:
  template <class AnyOptions>
  Rotate90(std::string_view name, const AnyOptions& options, int quarters)
      : KeyedTransform(name, options), axes_(options.spatial_axes), quarters_(quarters) {
    require_argument(axes_.size() == 2, "spatial_axes needs two axes, got ", detail::encode(axes_));
  }

  void apply(Sample& sample, Run& run) const override;
  void rotate(Image& image, int quarters, Run& run) const;
  int quarters() const { return quarters_; }

 private:
  std::vector<int> axes_;
  int quarters_;
};

class RandRotate90 final : public Rotate90 {
 public:
  static constexpr std::string_view kName = "RandRotate90";
  static constexpr Schema kSchema{
      .summary = "With probability `prob`, rotate by a drawn multiple of 90 degrees.",
      .arguments = R"(
        max_k: the number of quarter turns is drawn from 1 up to this.
        spatial_axes: two axes. The rotation is from the first towards the second.)",
      .traits = Schema::kGated | Schema::kInvertible};

  struct Options {
    Keys keys;
    double prob = 0.1;
    int max_k = 3;
    std::vector<int> spatial_axes{0, 1};
    bool allow_missing_keys = false;
    std::optional<bool> lazy = false;
    VOXAUG_ARGUMENTS(1, keys, prob, max_k, spatial_axes, allow_missing_keys, lazy)
  };

  explicit RandRotate90(const Options& options);

 private:
  void apply(Sample& sample, Run& run) const override;
};

}  // namespace voxaug
