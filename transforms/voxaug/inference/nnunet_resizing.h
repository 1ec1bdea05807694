// Resizing as nnU-Net does it: the edges of the two grids coincide, and an axis of thick slices may
// be resampled apart from the others.

#pragma once

#include <optional>

#include "voxaug/plan/plan.h"

namespace voxaug::detail::nnunet {

struct Resizing {
  Dims shape;
  /// Of the B-spline, from 0 to 5.
  int order = 1;
  std::optional<int> thick_axis;
  int thick_order = 0;
  /// Whether ties between slices or classes fall as in torch, and not as in SciPy.
  bool as_torch = false;
};

/// One channel. As in scikit-image, a spline is clipped to the range of its input, which is the
/// slice if there is a thick axis.
void resize_image(Plan& channel, const Resizing& resizing, Queue& queue);

/// The order is 0 or 1. SciPy's result keeps the type of the scores.
void resize_scores(Plan& scores, const Resizing& resizing, Queue& queue);

/// In float32. The order is 0, or 1 for the class with the most weight. That of a thick axis is 0.
void resize_label(Plan& label, const Resizing& resizing, Queue& queue);

}  // namespace voxaug::detail::nnunet
