#include "voxaug/backend/cpu/box_list.h"
#include "voxaug/backend/cpu/cpu_backend.h"

namespace voxaug::detail {
namespace {

template <class BoxT, class Output>
VOXAUG_VECTORISED void fill_row(const BoxT box, const BoxList<BoxT>& columns, Output* row) {
  constexpr int kLanes = BoxList<BoxT>::kLanes;
  int left = columns.size();
  for (const auto& group : columns.groups()) {
    std::array<Output, kLanes> ious;
    for (int lane = 0; lane < kLanes; ++lane)
      ious[lane] = static_cast<Output>(iou_or_nan(box, group[lane]));
    // A copy of constant length stays in registers.
    row = left >= kLanes ? std::ranges::copy(ious, row).out : std::copy_n(ious.begin(), left, row);
    left -= kLanes;
  }
}

template <class BoxT>
void fill_image(const BoxIouJob& job, std::int64_t image) {
  constexpr std::int64_t kPairsPerTask = 1 << 17;
  BoxList<BoxT> columns;
  for (int column = 0; column < job.columns.count; ++column)
    columns.push_back(job.columns.read<BoxT>(column, job.format, image * job.columns_image_stride));

  const std::int64_t step = 1 + (kPairsPerTask / job.columns.count);
  parallel_for((job.rows.count + step - 1) / step, [&](std::int64_t task) {
    const std::int64_t end = std::min<std::int64_t>((task + 1) * step, job.rows.count);
    for (std::int64_t row = task * step; row < end; ++row) {
      const auto box = job.rows.read<BoxT>(row, job.format, image * job.rows_image_stride);
      const std::int64_t first = ((image * job.rows.count) + row) * job.columns.count;
      if (job.output_is_double) {
        fill_row(box, columns, static_cast<BoxT::Real*>(job.output) + first);
      } else {
        fill_row(box, columns, static_cast<float*>(job.output) + first);
      }
    }
  });
}

}  // namespace

void BoxIouJob::run(CpuBackend& backend, std::span<const BoxIouJob> jobs) {
  for (const BoxIouJob& job : jobs) {
    backend.count_launch();
    for (std::int64_t image = 0; image < job.images; ++image)
      job.type.visit([&]<class BoxT>(BoxT) { fill_image<BoxT>(job, image); });
  }
}

}  // namespace voxaug::detail
