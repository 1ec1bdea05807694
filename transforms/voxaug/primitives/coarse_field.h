// Smooth fields, which a few values and the taps that spread them over an image describe. Only a
// few planes are written out at full size. The kernel that uses the field blends between those.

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
    /// For each axis, the samples among which the lowest and the highest must be.
    std::vector<std::vector<int>> candidates;
  };

  /// `values` are (channel, ...). Enlarging them would flatten their peaks, so they are then
  /// stretched to the range that they had.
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
