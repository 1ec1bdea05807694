#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "voxaug/kernels/nms.h"

namespace voxaug::detail {

struct RankedBox {
  ScoreKey key;
  int index;
};

/// The boxes that take part, in the order of their indices. Empty if any is invalid.
template <class BoxT>
std::optional<std::vector<RankedBox>> admit(const DetectionRows& image, Admission admission) {
  std::vector<RankedBox> admitted;
  admitted.reserve(image.boxes.count);
  for (int index = 0; index < image.boxes.count; ++index) {
    const ScoreKey key = admission.key(image.boxes.read<BoxT>(index), image.score(index));
    if (key == kInvalidKey) return std::nullopt;
    if (key != kExcludedKey) admitted.push_back({.key = key, .index = index});
  }
  return admitted;
}

/// Keeps only the `most` best boxes, sorted best first.
inline void sort_best(std::vector<RankedBox>& boxes, int most) {
  const auto precedes = [](const RankedBox& a, const RankedBox& b) {
    return a.key != b.key ? a.key > b.key : a.index < b.index;
  };
  if (most < std::ssize(boxes)) {
    std::ranges::nth_element(boxes, boxes.begin() + most, precedes);
    boxes.resize(most);
  }
  std::ranges::sort(boxes, precedes);
}

/// Writes one image's indices and count.
inline void write_kept(const Selection& selection, std::int64_t image,
                       const std::optional<std::vector<RankedBox>>& kept) {
  std::int64_t* indices = selection.indices + (image * selection.capacity);
  std::fill_n(indices, selection.capacity, -1);
  selection.counts[image] = kept ? std::ssize(*kept) : -1;
  if (kept) std::ranges::transform(*kept, indices, &RankedBox::index);
}

}  // namespace voxaug::detail
