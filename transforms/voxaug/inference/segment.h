#pragma once

#include "voxaug/inference/windows.h"
#include "voxaug/pipeline/transform.h"

namespace voxaug {

enum class Activation : std::uint8_t { kNone, kSoftmax, kSigmoid };

constexpr auto spellings(Activation /*tag*/) {
  using enum Activation;
  return std::to_array<Spelling<Activation>>(
      {{"none", kNone}, {"softmax", kSoftmax}, {"sigmoid", kSigmoid}});
}

/// How scores become a mask.
struct MaskOptions {
  /// Applied to the scores before they are resampled.
  Activation activation = Activation::kNone;
  /// Without it, the highest channel wins. With it, each channel is a region that lies above it,
  /// and later regions cover earlier ones. One channel is always a region, from a logit of 0 on.
  std::optional<double> threshold;
  /// The label of each channel. By default channels count from 0, and regions from 1.
  std::vector<int> labels;
};

struct SegmentOptions {
  /// From the scan to the network's input. It must be invertible.
  std::shared_ptr<const Transform> preprocessing;
  /// The key under which it takes the scan, if it has keys.
  std::string key = "image";
  /// Where the network runs. By default, where the preprocessing leaves the image.
  std::optional<Device> device;
  WindowOptions windows;
  MaskOptions mask;
};

/// The mean scores of one or more networks over the windows of an image, on its grid.
Image sliding_window(Image image, std::vector<Network> networks, const WindowOptions& options,
                     Context& context);

/// The mask of a scan, on the scan's grid: one channel, of the narrowest type among uint8, uint16
/// and int32. Scores exist for only a slab at a time, and never on that grid.
///
/// The scan is an `Image` with its channels first, or a path for the `LoadImage` that begins the
/// preprocessing.
Image segment(Item scan, std::vector<Network> networks, const SegmentOptions& options,
              Context& context);
Image segment(Item scan, std::vector<Network> networks, const SegmentOptions& options);

namespace detail {

// `segment` in two parts, with the inverse of the preprocessing between them.

void plan_scores(Plan& image, std::vector<Network> networks, const WindowOptions& windows,
                 const MaskOptions& mask, Queue& queue);
void plan_mask(Plan& scores, const MaskOptions& mask, Queue& queue);

}  // namespace detail
}  // namespace voxaug
