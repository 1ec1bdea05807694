#include "voxaug/backend/cpu/warp_piece.h"

#include <algorithm>

namespace voxaug::detail::warping {

VOXAUG_WIDELY_VECTORISED void sample_cubic(const WarpJob& job, const Points& ramp, int channel,
                                           Position first, int count, float* __restrict samples) {
  constexpr int kTaps = 4;
  const Lattice<float> plane = job.lattice<float>(channel);
  const Point start = job.straight_point(first);
  // NOLINTBEGIN(*-member-init): written before they are read.
  std::array<std::array<Piece<float>, kTaps>, 2> weights;
  Piece<std::int64_t> offsets;
  Piece<int> strays;
  // NOLINTEND(*-member-init)
  std::fill_n(offsets.begin(), count, 0);
  std::fill_n(strays.begin(), count, 0);
  for (int axis = 1; axis < 3; ++axis) {
    const int last = plane.sizes[axis] - kTaps;
    for (int k = 0; k < count; ++k) {
      const Support support =
          cubic_support(start[axis] + (ramp.below[axis][k] * kVoxel) + ramp.fraction[axis][k]);
      for (int tap = 0; tap < kTaps; ++tap) weights[axis - 1][tap][k] = support.weight[tap];
      const int inside = std::max(0, std::min(support.first, last));
      offsets[k] += inside * plane.strides[axis];
      strays[k] += inside != support.first ? 1 : 0;
    }
  }
  // The sums of `Lattice::weighted_sum`, in its order.
  for (int k = 0; k < count; ++k) {
    float sum = 0;
    for (int y = 0; y < kTaps; ++y) {
      const float* row = plane.voxels + offsets[k] + (y * plane.strides[1]);
      float along = 0;
      for (int z = 0; z < kTaps; ++z) along += weights[1][z][k] * row[z * plane.strides[2]];
      sum += weights[0][y][k] * along;
    }
    samples[k] = sum;
  }
  for (int k = 0; k < count; ++k) {
    if (strays[k] == 0) continue;
    const Point point = job.straight_point({first[0], first[1], first[2] + k});
    samples[k] = plane.weighted_sum({Support{}, cubic_support(point[1]), cubic_support(point[2])},
                                    static_cast<float>(job.reader.fill));
  }
}

}  // namespace voxaug::detail::warping
