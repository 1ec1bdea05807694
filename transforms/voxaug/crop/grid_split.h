#pragma once

#include "voxaug/pipeline/keyed_transform.h"

namespace voxaug {

/// GridSplit's tile sizes, as pairs of a key and its size. An empty key stands for all keys. In
/// Python and in pipeline files, sizes for individual keys are written as a dictionary.
struct SizesByKey : std::vector<std::pair<std::string, Sizes>> {
  using vector::vector;
};
void decode(const Value& value, SizesByKey& result);
Value encode(const SizesByKey& sizes);

class GridSplit final : public KeyedTransform {
 public:
  static constexpr std::string_view kName = "GridSplit";
  static constexpr Schema kSchema{
      .summary = R"(Cut the image into a grid of tiles, and give a sample of each in C order. As
        in MONAI, the tiles keep the image's affine.)",
      .arguments = R"(
        grid: the number of tiles along each of the first spatial axes.
        size: of a tile in voxels, for all keys, or as a dictionary for each. The tiles are spread
          evenly, and may overlap. None means the largest that do not.)",
      .traits = Schema::kSeveralSamples,
      .call = "image size",
      .example = R"({"keys": "slice"})"};

  struct Options {
    Keys keys;
    std::vector<int> grid = {2, 2};
    SizesByKey size;
    bool allow_missing_keys = false;
    VOXAUG_ARGUMENTS(1, keys, grid, size, allow_missing_keys)
  };

  explicit GridSplit(Options options);

  Inverse inverse_kind() const override { return Inverse::kMissing; }

 private:
  void apply_to_all(Samples& samples, Run& run) const override;
  void cut(Image& image, int k, std::int64_t number) const;

  Options options_;
  Dims grid_;
};

}  // namespace voxaug
