#pragma once

#include "voxaug/primitives/padding.h"

namespace voxaug::detail {

struct LinePad {
  PadMode mode;
  double ramp_end;
  /// How many voxels at each end of a line its statistic covers. None means all.
  std::optional<int> stat_length;
};

/// Overwrites the margins of a contiguous host tensor with a statistic or a ramp of each line, one
/// axis after another, as `numpy.pad` does.
void fill_pad_from_lines(const Tensor& padded, const Margins& margins, const LinePad& how);

}  // namespace voxaug::detail
