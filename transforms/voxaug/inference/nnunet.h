// What nnU-Net does to a scan before its network, and to a mask after it. Arrays are (1, x, y, z).

#pragma once

#include "voxaug/core/arguments.h"
#include "voxaug/inference/nnunet_resizing.h"
#include "voxaug/primitives/cropping.h"

namespace voxaug::detail::nnunet {

enum class Scheme : std::uint8_t { kNone, kCt, kZScore, kUnitRange, kRgb };

constexpr auto spellings(Scheme /*tag*/) {
  using enum Scheme;
  return std::to_array<Spelling<Scheme>>({{"NoNormalization", kNone},
                                          {"CTNormalization", kCt},
                                          {"ZScoreNormalization", kZScore},
                                          {"RescaleTo01Normalization", kUnitRange},
                                          {"RGBTo01Normalization", kRgb}});
}

struct Channel {
  Plan voxels;
  Scheme scheme = Scheme::kNone;
  /// Whether a z-score is taken within the body alone.
  bool is_masked = false;
  /// For CT, the dataset's statistics: the lower and upper clipping bounds, the mean and the
  /// standard deviation.
  std::array<double, 4> ct_statistics{};
};

/// The mask from the previous stage of a cascade.
struct Previous {
  Plan classes;
  std::vector<int> foreground;
  Resizing resizing;
};

/// The bounding box of the voxels that are non-zero in any channel, or the whole image if none is.
Region nonzero_box(const std::vector<Plan>& channels, Queue& queue);

/// Makes the network's input from arrays that have been cropped to `nonzero_box`.
Plan prepare(std::vector<Channel> channels, const Resizing& resizing,
             std::optional<Previous> previous, Queue& queue);

/// Treats `labels` as one region, and zeroes all its connected components but the largest. If
/// several tie for the largest, all of those stay.
void keep_largest(Plan& mask, const std::vector<int>& labels, Queue& queue);

}  // namespace voxaug::detail::nnunet
