#include "voxaug/kernels/gather.h"

#include <algorithm>
#include <array>
#include <bit>
#include <vector>

#ifdef __SSE2__
#include <xmmintrin.h>
#endif

#include "voxaug/backend/cpu/cpu_backend.h"
#include "voxaug/backend/cpu/row_writer.h"
#include "voxaug/backend/cpu/streaming_writer.h"

namespace voxaug::detail {
namespace {

constexpr int kBandRows = 32;
constexpr int kTileColumns = 128;
/// The most channels that usually lie interleaved.
constexpr int kShortRow = 4;

/// The unit of work: neighbouring rows of one plane.
struct Band {
  int i0;
  int i1;
  int first_row;
  int rows;
};

int bands_per_plane(const Output& output) {
  return (output.axes[2].size + kBandRows - 1) / kBandRows;
}

Band band_at(const Output& output, std::int64_t unit) {
  const std::int64_t plane = unit / bands_per_plane(output);
  const auto first_row = static_cast<int>(unit % bands_per_plane(output)) * kBandRows;
  return {.i0 = static_cast<int>(plane / output.axes[1].size),
          .i1 = static_cast<int>(plane % output.axes[1].size),
          .first_row = first_row,
          .rows = std::min(kBandRows, output.axes[2].size - first_row)};
}

TargetRow target_row(const Output& output, const Band& band, int row, int column = 0) {
  return row_at(output, {band.i0, band.i1, band.first_row + row, column});
}

/// Advances `from` to the source of output position `i` on one axis. Null in constant padding.
const std::byte* step_into(const GatherJob& job, const std::byte* from, int axis, int i) {
  const int source_index = job.output.source_index(axis, i);
  if (from == nullptr || source_index == kOutside) return nullptr;
  return from + (source_index * job.strides[axis] * size_of(job.dtype));
}

/// The first voxel of a band that is not padded.
const std::byte* corner_of(const GatherJob& job, const Band& band) {
  const std::int64_t offset =
      (band.i0 * job.strides[0]) + (band.i1 * job.strides[1]) + (band.first_row * job.strides[2]);
  return static_cast<const std::byte*>(job.source) + (offset * size_of(job.dtype));
}

using Rows = std::array<const std::byte*, kBandRows>;

Rows source_rows(const GatherJob& job, const Band& band) {
  const std::byte* plane = step_into(
      job, step_into(job, static_cast<const std::byte*>(job.source), 0, band.i0), 1, band.i1);
  Rows rows{};
  if (plane == nullptr) return rows;
  const std::int64_t row_stride = job.strides[2] * size_of(job.dtype);
  for (int row = 0; row < band.rows; ++row) {
    const int source_index = job.output.source_index(2, band.first_row + row);
    if (source_index != kOutside) rows[row] = plane + (source_index * row_stride);
  }
  return rows;
}

/// The rows of a crop are too short and too far apart for the hardware prefetcher. Inlined by
/// force, because GCC drops calls to a function that only prefetches.
VOXAUG_HD void prefetch(const std::byte* row, std::int64_t bytes) {
  constexpr int kSecondLevelCache = 2;
  if (row == nullptr) return;
  const std::byte* first = std::min(row, row + bytes);
  for (std::int64_t ahead = 0; ahead < std::abs(bytes); ahead += kCacheLine)
    __builtin_prefetch(first + ahead, 0, kSecondLevelCache);
  __builtin_prefetch(first + std::abs(bytes), 0, kSecondLevelCache);
}

/// Whether each row of a band starts where the last one ended, in the output and in the voxels'
/// numbers. One call then writes them all, which saves most of the time of a short program.
bool has_adjacent_rows(const Output& output) {
  constexpr int kLongestRow = 1 << 16;
  const int length = output.axes[3].size;
  return length <= kLongestRow && !output.is_padded() && output.strides[2] == length &&
         output.number_strides[2] == length * output.number_strides[3];
}

void gather_bands(const GatherJob& job, std::int64_t first, std::int64_t end) {
  for (std::int64_t unit = first; unit < end; ++unit) {
    const Band band = band_at(job.output, unit);
    const int length = band.rows * job.output.axes[3].size;
    write_row(job.output, target_row(job.output, band, 0), {.size = length, .extent = length},
              {.data = corner_of(job, band), .dtype = job.dtype, .stride = job.strides[3]});
  }
}

void gather_rows(const GatherJob& job, std::int64_t first, std::int64_t end, bool streams) {
  constexpr std::int64_t kMostPrefetched = 8 * kCacheLine;
  const Output& output = job.output;
  const std::int64_t row_bytes = std::int64_t{output.axes[3].size} * size_of(output.dtype);
  const std::int64_t row_pitch = output.strides[2] * size_of(output.dtype);
  const std::int64_t read_bytes = std::min<std::int64_t>(
      std::int64_t{output.axes[3].extent - 1} * size_of(job.dtype), kMostPrefetched);
  const std::int64_t prefetched = std::abs(job.strides[3]) == 1 ? read_bytes * job.strides[3] : 0;
  const bool is_copy = output.lane == LaneKind::kBits && job.strides[3] == 1 && !output.is_padded();
  StreamingWriter streamed;
  streams = streams && row_bytes <= StreamingWriter::kMostBytes;

  Rows next = source_rows(job, band_at(output, first));
  for (std::int64_t unit = first; unit < end; ++unit) {
    const Band band = band_at(output, unit);
    const Rows rows =
        std::exchange(next, unit + 1 < end ? source_rows(job, band_at(output, unit + 1)) : Rows{});
    const TargetRow top = target_row(output, band, 0);
    for (int row = 0; row < band.rows; ++row) {
      prefetch(next[row], prefetched);
      TargetRow target{.data = top.data + (row * row_pitch),
                       .first_number = top.first_number + (row * output.number_strides[2])};
      if (streams) target.data = streamed.reserve(target.data, row_bytes);
      if (is_copy) {
        std::copy_n(rows[row], row_bytes, target.data);
      } else {
        write_row(output, target, output.axes[3],
                  {.data = rows[row], .dtype = job.dtype, .stride = job.strides[3]});
      }
    }
  }
}

/// The spare cache line keeps the rows of a tile out of each other's cache sets.
template <class Bits>
using Tile = std::array<std::array<Bits, kTileColumns + (kCacheLine / sizeof(Bits))>, kBandRows>;

#ifdef __SSE2__
/// Fills the leading columns of `tile` four by four, if vectors can, and returns their count.
int fill_by_squares(Tile<std::uint32_t>& tile, const std::uint32_t* corner, const GatherJob& job,
                    int rows, int columns) {
  const std::int64_t down = job.strides[2];
  const std::int64_t across = job.strides[3];
  if (std::abs(down) != 1 || rows < 4) return 0;
  int column = 0;
  for (; column + 4 <= columns; column += 4) {
    for (int top = 0; top < rows; top += 4) {
      // The row that comes first in memory. The last square may overlap the one before.
      const int row = std::min(top, rows - 4) + (down < 0 ? 3 : 0);
      const auto load = [&](int k) {
        return _mm_loadu_ps(
            reinterpret_cast<const float*>(corner + ((column + k) * across) + (row * down)));
      };
      __m128 square[] = {load(0), load(1), load(2), load(3)};  // NOLINT(*-c-arrays)
      _MM_TRANSPOSE4_PS(square[0], square[1], square[2], square[3]);
      for (int k = 0; k < 4; ++k)
        _mm_storeu_ps(reinterpret_cast<float*>(&tile[row + (k * down)][column]), square[k]);
    }
  }
  return column;
}
#endif

/// Prefetches the source of a band's first tile.
VOXAUG_HD void prefetch_columns(const GatherJob& job, const Band& band) {
  if (std::abs(job.strides[2]) != 1) return;
  const std::byte* corner = corner_of(job, band);
  const int size = size_of(job.dtype);
  for (int column = 0; column < std::min(kTileColumns, job.output.axes[3].size); ++column)
    prefetch(corner + (column * job.strides[3] * size), (band.rows - 1) * job.strides[2] * size);
}

/// Transposes tiles in a small buffer, so that each cache line of the source is fetched once.
template <class Bits>
void gather_transposed(const GatherJob& job, const Band& band) {
  Tile<Bits> tile;  // NOLINT(*-member-init): written before it is read.
  const auto* corner = reinterpret_cast<const Bits*>(corner_of(job, band));
  const std::int64_t row_stride = job.strides[2];
  const int rows = band.rows;
  for (int first = 0; first < job.output.axes[3].size; first += kTileColumns) {
    const int columns = std::min(kTileColumns, job.output.axes[3].size - first);
    int column = 0;
#ifdef __SSE2__
    if constexpr (sizeof(Bits) == sizeof(float))
      column = fill_by_squares(tile, corner + (first * job.strides[3]), job, rows, columns);
#endif
    for (; column < columns; ++column) {
      const Bits* from = corner + ((first + column) * job.strides[3]);
#pragma GCC unroll 8
      for (int row = 0; row < rows; ++row) tile[row][column] = from[row * row_stride];
    }
    for (int row = 0; row < rows; ++row) {
      write_row(job.output, target_row(job.output, band, row, first),
                {.size = columns, .extent = columns},
                {.data = tile[row].data(), .dtype = job.dtype});
    }
  }
}

/// Joins rows of a few values, such as a pixel's colours, and writes them as one row.
template <class Bits>
void gather_short_rows(const GatherJob& job, const Band& band) {
  std::array<Bits, std::size_t{kBandRows} * kShortRow> line;  // NOLINT(*-member-init)
  const auto* corner = reinterpret_cast<const Bits*>(corner_of(job, band));
  const std::int64_t row_stride = job.strides[2];
  const int columns = job.output.axes[3].size;
  const int length = band.rows * columns;
  for (int column = 0; column < columns; ++column) {
    const Bits* from = corner + (column * job.strides[3]);
    for (int i = column; i < length; i += columns, from += row_stride) line[i] = *from;
  }
  write_row(job.output, target_row(job.output, band, 0), {.size = length, .extent = length},
            {.data = line.data(), .dtype = job.dtype});
}

void gather(const GatherJob& job, std::int64_t first, std::int64_t end, bool streams) {
  const int length = job.output.axes[3].size;
  const bool joins_rows = has_adjacent_rows(job.output);
  const bool is_short = joins_rows && length <= kShortRow;
  // A few interleaved channels share cache lines that stay cached, so they need no tiles.
  const bool needs_tiles =
      job.is_transposed() && std::abs(job.strides[3]) > kShortRow && !job.output.is_padded();
  if (joins_rows && job.strides[2] == length * job.strides[3] && (!streams || is_short)) {
    gather_bands(job, first, end);
  } else if (is_short || needs_tiles) {
    visit_bits(job.dtype, [&]<class Bits>(Bits) {
      const auto gather_band = is_short ? gather_short_rows<Bits> : gather_transposed<Bits>;
      for (std::int64_t unit = first; unit < end; ++unit) {
        if (!is_short && unit + 1 < end) prefetch_columns(job, band_at(job.output, unit + 1));
        gather_band(job, band_at(job.output, unit));
      }
    });
  } else {
    gather_rows(job, first, end, streams);
  }
}

/// A job with the same result that suits the loops above.
GatherJob tuned(GatherJob job) {
  Output& output = job.output;
  // Writing a float casts it anyway.
  if (output.lane == LaneKind::kFloat && (output.program.end() - 1)->op == Op::kCast)
    --output.program.size;
  // Padding with zeros needs no program, if it is the only step.
  const Instruction& step = output.program.steps[0];
  if (output.program.size == 1 && step.op == Op::kFill && job.dtype == output.dtype &&
      std::bit_cast<std::uint64_t>(step.operand.offset) == 0) {
    output.program.size = 0;
    output.lane = LaneKind::kBits;
  }
  // A last axis of length 1 would make a row of each voxel.
  if (output.axes[3].size == 1 && output.strides[2] == 1 && !output.is_padded()) {
    for (int axis = 3; axis > 0; --axis) swap_axes(job, axis, axis - 1);
  }
  // Interleaved channels would give bands of only a few rows, so the bands run along the axis with
  // the next smallest stride instead.
  if (job.is_transposed() && output.axes[2].size <= kShortRow) {
    const auto distance = [&](int axis) {
      return output.axes[axis].size > 1 ? std::abs(job.strides[axis]) : INT64_MAX;
    };
    const int nearest = distance(0) < distance(1) ? 0 : 1;
    if (output.axes[nearest].size > kShortRow) swap_axes(job, nearest, 2);
  }
  return job;
}

}  // namespace

void GatherJob::run(CpuBackend& backend, std::span<const GatherJob> given) {
  std::vector<GatherJob> jobs(given.size());
  std::ranges::transform(given, jobs.begin(), tuned);
  const auto divide = [](const GatherJob& job) {
    const auto& axes = job.output.axes;
    return CpuBackend::Units{
        .count = std::int64_t{axes[0].size} * axes[1].size * bands_per_plane(job.output),
        .voxels = std::int64_t{std::min(kBandRows, axes[2].size)} * axes[3].size};
  };
  std::int64_t bytes = 0;
  for (const GatherJob& job : jobs)
    bytes += divide(job).count * divide(job).voxels * size_of(job.output.dtype);
  const bool streams = bytes > StreamingWriter::kWorthwhileBytes;

  backend.launch(jobs, divide,
                 [streams](const GatherJob& job, std::int64_t first, std::int64_t end) {
                   gather(job, first, end, streams);
                 });
}

}  // namespace voxaug::detail
