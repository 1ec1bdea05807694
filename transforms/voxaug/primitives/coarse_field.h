// Smooth fields, stored as a coarse grid of values and the taps that upsample it to an image's
// size. Only a few planes are written at full size, and the kernel that uses the field interpolates
// between them.

#pragma once

#include <span>

#include "voxaug/plan/queue.h"
#include "voxaug/sample/image.h"

namespace voxaug::detail {

/// Values in C order, as a plan on `device`.
Plan planned(std::span<const float> values, const Dims& shape, Device device, Queue& queue);

/// One channel of the spatial `shape`, which has `values` along `axis` and is constant otherwise.
Plan along_axis(std::span<const float> values, int axis, const Dims& shape, Device device,
                Queue& queue);

/// The taps of torch's `interpolate`, in any of its modes.
SeparableMap enlarging_map(const Dims& coarse, const Dims& shape, const Sampler& sampler);

/// `coarse` resampled by `map`, as a displacement with a channel for each axis.
Movement::Bend enlarged_bend(Plan coarse, SeparableMap map, const Affine& gain, Queue& queue);
/// Interpolates the missing planes of a displacement, so that it has one for each plane of the
/// grid.
Movement::Bend with_all_planes(const Movement::Bend& bend, Queue& queue);
std::vector<Displacement::Knot> knots_of(const AxisTaps& planes);

/// Multiplies a floating plan by a field of one channel.
void multiply_by_field(Plan& plan, Plan field, Queue& queue);

/// A field of uniform draws, as MONAI's smooth transforms have it.
class SmoothField {
 public:
  /// What all the fields of one size share.
  struct Enlargement {
    Enlargement(const Dims& coarse, const Dims& size, const Sampler& sampler);

    SeparableMap map;
    /// For each axis, the only samples at which the upsampled field can have its minimum or
    /// maximum.
    std::vector<std::vector<int>> candidates;
  };

  /// `values` are (channel, ...). Upsampling flattens their peaks, so they are rescaled to give the
  /// upsampled field their original range.
  SmoothField(std::vector<float> values, const Dims& shape,
              std::shared_ptr<const Enlargement> enlargement);

  Plan values(Device device, Queue& queue) const;
  Movement::Bend bend(Device device, const Affine& gain, Queue& queue) const;

 private:
  std::vector<float> values_;
  Dims shape_;
  std::shared_ptr<const Enlargement> enlargement_;
};

}  // namespace voxaug::detail
