#pragma once

#include "voxaug/core/interval.h"
#include "voxaug/spatial/resampler.h"

namespace voxaug {

class GridDistortion : public Resampler {
 public:
  static constexpr std::string_view kName = "GridDistortion";
  static constexpr Schema kSchema{
      .summary = R"(Cut each axis into cells of one length, and stretch each cell by its own
        factor. As in MONAI, the image keeps its affine.)",
      .arguments = R"(
        num_cells: for all axes or for each. What they leave of an axis is one more cell.
        distort_steps: for each axis, how much of the image each cell shows, where 1 is as before.)",
      .shares = {detail::kWarpArguments},
      .call = "img distort_steps mode padding_mode",
      .example =
          R"({"num_cells": 2, "distort_steps": [[0.8, 1.2, 1], [1.3, 0.9, 1], [1, 0.7, 1]]})"};

  struct Options {
    Keys keys;
    Each<int> num_cells;
    std::vector<std::vector<double>> distort_steps;
    Each<Interpolation> mode = Interpolation::kLinear;
    Each<Padding> padding_mode = Padding::kBorder;
    std::optional<Device> device;
    bool allow_missing_keys = false;
    VOXAUG_ARGUMENTS(3, keys, num_cells, distort_steps, mode, padding_mode, device,
                     allow_missing_keys)
  };

  explicit GridDistortion(const Options& options)
      : GridDistortion(kName, options, options.distort_steps) {}

  Inverse inverse_kind() const override { return Inverse::kMissing; }

 protected:
  using Steps = std::vector<std::vector<double>>;

  template <class AnyOptions>
  GridDistortion(std::string_view kind, const AnyOptions& options, Steps steps)
      : Resampler(kind, options), cells_(options.num_cells), steps_(std::move(steps)) {
    constexpr int kMostCells = 1 << 16;
    for (const int count : cells_)
      require_argument(count >= 1 && count <= kMostCells, "num_cells must be from 1 to ",
                       kMostCells, ", got ", count);
    pair_voxels();
  }

  const Each<int>& cells() const { return cells_; }
  void distort(Sample& sample, const Steps& steps, Run& run) const;

 private:
  void apply(Sample& sample, Run& run) const override { distort(sample, steps_, run); }

  Each<int> cells_;
  Steps steps_;
};

class RandGridDistortion final : public GridDistortion {
 public:
  static constexpr std::string_view kName = "RandGridDistortion";
  static constexpr Schema kSchema{
      .summary = "With probability `prob`, apply `GridDistortion` with drawn steps.",
      .arguments = R"(
        distort_limit: the two ends between which a step less 1 is drawn, or x for -x..x.)",
      .shares = {GridDistortion::kSchema.arguments, detail::kWarpArguments},
      .traits = Schema::kGated | Schema::kDrawsByShape,
      .call = "img mode padding_mode randomize",
      .example = R"({"num_cells": 2, "distort_limit": 0.3})"};

  struct Options {
    Keys keys;
    Each<int> num_cells = 5;
    double prob = 0.1;
    Each<double> distort_limit = {-0.03, 0.03};
    Each<Interpolation> mode = Interpolation::kLinear;
    Each<Padding> padding_mode = Padding::kBorder;
    std::optional<Device> device;
    bool allow_missing_keys = false;
    VOXAUG_ARGUMENTS(1, keys, num_cells, prob, distort_limit, mode, padding_mode, device,
                     allow_missing_keys)
  };

  explicit RandGridDistortion(const Options& options);

 private:
  void apply(Sample& sample, Run& run) const override;

  Interval limits_;
};

}  // namespace voxaug
