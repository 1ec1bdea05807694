#include "voxaug/backend/cpu/warp_inner.h"

#include <algorithm>

namespace voxaug::detail::warping {
namespace {

using Fractions = std::array<std::uint32_t, 3>;

/// Whole vectors leave the loops no remainder.
int in_whole_vectors(int count) {
  return (count + InnerSampler::kOverrun - 1) / InnerSampler::kOverrun * InnerSampler::kOverrun;
}

Fractions fractions_of(const Point& point) {
  return {static_cast<std::uint32_t>(point[0]), static_cast<std::uint32_t>(point[1]),
          static_cast<std::uint32_t>(point[2])};
}

/// Finds the voxel below each point, and returns the least of their fractions. Offsets are unsigned
/// on the way, where they may wrap around.
VOXAUG_WIDELY_VECTORISED std::uint32_t locate(const WarpJob& job, const Points& __restrict ramp,
                                              const unsigned* __restrict ramp_offsets,
                                              const Point& start, std::int64_t shift, int count,
                                              int* __restrict offsets) {
  Fractions first{};
  std::array<unsigned, 3> strides{};
  unsigned first_offset = 0;
  for (int axis = 0; axis < 3; ++axis) {
    strides[axis] = static_cast<unsigned>(job.strides[axis + 1]);
    first[axis] = static_cast<std::uint32_t>(start[axis] + shift);
    first_offset += voxel_below(start[axis] + shift) * strides[axis];
  }
  std::uint32_t least = UINT32_MAX;
  for (int k = 0, end = in_whole_vectors(count); k < end; ++k) {
    unsigned offset = first_offset + ramp_offsets[k];
    for (int axis = 0; axis < 3; ++axis) {
      const std::uint32_t fraction = first[axis] + ramp.fraction[axis][k];
      offset += fraction < first[axis] ? strides[axis] : 0;
      least = fraction < least ? fraction : least;
    }
    offsets[k] = static_cast<int>(offset);
  }
  return least;
}

template <int kAxis, class T>
VOXAUG_WIDELY_VECTORISED void blend(const Points& __restrict ramp, Fractions first, int count,
                                    const Corners<kAxis, T>& __restrict corners,
                                    float* __restrict samples) {
  for (int k = 0, end = in_whole_vectors(count); k < end; ++k) {
    const auto fraction = [&](int axis) {
      return fraction_of(first[axis] + ramp.fraction[axis][k]);
    };
    samples[k] =
        trilinear([&](int n) { return corners(k, n); }, fraction(0), fraction(1), fraction(2));
  }
}

template <class Bits>
void pick(const Bits* voxels, const int* offsets, int count, Bits* __restrict samples) {
#pragma GCC unroll 8
  for (int k = 0; k < count; ++k) samples[k] = voxels[offsets[k]];
}

/// Fetches and blends in one loop, for floats whose pairs on `kAxis` are neighbours in memory. A
/// compiler would not find these shuffles, and would store each pair to load it again.
template <int kAxis>
VOXAUG_WIDELY_VECTORISED void blend_float_pairs(const Lattice<float>& lattice,
                                                const Points& __restrict ramp,
                                                const int* __restrict offsets, const Point& start,
                                                int count, float* __restrict samples) {
  constexpr int kLanes = 8;
  using Floats = float __attribute__((vector_size(kLanes * sizeof(float))));
  using Pairs = double __attribute__((vector_size(sizeof(Floats))));
  using Layout = Corners<kAxis>;
  const Fractions first = fractions_of(start);
  for (int k = 0; k < count; k += kLanes) {
    std::array<std::array<Floats, 2>, 4> rows;  // NOLINT(*-member-init): written before it is read.
    VOXAUG_ALWAYS_UNROLL
    for (int n = 0; n < 4; ++n) {
      const float* row = lattice.voxels + Layout::offset_of_pair(n, lattice.strides);
      const auto pair = [&](int lane) {
        double both = 0;
        std::memcpy(&both, row + offsets[k + lane], sizeof both);
        return both;
      };
      // In this order, no shuffle crosses the middle of a vector.
      const auto a = reinterpret_cast<Floats>(Pairs{pair(0), pair(1), pair(4), pair(5)});
      const auto b = reinterpret_cast<Floats>(Pairs{pair(2), pair(3), pair(6), pair(7)});
      rows[n][0] = Floats{a[0], a[2], b[0], b[2], a[4], a[6], b[4], b[6]};
      rows[n][1] = Floats{a[1], a[3], b[1], b[3], a[5], a[7], b[5], b[7]};
    }
    VOXAUG_INDEPENDENT
    for (int lane = 0; lane < kLanes; ++lane) {
      const auto fraction = [&](int axis) {
        return fraction_of(first[axis] + ramp.fraction[axis][k + lane]);
      };
      samples[k + lane] =
          trilinear([&](int n) { return rows[Layout::pair_of(n)][Layout::side_of(n)][lane]; },
                    fraction(0), fraction(1), fraction(2));
    }
  }
}

}  // namespace

InnerSampler::InnerSampler(const WarpJob& job, const Points& ramp)
    : job_(job),
      ramp_(ramp),
      shift_(job.reader.blend == Blend::kNearest ? (kVoxel / 2) + kTieMargin : 0) {
  const std::int64_t reach = job.reader.blend == Blend::kNearest ? 0 : kVoxel;
  for (int axis = 0; axis < 3; ++axis) {
    const std::int64_t size = job.sizes[axis] * kVoxel;
    inner_.low[axis] = -shift_;
    inner_.high[axis] = size - reach - shift_;
    near_.low[axis] = -reach - shift_;
    near_.high[axis] = size + (std::int64_t{2} * kTieMargin) - shift_;
    const std::int64_t step = job.steps[2][axis];
    inverse_step_[axis] = step == 0 ? 1e30 : 1 / static_cast<double>(step);
    for (int k = 0; k < kPiece; ++k)
      ramp_offsets_[k] += ramp.below[axis][k] * static_cast<unsigned>(job.strides[axis + 1]);
  }
}

Stretch InnerSampler::within(const Point& start, const Box& box, double margin) const {
  const double length = job_.output.axes[3].extent;
  double enters = -0.5;
  double leaves = length - 0.5;
  for (int axis = 0; axis < 3; ++axis) {
    // The half keeps a row that runs along a face to one side of it.
    const auto crossing = [&](std::int64_t face) {
      return (static_cast<double>(face - start[axis]) - 0.5) * inverse_step_[axis];
    };
    const double low = crossing(box.low[axis]);
    const double high = crossing(box.high[axis]);
    enters = std::max(enters, std::min(low, high) + margin);
    leaves = std::min(leaves, std::max(low, high) - margin);
  }
  if (enters >= leaves) return {0, 0};
  return {static_cast<int>(enters + 1), static_cast<int>(leaves + 1)};
}

template <int kAxis, bool kHasPairs, class T>
void InnerSampler::sample_linear(Lattice<T> lattice, const Point& start, int count,
                                 float* samples) {
  // NOLINTNEXTLINE(*-member-init): written before it is read.
  Corners<kAxis, std::conditional_t<kHasPairs, T, float>> corners;
  for (int k = 0, end = in_whole_vectors(count); k < end; ++k) {
    const int offset = offsets_[k];
    if constexpr (kHasPairs) {
      corners.copy(k, lattice.voxels + offset, lattice.strides);
    } else {
      corners.set(k, lattice.template inner_corners<float>(offset));
    }
  }
  blend(ramp_, fractions_of(start), count, corners, samples);
}

bool InnerSampler::sample(int channel, const Point& start, int count, void* samples) {
  const std::uint32_t least =
      locate(job_, ramp_, ramp_offsets_.data(), start, shift_, count, offsets_.data());
  if (job_.reader.blend == Blend::kLinear) {
    std::fill(&offsets_[count - 1] + 1, offsets_.data() + in_whole_vectors(count), offsets_[0]);
    visit_dtype(job_.dtype, [&]<class T>(T) {
      const auto lattice = job_.lattice<T>(channel);
      auto* to = static_cast<float*>(samples);
      if constexpr (std::is_same_v<T, float>) {
        if (lattice.strides[2] == 1)
          return blend_float_pairs<2>(lattice, ramp_, offsets_.data(), start, count, to);
        if (lattice.strides[0] == 1)
          return blend_float_pairs<0>(lattice, ramp_, offsets_.data(), start, count, to);
      } else if constexpr (sizeof(T) == 2) {
        if (lattice.strides[2] == 1) return sample_linear<2, true>(lattice, start, count, to);
        if (lattice.strides[0] == 1) return sample_linear<0, true>(lattice, start, count, to);
      }
      sample_linear<2, false>(lattice, start, count, to);
    });
    return true;
  }
  const bool votes = job_.reader.blend == Blend::kVote;
  if (!votes && job_.reader.ties_to_even && least < std::int64_t{2} * kTieMargin) return false;
  visit_bits(job_.dtype, [&]<class Bits>(Bits) {
    const auto lattice = job_.lattice<Bits>(channel);
    const int* __restrict offsets = offsets_.data();
    auto* __restrict to = static_cast<Bits*>(samples);
    if (!votes) {
      pick(lattice.voxels, offsets, count, to);
      return;
    }
    for (int k = 0; k < count; ++k) {
      const auto corners = lattice.template inner_corners<Bits>(offsets[k]);
      to[k] = corners[0];
      if (are_alike(corners)) [[likely]]
        continue;
      const Point way = ramp_[k];
      to[k] = lattice.vote({start[0] + way[0], start[1] + way[1], start[2] + way[2]}, Bits{});
    }
  });
  return true;
}

}  // namespace voxaug::detail::warping
