#pragma once

#include <algorithm>
#include <array>

#include "voxaug/kernels/convert.h"
#include "voxaug/kernels/elementary.h"
#include "voxaug/kernels/operation.h"

namespace voxaug::detail {

/// An argmax, softmax or threshold along the middle axis of a contiguous (outer, channels, inner)
/// array.
struct ChannelJob {
  VOXAUG_OPERATION(ChannelJob);
  /// Above this count, float32 cannot hold every channel index exactly.
  static constexpr int kMostChannels = 1 << 24;

  enum class Kind : std::uint8_t {
    /// Writes (outer, inner): the index of the first highest channel. NaN counts as the highest.
    kArgMax,
    /// Needs a float32 source.
    kSoftmax,
    /// Needs float32. Writes (outer, inner): 1 + the last channel above `threshold`, or 0.
    kLastAbove,
  };

  Kind kind = Kind::kArgMax;
  DType dtype = DType::kFloat32;
  int channels = 1;
  std::int64_t outer = 1;
  std::int64_t inner = 1;
  const void* source = nullptr;
  float* target = nullptr;
  float threshold = 0;
};

// These functions handle up to `kMost` adjacent voxels: part of a row on the CPU, one on the GPU.
// NOLINTBEGIN(*-member-init): the arrays are written before they are read.

template <int kMost, class T>
VOXAUG_HD void arg_max(const ChannelJob& job, const T* source, float* target, int count) {
  using Number = std::conditional_t<kIsHalf<T> || std::is_same_v<T, bool>, float, T>;
  std::array<Number, kMost> highest;
  std::array<float, kMost> winners{};
  for (int i = 0; i < count; ++i) highest[i] = convert<Number>(source[i]);
  for (int channel = 1; channel < job.channels; ++channel) {
    source += job.inner;
    for (int i = 0; i < count; ++i) {
      const auto value = convert<Number>(source[i]);
      // NOLINTNEXTLINE(misc-redundant-expression): false for NaN.
      const bool wins = !(value <= highest[i]) && highest[i] == highest[i];
      winners[i] = wins ? static_cast<float>(channel) : winners[i];
      highest[i] = wins ? value : highest[i];
    }
  }
  for (int i = 0; i < count; ++i) target[i] = winners[i];
}

/// Channels are `inner` apart. `target` may be `source`.
template <int kMost, class Index>
// NOLINTNEXTLINE(readability-non-const-parameter): it overlooks writes at an `Index`.
VOXAUG_HD void softmax(int channels, Index inner, const float* source, float* target, int count) {
  const Index end = channels * inner;
  std::array<float, kMost> highest;
  std::array<float, kMost> sums{};
  for (int i = 0; i < count; ++i) highest[i] = source[i];
  for (Index row = inner; row < end; row += inner) {
    for (int i = 0; i < count; ++i)
      highest[i] = source[row + i] > highest[i] ? source[row + i] : highest[i];
  }
  for (Index row = 0; row < end; row += inner) {
    for (int i = 0; i < count; ++i) {
      const float weight = exponential(source[row + i] - highest[i]);
      target[row + i] = weight;
      sums[i] += weight;
    }
  }
  for (Index row = 0; row < end; row += inner) {
    for (int i = 0; i < count; ++i) target[row + i] /= sums[i];
  }
}

// NOLINTEND(*-member-init)

VOXAUG_HD void last_above(const ChannelJob& job, const float* __restrict source,
                          float* __restrict target, int count) {
  for (int i = 0; i < count; ++i) target[i] = 0;
  for (int channel = 1; channel <= job.channels; ++channel, source += job.inner) {
    for (int i = 0; i < count; ++i)
      target[i] = source[i] > job.threshold ? static_cast<float>(channel) : target[i];
  }
}

/// Processes `count` voxels, starting at (outer, inner).
template <int kMost>
VOXAUG_HD void work_across_channels(const ChannelJob& job, std::int64_t outer, std::int64_t inner,
                                    int count) {
  const std::int64_t first = (outer * job.channels * job.inner) + inner;
  if (job.kind == ChannelJob::Kind::kSoftmax) {
    softmax<kMost>(job.channels, job.inner, static_cast<const float*>(job.source) + first,
                   job.target + first, count);
    return;
  }
  float* classes = job.target + (outer * job.inner) + inner;
  if (job.kind == ChannelJob::Kind::kLastAbove) {
    last_above(job, static_cast<const float*>(job.source) + first, classes, count);
    return;
  }
  visit_dtype(job.dtype, [&]<class T>(T) {
    arg_max<kMost>(job, static_cast<const T*>(job.source) + first, classes, count);
  });
}

}  // namespace voxaug::detail
