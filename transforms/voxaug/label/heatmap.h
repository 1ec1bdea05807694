#pragma once

#include "voxaug/pipeline/keyed_transform.h"

namespace voxaug {

enum class CoordinateSpace : std::uint8_t { kVoxel, kWorld };

constexpr auto spellings(CoordinateSpace /*tag*/) {
  return std::to_array<Spelling<CoordinateSpace>>(
      {{"voxel", CoordinateSpace::kVoxel}, {"world", CoordinateSpace::kWorld}});
}

class GenerateHeatmap final : public KeyedTransform {
 public:
  static constexpr std::string_view kName = "GenerateHeatmap";
  static constexpr Schema kSchema{
      .summary = R"(Give each of (N, 2) or (N, 3) points a channel with a Gaussian around its
        nearest voxel. A point outside the image, or with a NaN, gets zeros.)",
      .arguments = R"(
        sigma: in voxels, for all axes or for each.
        heatmap_keys (key): where the results go. None means "key_heatmap".
        ref_image_keys (key): the image whose spatial shape, metadata and device a result gets.
        spatial_shape: in the place of that image's: one for all keys, or one for each.
        truncated: how many sigmas the Gaussian reaches.
        normalize: whether its peak is 1, instead of its sum.
        dtype: the floating type of the result.
        coordinate_space (dictionary): "voxel", or "world" for points that go by that image's
          affine.
        visibility_keys (key): if given, where a bool for each point goes: whether it lies inside.)",
      .array_order = "sigma spatial_shape",
      .call = "points spatial_shape",
      .example = R"({"keys": "landmark", "ref_image_keys": "image", "sigma": 1})"};

  struct Options {
    Keys keys;
    Each<double> sigma = 5.0;
    std::optional<Keys> heatmap_keys;
    Each<std::optional<std::string>> ref_image_keys = std::nullopt;
    std::optional<Each<std::optional<Each<int>>>> spatial_shape;
    double truncated = 4;
    bool normalize = true;
    DType dtype = DType::kFloat32;
    bool allow_missing_keys = false;
    Each<CoordinateSpace> coordinate_space = CoordinateSpace::kVoxel;
    Each<std::optional<std::string>> visibility_keys = std::nullopt;
    VOXAUG_ARGUMENTS(1, keys, sigma, heatmap_keys, ref_image_keys, spatial_shape, truncated,
                     normalize, dtype, allow_missing_keys, coordinate_space, visibility_keys)
  };

  explicit GenerateHeatmap(Options options);

  std::vector<std::string> inputs() const override;

 private:
  void apply(Sample& sample, Run& run) const override;
  std::string target_of(int k) const;
  Dims shape_for(int k, int rank, const Image* reference) const;
  Plan paint(const std::vector<std::optional<Dims>>& centres, const Dims& shape, Device device,
             Run& run) const;

  Options options_;
};

}  // namespace voxaug
