#pragma once

#include <functional>
#include <optional>

#include "voxaug/pipeline/run.h"

namespace voxaug::detail {

/// A resampling onto a new grid.
struct Regrid {
  Dims shape;
  /// From the new voxels to the old.
  Affine to_source;
  Sampler sampler;
  /// Set by a resize, which has no padding mode of its own. When it merges with earlier lazy steps,
  /// it uses their padding mode.
  bool keeps_view = false;

  /// Optional. Resamples with MONAI's own rounding, or returns false to leave it to a general warp.
  /// Lazy steps that merge do not use it.
  std::function<bool(Plan&)> exactly;

  using Bend = Movement::Bend;
  std::optional<Bend> bend;
};

/// Resamples the voxels, and leaves any affine to the caller.
void resample(Plan& plan, const Regrid& regrid, Queue& queue);

/// Resamples an image and moves its affine. A lazy step samples the image as it was before the
/// steps that it merges with.
void resample(Image& image, Regrid regrid, Run& run);

/// Like `resample`, for a deformation that no affine describes. As in MONAI, the image's affine
/// does not change.
void deform(Image& image, Regrid regrid, Run& run);

/// Resamples `image` on `target`. Nearest-neighbour ties round as they do in `precision`, float32
/// or float64. A target within a thousandth of the present grid counts as that grid.
void resample_to_grid(Image& image, const Grid& target, const Sampler& sampler, DType precision,
                      Run& run);

/// The resampling from the spatial shape `from` to `to` over the same field of view.
Regrid resizing(const Dims& from, const Dims& to, Sampler sampler, DType precision, Queue& queue);

/// The resampling by a map between the centres of two grids. Ties round as in MONAI's affine
/// transforms.
Regrid centred_regrid(const Affine& centred, const Dims& source, const Dims& target,
                      const Sampler& sampler, DType precision, Queue& queue);

/// Gives an image that needs no resampling the type that it would have had after one.
void skip_resampling(Plan& plan, const Sampler& sampler, Queue& queue);

}  // namespace voxaug::detail
