#pragma once

#include <functional>
#include <optional>

#include "voxaug/pipeline/run.h"

namespace voxaug::detail {

/// A change of grid.
struct Regrid {
  Dims shape;
  /// From the new voxels to the old.
  Affine to_source;
  Sampler sampler;
  /// Whether the padding is only how a resize treats the outer half voxel, and not a choice.
  bool keeps_view = false;

  /// Does it as MONAI rounds, if that matters, and says whether it did. Not asked if steps merge.
  std::function<bool(Plan&)> exactly;

  using Bend = Movement::Bend;
  std::optional<Bend> bend;
};

/// Resamples the voxels alone.
void resample(Plan& plan, const Regrid& regrid, Queue& queue);

/// Resamples an image and moves its affine. A lazy step reads from where its merge began.
void resample(Image& image, Regrid regrid, Run& run);

/// Resamples `image` on `target`. Ties fall as they do in `precision`, float32 or float64. A target
/// within a thousandth of the present grid counts as that grid.
void resample_to_grid(Image& image, const Grid& target, const Sampler& sampler, DType precision,
                      Run& run);

/// The change from the spatial shape `from` to `to` over the same field of view.
Regrid resizing(const Dims& from, const Dims& to, Sampler sampler, DType precision, Queue& queue);

/// The change by a map between the centres of two grids. Ties fall as in MONAI's affine transforms.
Regrid centred_regrid(const Affine& centred, const Dims& source, const Dims& target,
                      const Sampler& sampler, DType precision, Queue& queue);

/// Gives an image that needs no resampling the type that it would have had after one.
void skip_resampling(Plan& plan, const Sampler& sampler, Queue& queue);

}  // namespace voxaug::detail
