#include "voxaug/kernels/gather.h"

#include <algorithm>
#include <array>

#include "voxaug/backend/cpu/cpu_backend.h"
#include "voxaug/backend/cpu/row_writer.h"
#include "voxaug/backend/cpu/streaming_writer.h"

namespace voxaug::detail {
namespace {

constexpr int kBandRows = 32;
constexpr int kTileColumns = 128;
constexpr int kCacheLine = 64;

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

/// The source behind a position on one axis. Null in a constant pad.
const std::byte* step_into(const GatherJob& job, const std::byte* from, int axis, int i) {
  const int behind = job.output.behind(axis, i);
  if (from == nullptr || behind == kOutside) return nullptr;
  return from + (behind * job.strides[axis] * size_of(job.dtype));
}

using Rows = std::array<const std::byte*, kBandRows>;

Rows source_rows(const GatherJob& job, const Band& band) {
  const std::byte* plane = step_into(
      job, step_into(job, static_cast<const std::byte*>(job.source), 0, band.i0), 1, band.i1);
  Rows rows{};
  if (plane == nullptr) return rows;
  const std::int64_t row_stride = job.strides[2] * size_of(job.dtype);
  for (int row = 0; row < band.rows; ++row) {
    const int behind = job.output.behind(2, band.first_row + row);
    if (behind != kOutside) rows[row] = plane + (behind * row_stride);
  }
  return rows;
}

/// The rows of a crop are too short and too far apart for the processor to see them coming.
/// Inlined by force, because GCC drops calls to a function that only prefetches.
VOXAUG_HD void prefetch(const std::byte* row, std::int64_t bytes) {
  constexpr int kSecondLevelCache = 2;
  if (row == nullptr) return;
  const std::byte* first = std::min(row, row + bytes);
  for (std::int64_t ahead = 0; ahead < std::abs(bytes); ahead += kCacheLine)
    __builtin_prefetch(first + ahead, 0, kSecondLevelCache);
  __builtin_prefetch(first + std::abs(bytes), 0, kSecondLevelCache);
}

void gather_rows(const GatherJob& job, std::int64_t first, std::int64_t end, bool streams) {
  constexpr std::int64_t kMostPrefetched = 8 * kCacheLine;
  const Output& output = job.output;
  const std::int64_t row_bytes = std::int64_t{output.axes[3].size} * size_of(output.dtype);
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
    for (int row = 0; row < band.rows; ++row) {
      prefetch(next[row], prefetched);
      TargetRow target = target_row(output, band, row);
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

/// Turns tiles over in a small buffer, so that each line of the source is fetched once.
template <class Bits>
void gather_transposed(const GatherJob& job, const Band& band) {
  // The spare cache line keeps the rows of the tile out of each other's cache sets.
  std::array<std::array<Bits, kTileColumns + (kCacheLine / sizeof(Bits))>, kBandRows>
      tile;  // NOLINT(*-member-init)
  const auto* corner = reinterpret_cast<const Bits*>(source_rows(job, band).front());
  const std::int64_t row_stride = job.strides[2];
  const int rows = band.rows;
  for (int first = 0; first < job.output.axes[3].size; first += kTileColumns) {
    const int columns = std::min(kTileColumns, job.output.axes[3].size - first);
    for (int column = 0; column < columns; ++column) {
      const Bits* from = corner + ((first + column) * job.strides[3]);
      for (int row = 0; row < rows; ++row) tile[row][column] = from[row * row_stride];
    }
    for (int row = 0; row < rows; ++row) {
      write_row(job.output, target_row(job.output, band, row, first),
                {.size = columns, .extent = columns},
                {.data = tile[row].data(), .dtype = job.dtype});
    }
  }
}

}  // namespace

void GatherJob::run(CpuBackend& backend, std::span<const GatherJob> jobs) {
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
                   if (!job.is_transposed() || job.output.is_padded()) {
                     gather_rows(job, first, end, streams);
                     return;
                   }
                   for (std::int64_t unit = first; unit < end; ++unit) {
                     visit_bits(job.dtype, [&]<class Bits>(Bits) {
                       gather_transposed<Bits>(job, band_at(job.output, unit));
                     });
                   }
                 });
}

}  // namespace voxaug::detail
