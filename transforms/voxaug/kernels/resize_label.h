// Resizes a label as nnU-Net does for a cascade: the class with the most weight in a linear blend.
//
// Whole planes of samples can lie halfway between two voxels. Rounding then picks the class, and so
// the weights are computed just as SciPy or torch computes them.

#pragma once

#include <algorithm>
#include <cmath>

#include "voxaug/kernels/operation.h"
#include "voxaug/kernels/output.h"

namespace voxaug::detail {

struct ResizeLabelJob {
  VOXAUG_OPERATION(ResizeLabelJob);
  /// Both are contiguous.
  const float* source = nullptr;
  float* target = nullptr;
  Position source_shape{};
  Position shape{};
  /// Whether to follow torch instead of SciPy. In a tie the lowest class wins, except that with
  /// SciPy the nearest voxel's class has priority.
  bool as_torch = false;

  VOXAUG_HD void resize(const Position& p) const {
    const std::array axes{sample(0, p[0]), sample(1, p[1]), sample(2, p[2])};
    std::array<float, 8> classes{};
    std::array<double, 8> weights{};
    VOXAUG_UNROLL
    for (int n = 0; n < 8; ++n) {
      const Position far{n / 4, n / 2 % 2, n % 2};
      classes[n] = at({axes[0].voxels[far[0]], axes[1].voxels[far[1]], axes[2].voxels[far[2]]});
      weights[n] = axes[0].weights[far[0]] * axes[1].weights[far[1]] * axes[2].weights[far[2]];
    }
    const auto total_of = [&](float label) {
      double total = 0;
      VOXAUG_UNROLL
      for (int n = 0; n < 8; ++n) total += classes[n] == label ? weights[n] : 0;
      return as_torch ? static_cast<float>(Float16::from(static_cast<float>(1000 * total))) : total;
    };
    const float nearest = at({axes[0].nearest, axes[1].nearest, axes[2].nearest});
    float winner = nearest;
    double most = total_of(nearest);
    VOXAUG_UNROLL
    for (int n = 0; n < 8; ++n) {
      if (classes[n] == winner) continue;
      const double total = total_of(classes[n]);
      const bool wins_tie = classes[n] < winner && (as_torch || winner != nearest);
      if (total < most || (total == most && !wins_tie)) continue;
      winner = classes[n];
      most = total;
    }
    target[(((std::int64_t{p[0]} * shape[1]) + p[1]) * shape[2]) + p[2]] = winner;
  }

 private:
  struct Sample {
    std::array<int, 2> voxels;
    std::array<double, 2> weights;
    int nearest;
  };

  VOXAUG_HD Sample sample(int axis, int position) const {
    const int last = source_shape[axis] - 1;
    const double scale = (last + 1.0) / shape[axis];
    const double exact =
        as_torch ? std::fma(static_cast<float>(scale), static_cast<float>(position) + 0.5F, -0.5F)
                 : ((position + 0.5) * scale) - 0.5;
    const double x = std::clamp<double>(exact, 0, last);
    const auto below = static_cast<int>(x);
    const double near = 1 - (x - below);
    return {{below, std::min(below + 1, last)},
            {near, 1 - near},
            static_cast<int>(std::floor(x + 0.5))};
  }

  VOXAUG_HD float at(const Position& p) const {
    return source[(((std::int64_t{p[0]} * source_shape[1]) + p[1]) * source_shape[2]) + p[2]];
  }
};

}  // namespace voxaug::detail
