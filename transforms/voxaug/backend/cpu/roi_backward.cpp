// RoI align and pool, backward. A task owns a tile of the map and adds the boxes to it in order,
// so the sums do not depend on the number of threads.

#include "voxaug/backend/cpu/cpu_backend.h"
#include "voxaug/backend/cpu/roi_tables.h"
#include "voxaug/kernels/roi_reduce.h"

namespace voxaug::detail {
namespace {

constexpr int kLanes = 16;
/// With all its lanes, a tile stays in the second-level cache.
constexpr int kTileCells = 8192;

/// Whole rows of one slice, in up to `kLanes` channels.
template <class Real>
struct Tile {
  CellBlock block;
  int channel;
  int live;
  Real* sums;
  std::int64_t cell_stride;
  std::int64_t lane_stride;

  int z() const { return block.cells[0].first; }
  Interval rows() const { return block.cells[1]; }
  std::int64_t width() const { return block.cells[2].end; }
  Real* row(int y) const { return sums + ((y - rows().first) * width() * cell_stride); }
};

/// Calls `visitor(box, z, y, x)` for each bin that reaches the tile's rows.
template <class Real, class Visitor>
void for_each_bin(const RoiJob& job, const RoiPlan<Real>& plan, const Tile<Real>& tile,
                  const Visitor& visitor) {
  for (int box = 0; box < job.boxes; ++box) {
    if (!plan.footprints[box].overlaps(tile.block)) continue;
    for (int z = 0; z < job.bins[0]; ++z) {
      if (!plan.taps(box, 0, z).cells.contains(tile.z())) continue;
      for (int y = 0; y < job.bins[1]; ++y) {
        if ((plan.taps(box, 1, y).cells & tile.rows()).empty()) continue;
        for (int x = 0; x < job.bins[2]; ++x) visitor(box, z, y, x);
      }
    }
  }
}

/// Adds the gradients of RoI align to a tile, whose `lane_stride` must be 1.
template <class T, class Real>
VOXAUG_VECTORISED void add_aligned(const RoiJob& job, const RoiPlan<Real>& plan,
                                   const Tile<Real>& tile) {
  std::array<Real, kLanes> gradients{};
  for_each_bin(job, plan, tile, [&](int box, int z, int y, int x) {
    const T* source = job.pooled.at<T>(box, tile.channel, z, y, x);
    for (int lane = 0; lane < tile.live; ++lane)
      gradients[lane] = convert<Real>(source[lane * job.pooled.channel_stride]);
    const Real slice_weight = plan.taps(box, 0, z).weights[tile.z()];
    const BinTaps<Real> down = plan.taps(box, 1, y);
    const BinTaps<Real> across = plan.taps(box, 2, x);
    const Interval rows = down.cells & tile.rows();
    for (int j = rows.first; j < rows.end; ++j) {
      const Real row_weight = slice_weight * down.weights[j];
      if (row_weight == 0) continue;
      for (std::int64_t i = across.cells.first; i < across.cells.end; ++i) {
        const Real weight = row_weight * across.weights[i];
        if (weight == 0) continue;
        Real* sums = tile.row(j) + (i * kLanes);
        for (int lane = 0; lane < kLanes; ++lane)
          sums[lane] = multiply_add(weight, gradients[lane], sums[lane]);
      }
    }
  });
}

template <class T, class Real>
void add_pooled(const RoiJob& job, const RoiPlan<Real>& plan, const Tile<Real>& tile) {
  const std::int64_t first_cell = job.cell_number(tile.z(), tile.rows().first, 0);
  const std::int64_t cells = (tile.rows().end - tile.rows().first) * tile.width();
  for_each_bin(job, plan, tile, [&](int box, int z, int y, int x) {
    const T* gradients = job.pooled.at<T>(box, tile.channel, z, y, x);
    const auto* winners = job.argmax.at<std::int32_t>(box, tile.channel, z, y, x);
    // The bins' winners lie too far apart for the processor to fetch them ahead by itself.
    __builtin_prefetch(winners + job.argmax.strides[1]);
    for (int lane = 0; lane < tile.live; ++lane) {
      const std::int64_t cell = winners[lane * job.argmax.channel_stride] - first_cell;
      if (cell < 0 || cell >= cells) continue;
      tile.sums[(cell * tile.cell_stride) + (lane * tile.lane_stride)] +=
          convert<Real>(gradients[lane * job.pooled.channel_stride]);
    }
  });
}

template <class T, class Real>
void copy_strided(T* to, std::int64_t to_stride, const Real* from, std::int64_t from_stride,
                  std::int64_t count) {
  for (std::int64_t i = 0; i < count; ++i) to[i * to_stride] = convert<T>(from[i * from_stride]);
}

template <class T, class Real>
VOXAUG_VECTORISED void write_tile(const RoiJob& job, const Tile<Real>& tile) {
  const RoiArray& map = job.map;
  for (int y = tile.rows().first; y < tile.rows().end; ++y) {
    T* row = map.at<T>(tile.block.image, tile.channel, tile.z(), y);
    if (map.strides[2] == 1) {
      for (int lane = 0; lane < tile.live; ++lane) {
        copy_strided(row + (lane * map.channel_stride), 1, tile.row(y) + (lane * tile.lane_stride),
                     tile.cell_stride, tile.width());
      }
    } else {
      for (std::int64_t x = 0; x < tile.width(); ++x) {
        copy_strided(row + (x * map.strides[2]), map.channel_stride,
                     tile.row(y) + (x * tile.cell_stride), tile.lane_stride, tile.live);
      }
    }
  }
}

template <class T, class Real = RoiReal<T>>
void backward(const RoiJob& job) {
  const RoiTables<Real> plan(job);
  const int width = job.cells[2];
  const int band = std::clamp(kTileCells / width, 1, job.cells[1]);
  const std::int64_t cells = std::int64_t{band} * width;
  // Pooling adds lane by lane, so its tile may as well be laid out like the map.
  const bool planar = job.kind == RoiKind::kPool && job.map.strides[2] == 1;
  const Dims tiles{job.images, (job.channels + kLanes - 1) / kLanes, job.cells[0],
                   ((job.cells[1] - 1) / band) + 1};

  parallel_for(tiles.product(), [&](std::int64_t task) {
    const Dims place = unravel(task, tiles);
    const auto channel = static_cast<int>(place[1]) * kLanes;
    const auto z = static_cast<int>(place[2]);
    const auto y = static_cast<int>(place[3]) * band;
    const std::shared_ptr<void> sums = allocate_host(cells * kLanes * sizeof(Real));
    const Tile<Real> tile{
        .block = {.cells = {{{z, z + 1}, {y, y + std::min(band, job.cells[1] - y)}, {0, width}}},
                  .image = static_cast<int>(place[0])},
        .channel = channel,
        .live = std::min(kLanes, job.channels - channel),
        .sums = static_cast<Real*>(sums.get()),
        .cell_stride = planar ? 1 : kLanes,
        .lane_stride = planar ? cells : 1};
    std::fill_n(tile.sums, cells * (planar ? tile.live : kLanes), Real{0});
    job.kind == RoiKind::kPool ? add_pooled<T>(job, plan, tile) : add_aligned<T>(job, plan, tile);
    write_tile<T>(job, tile);
  });
}

}  // namespace

void RoiBackwardJob::run(CpuBackend& backend, std::span<const RoiBackwardJob> jobs) {
  for (const RoiJob& job : jobs) {
    backend.count_launch();
    visit_elements(job, [&]<class T>(T) { backward<T>(job); });
  }
}

}  // namespace voxaug::detail
