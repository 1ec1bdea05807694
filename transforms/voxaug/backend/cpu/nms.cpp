#include <unordered_map>

#include "voxaug/backend/cpu/box_list.h"
#include "voxaug/backend/cpu/cpu_backend.h"
#include "voxaug/backend/cpu/nms_ranking.h"

namespace voxaug::detail {
namespace {

template <class BoxT>
VOXAUG_VECTORISED bool is_suppressed(const BoxT& box, const BoxList<BoxT>& kept,
                                     typename BoxT::Real threshold) {
  for (const auto& group : kept.groups()) {
    int hits = 0;
    for (int lane = 0; lane < BoxList<BoxT>::kLanes; ++lane)
      hits += static_cast<int>(overlap(box, group[lane]).iou() > threshold);
    if (hits > 0) return true;
  }
  return false;
}

template <class BoxT>
std::optional<std::vector<RankedBox>> suppress(const NmsJob& job, const DetectionRows& image) {
  auto candidates = admit<BoxT>(image, job.selection.admission);
  if (!candidates) return std::nullopt;
  sort_best(*candidates, job.top_k);

  const auto threshold = static_cast<BoxT::Real>(job.iou_threshold);
  std::unordered_map<std::uint64_t, BoxList<BoxT>> kept_by_class;
  std::vector<RankedBox> kept;
  for (const RankedBox& candidate : *candidates) {
    if (std::ssize(kept) == job.selection.capacity) break;
    const auto box = image.boxes.read<BoxT>(candidate.index);
    BoxList<BoxT>& rivals = kept_by_class[image.class_key(candidate.index)];
    if (is_suppressed(box, rivals, threshold)) continue;
    rivals.push_back(box);
    kept.push_back(candidate);
  }
  return kept;
}

}  // namespace

void NmsJob::run(CpuBackend& backend, std::span<const NmsJob> jobs) {
  for (const NmsJob& job : jobs) {
    const Selection& selection = job.selection;
    backend.count_launch();
    parallel_for(std::ssize(selection.images), [&](std::int64_t image) {
      selection.type.visit([&]<class BoxT>(BoxT) {
        write_kept(selection, image, suppress<BoxT>(job, selection.images[image]));
      });
    });
  }
}

}  // namespace voxaug::detail
