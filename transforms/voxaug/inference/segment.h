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
  /// If unset, each voxel gets the label of its highest channel (argmax). If set, each channel
  /// marks a region where its score is above the threshold, and later regions overwrite earlier
  /// ones. A network with one channel is always thresholded, by default at a logit of 0.
  std::optional<double> threshold;
  /// The label of each channel. By default the labels count from 0, or from 1 when thresholding.
  std::vector<int> labels;
};

struct SegmentOptions {
  /// The transform from the scan to the network's input. It must be invertible.
  std::shared_ptr<const Transform> preprocessing;
  /// The key under which `preprocessing` expects the scan, if it has keys.
  std::string key = "image";
  /// Where the network runs. By default, where the preprocessing leaves the image.
  std::optional<Device> device;
  WindowOptions windows;
  MaskOptions mask;
};

/// Sliding-window inference. Returns the scores on the grid of `image`, averaged over the
/// overlapping windows and over the `networks`.
Image sliding_window(Image image, std::vector<Network> networks, const WindowOptions& options,
                     Context& context);

/// Segments a scan: preprocesses it, runs the networks on sliding windows, and inverts the
/// preprocessing. The mask is on the scan's grid, and has one channel of the narrowest type among
/// uint8, uint16 and int32 that holds its labels. Scores are held for only one slab of the volume
/// at a time, and are never stored on the scan's grid.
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
