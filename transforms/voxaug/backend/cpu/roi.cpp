// RoI align and pool, forward. Boxes on the host have been checked, so none is refused here.

#include "voxaug/backend/cpu/cpu_backend.h"
#include "voxaug/backend/cpu/roi_tables.h"
#include "voxaug/kernels/roi_reduce.h"

namespace voxaug::detail {
namespace {

constexpr int kLanes = 16;
constexpr int kTaskBoxes = 128;

/// The channels and the boxes of one task.
struct Share {
  Interval channels;
  Interval boxes;
};

/// Calls `visitor(box, z, y)` for each row of bins.
template <class Visitor>
void for_each_bin_row(const RoiJob& job, Interval boxes, const Visitor& visitor) {
  for (int box = boxes.first; box < boxes.end; ++box) {
    for (int z = 0; z < job.bins[0]; ++z) {
      for (int y = 0; y < job.bins[1]; ++y) visitor(box, z, y);
    }
  }
}

/// For any strides: bin by bin, with a channel in each lane.
template <RoiKind kKind, class T, class Real>
VOXAUG_VECTORISED void reduce_bins(const RoiJob& job, const RoiPlan<Real>& plan, Share share) {
  using Reduction = BinReduction<kKind, Real, kLanes>;
  const int channel = share.channels.first;
  const int live = share.channels.end - channel;
  const std::int64_t stride = job.map.channel_stride;
  for_each_bin_row(job, share.boxes, [&](int box, int z, int y) {
    const T* map = job.map.at<T>(plan.footprints[box].image, channel);
    for (int x = 0; x < job.bins[2]; ++x) {
      const auto reduce = [&](std::int64_t lane_stride, int lanes) {
        return Reduction::of_bin(job, map, lane_stride, lanes, plan.taps(box, 0, z),
                                 plan.taps(box, 1, y), plan.taps(box, 2, x));
      };
      // The constants let channels-last maps be read as vectors.
      const Reduction bin =
          stride == 1 && live == kLanes ? reduce(1, kLanes) : reduce(stride, live);
      bin.template write<T>(job, live, false, box, channel, z, y, x);
    }
  });
}

/// For contiguous rows: down the columns of a row of bins with a column in each lane, and then
/// across them with a channel in each.
template <RoiKind kKind, class T, class Real>
VOXAUG_VECTORISED void reduce_rows(const RoiJob& job, const RoiPlan<Real>& plan, Share share) {
  constexpr int kChannels = 8;
  using Columns = BinReduction<kKind, Real, kLanes>;
  using Bins = BinReduction<kKind, Real, kChannels>;
  std::vector<std::array<Real, kChannels>> values(job.cells[2]);
  std::vector<std::array<int, kChannels>> cells(job.cells[2]);

  for (int channel = share.channels.first; channel < share.channels.end; channel += kChannels) {
    const int live = std::min(kChannels, share.channels.end - channel);
    for_each_bin_row(job, share.boxes, [&](int box, int z, int y) {
      const CellBlock& footprint = plan.footprints[box];
      for (int next = footprint.cells[2].first; next < footprint.cells[2].end; next += kLanes) {
        const int x = std::min(next, job.cells[2] - kLanes);
        for (int c = 0; c < live; ++c) {
          const auto columns =
              Columns::of_column(job, job.map.at<T>(footprint.image, channel + c), 1, kLanes,
                                 plan.taps(box, 0, z), plan.taps(box, 1, y), x);
          const bool empty = columns.cells[0] == Columns::kNoCell;
          for (int lane = 0; lane < kLanes; ++lane) {
            values[x + lane][c] = columns.values[lane];
            if (Bins::kPools) cells[x + lane][c] = columns.cells[lane] + (empty ? 0 : lane);
          }
        }
      }
      for (int x = 0; x < job.bins[2]; ++x) {
        const BinTaps<Real>& taps = plan.taps(box, 2, x);
        Bins bins;
        for (int i = taps.cells.first; i < taps.cells.end; ++i) {
          const Real weight = Bins::weight_of(taps, i);
          if (weight == 0) continue;
          VOXAUG_LANE_LOOP
          for (int c = 0; c < kChannels; ++c) bins.merge(c, values[i][c], weight, cells[i][c]);
        }
        bins.template write<T>(job, live, false, box, channel, z, y, x);
      }
    });
  }
}

template <RoiKind kKind, class T>
void forward(const RoiJob& job) {
  const RoiTables<RoiReal<T>> plan(job);
  const bool by_rows = job.map.strides[2] == 1 && job.cells[2] >= kLanes;
  const std::int64_t box_groups = (job.boxes + kTaskBoxes - 1) / kTaskBoxes;
  const std::int64_t channel_groups = (job.channels + kLanes - 1) / kLanes;
  // Consecutive tasks share their channels, so those stay in the cache for all the boxes.
  parallel_for(box_groups * channel_groups, [&](std::int64_t task) {
    const auto channel = static_cast<int>(task / box_groups) * kLanes;
    const auto box = static_cast<int>(task % box_groups) * kTaskBoxes;
    const Share share{
        .channels = {.first = channel, .end = std::min(channel + kLanes, job.channels)},
        .boxes = {.first = box, .end = std::min(box + kTaskBoxes, job.boxes)}};
    if (by_rows) {
      reduce_rows<kKind, T>(job, plan, share);
    } else {
      reduce_bins<kKind, T>(job, plan, share);
    }
  });
}

}  // namespace

void RoiJob::run(CpuBackend& backend, std::span<const RoiJob> jobs) {
  for (const RoiJob& job : jobs) {
    backend.count_launch();
    visit_elements(job, [&]<class T>(T) {
      job.kind == RoiKind::kPool ? forward<RoiKind::kPool, T>(job)
                                 : forward<RoiKind::kAlign, T>(job);
    });
  }
}

}  // namespace voxaug::detail
