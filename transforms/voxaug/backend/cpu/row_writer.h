#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "voxaug/kernels/output.h"

namespace voxaug::detail {

/// Values along the last axis of a job. Null data means a row that lies wholly in a constant pad.
struct SourceRow {
  const void* data = nullptr;
  DType dtype = DType::kFloat32;
  std::int64_t stride = 1;
};

/// Where a row goes, and the number of its first voxel.
struct TargetRow {
  std::byte* data = nullptr;
  std::int64_t first_number = 0;
};

inline TargetRow row_at(const Output& output, const JobPosition& position) {
  return {.data = static_cast<std::byte*>(output.data) +
                  (output.offset_of(position) * size_of(output.dtype)),
          .first_number = output.number_of(position)};
}

/// Pads `source` as `window` says, runs the output's program on it, and writes `window.size`
/// elements to `target`.
void write_row(const Output& output, const TargetRow& target, const OutputAxis& window,
               const SourceRow& source);

inline std::int64_t count_rows(const Output& output) {
  return std::int64_t{output.axes[0].size} * output.axes[1].size * output.axes[2].size;
}

/// Writes the rows from `first` up to `end` of an output. `sample(channel, i, j)` gives the samples
/// of a row, and is not called for rows in constant padding.
template <class Sample>
void write_sampled_rows(const Output& output, std::int64_t first, std::int64_t end,
                        Sample&& sample) {
  const std::int64_t bytes_ahead = std::min(
      std::int64_t{output.axes[3].size} * size_of(output.dtype), std::int64_t{16} * kCacheLine);
  const std::int64_t plane = first / output.axes[2].size;
  JobPosition position = {static_cast<int>(plane / output.axes[1].size),
                          static_cast<int>(plane % output.axes[1].size),
                          static_cast<int>(first % output.axes[2].size), 0};
  for (std::int64_t row = first; row < end; ++row) {
    const int i = output.source_index(1, position[1]);
    const int j = output.source_index(2, position[2]);
    // The target is prefetched during the sampling, or stores that miss the cache would delay the
    // next row.
    const TargetRow target = row_at(output, position);
    for (std::int64_t byte = 0; byte < bytes_ahead; byte += kCacheLine)
      __builtin_prefetch(target.data + byte, 1);
    write_row(output, target, output.axes[3],
              i == kOutside || j == kOutside ? SourceRow{} : sample(position[0], i, j));
    for (int axis = 2; ++position[axis] == output.axes[axis].size && axis > 0; --axis)
      position[axis] = 0;
  }
}

}  // namespace voxaug::detail
