// The exact Euclidean distance transform, one axis after another. Along a line, each voxel raises a
// parabola over the squared distance that it has so far, and their lower envelope is the new one
// (Felzenszwalb and Huttenlocher, "Distance transforms of sampled functions").

#pragma once

#include <array>
#include <cmath>
#include <limits>

#include "voxaug/kernels/pass.h"

namespace voxaug::detail {

/// Gives each voxel of a contiguous (x, y, z) mask its distance from the nearest voxel that is not
/// set. As in SciPy, if all are set, distances are measured from the position before the first.
struct DistanceJob {
  VOXAUG_OPERATION(DistanceJob);

  const bool* mask = nullptr;
  double* target = nullptr;
  std::array<int, 3> shape{1, 1, 1};
  std::array<float, 3> spacing{1, 1, 1};
  /// How many of the last axes the data has.
  int rank = 3;

  VOXAUG_HD std::int64_t voxels() const { return std::int64_t{shape[0]} * shape[1] * shape[2]; }
};

struct Parabola {
  int vertex;
  float height;
};

/// The pass along one axis. The passes run in the order z, y, x.
template <int kAxis>
struct DistanceLines {
  static constexpr float kFar = std::numeric_limits<float>::infinity();

  DistanceJob job;
  /// The squared distances between the passes.
  float* squares;

  VOXAUG_HD int length() const { return job.shape[kAxis]; }
  VOXAUG_HD std::int64_t count() const { return job.voxels() / length(); }

  /// `stack` has room for a parabola at every `pitch`-th element, one for each voxel of the line.
  VOXAUG_HD void work(std::int64_t line, Parabola* stack, std::int64_t pitch) const {
    const std::int64_t stride = kAxis == 2 ? 1 : kAxis == 1 ? job.shape[2] : count();
    const std::int64_t start = (line / stride * stride * length()) + (line % stride);
    Envelope envelope{.stack = stack, .pitch = pitch, .spacing = job.spacing[kAxis]};

    // Reading ahead lets a GPU wait for several values at once.
    constexpr int kAhead = 8;
    float before = kFar;
    for (int first = 0; first < length(); first += kAhead) {
      std::array<float, kAhead + 1> heights;  // NOLINT(*-member-init): written before it is read.
      VOXAUG_UNROLL
      for (int k = 0; k <= kAhead; ++k)
        heights[k] = first + k < length() ? height_at(start + ((first + k) * stride)) : kFar;
      VOXAUG_UNROLL
      for (int k = 0; k < kAhead; before = heights[k++]) {
        // A zero between two others is nearest to no voxel but itself.
        if (heights[k] == kFar || (heights[k] == 0 && before == 0 && heights[k + 1] == 0)) continue;
        envelope.add({first + k, heights[k]});
      }
    }

    for (int last = length() - 1; last >= 0; last -= kAhead) {
      std::array<bool, kAhead> is_set{};
      VOXAUG_UNROLL
      for (int k = 0; k < kAhead; ++k)
        is_set[k] = k <= last && job.mask[start + ((last - k) * stride)];
      VOXAUG_UNROLL
      for (int k = 0; k < kAhead; ++k) {
        if (k <= last) write(start + ((last - k) * stride), is_set[k] ? envelope.at(last - k) : 0);
      }
    }
  }

 private:
  /// The parabolas that are lowest somewhere, from left to right. The last two are also kept here.
  struct Envelope {
    Parabola* stack;
    std::int64_t pitch;
    float spacing;
    int size = 0;
    Parabola top{0, kFar};
    Parabola second{};

    VOXAUG_HD void add(Parabola next) {
      while (size > 1 && hides_top(next)) pop();
      stack[size++ * pitch] = next;
      second = top;
      top = next;
    }

    /// The envelope's value at `i`. Positions must be asked for from right to left.
    VOXAUG_HD float at(int i) {
      while (size > 1 && value(second, i) <= value(top, i)) pop();
      return value(top, i);
    }

    VOXAUG_HD float value(Parabola parabola, int i) const {
      const float distance = spacing * static_cast<float>(i - parabola.vertex);
      return parabola.height + (distance * distance);
    }

    VOXAUG_HD bool hides_top(Parabola next) const {
      const double left = top.vertex - second.vertex;
      const double right = next.vertex - top.vertex;
      const double rise = (right * (double{top.height} - second.height)) +
                          (left * (double{top.height} - next.height));
      return rise >= double{spacing} * spacing * left * right * (left + right);
    }

    VOXAUG_HD void pop() {
      top = second;
      if (--size > 1) second = stack[(size - 2) * pitch];
    }
  };

  VOXAUG_HD float height_at(std::int64_t voxel) const {
    if constexpr (kAxis == 2) return job.mask[voxel] ? kFar : 0;
    return squares[voxel];
  }

  VOXAUG_HD void write(std::int64_t voxel, float square) const {
    if constexpr (kAxis > 0) {
      squares[voxel] = square;
    } else {
      job.target[voxel] = square == 0 ? 0 : std::sqrt(square < kFar ? square : from_start(voxel));
    }
  }

  VOXAUG_HD_CALLED double from_start(std::int64_t voxel) const {
    double square = 0;
    for (int axis = 2; axis >= 0; voxel /= job.shape[axis--]) {
      const auto steps = (voxel % job.shape[axis]) + (axis == 3 - job.rank ? 1 : 0);
      const double distance = static_cast<double>(steps) * job.spacing[axis];
      square += distance * distance;
    }
    return square;
  }
};

}  // namespace voxaug::detail
