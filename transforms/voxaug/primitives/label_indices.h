#pragma once

#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "voxaug/core/voxel_index.h"
#include "voxaug/pipeline/value_checks.h"
#include "voxaug/primitives/voxel_masks.h"

namespace voxaug::detail {

inline constexpr std::string_view kIndexArguments = R"(
  num_classes: needed for a label of one channel. A one-hot label has a channel for each class.
  image_key (key): if given, voxels count only where this image is above `image_threshold`.
  image_threshold: in that image's intensity units.
  output_shape: if given, a result is an (N, axes) array of coordinates in this shape instead.
  max_samples_per_class: if given, a larger class is thinned out evenly to this many voxels.)";

/// The voxels where the label is not zero, and the others. A label of several channels is one-hot,
/// with the background first. With an image, background needs a channel above `image_threshold`.
std::pair<VoxelIndex, VoxelIndex> index_foreground(Image& label, Image* image,
                                                   double image_threshold, Lifetime lifetime,
                                                   Queue& queue);

struct ClassRule {
  /// If given, a label value that is not a valid class causes a warning. Negative values mark
  /// voxels to ignore.
  std::optional<ValueChecks> checks;
  /// Needed for a label of one channel. Otherwise each channel is a class.
  std::optional<int> num_classes;
  double image_threshold = 0;
  /// A larger class is subsampled evenly to this many voxels.
  std::optional<std::int64_t> max_samples;
};

/// The voxels of each of `count` classes. Empty classes take no memory.
template <class Voxels>
struct ByClass {
  std::int64_t count = 0;
  std::map<std::int64_t, Voxels> present;
};

/// The voxels of each class. With an image, only those with a channel above the threshold.
ByClass<VoxelIndex> index_classes(Image& label, Image* image, const ClassRule& rule, Queue& queue);

}  // namespace voxaug::detail
