// Resizing as nnU-Net does it: the edges of the two grids coincide, and an axis of thick slices may
// be resampled apart from the others.

#pragma once

#include <optional>

#include "voxaug/plan/plan.h"

namespace voxaug::detail::nnunet {

struct Resizing {
  Dims shape;
  /// The order of the B-spline, from 0 to 5.
  int order = 1;
  std::optional<int> thick_axis;
  int thick_order = 0;
  /// Whether ties between slices or classes are broken as in torch, instead of as in SciPy.
  bool as_torch = false;
};

/// Resizes one channel. As in scikit-image, the spline's result is clipped to the range of its
/// input, slice by slice if there is a thick axis.
void resize_image(Plan& channel, const Resizing& resizing, Queue& queue);

/// Resizes scores with order 0 or 1. Unless `as_torch` is set, the result keeps their type.
void resize_scores(Plan& scores, const Resizing& resizing, Queue& queue);

/// Resizes a label, in float32. Order 0 takes the nearest voxel, and order 1 the class with the
/// most interpolation weight. A thick axis uses order 0.
void resize_label(Plan& label, const Resizing& resizing, Queue& queue);

}  // namespace voxaug::detail::nnunet
