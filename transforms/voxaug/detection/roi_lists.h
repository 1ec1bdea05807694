#pragma once

#include <vector>

#include "voxaug/detection/roi.h"
#include "voxaug/kernels/roi.h"
#include "voxaug/plan/queue.h"

namespace voxaug::detail {

/// Boxes in any form and place, as lists that a backend can read.
class RoiLists {
 public:
  /// Fills in the boxes of `job`, which knows its map already and must not outlive this, or the
  /// object that this is moved to.
  RoiLists(const Rois& rois, bool always_check, RoiJob& job, Backend& backend, Queue& queue);

 private:
  void add(const Tensor& rows, int image);
  void add_counted(const Tensor& rows, const Tensor& counts);
  void check_boxes(const RoiJob& job) const;
  void upload(const RoiJob& job, Backend& backend);

  std::vector<RoiList> lists_;
  std::vector<Tensor> kept_;
  std::int64_t size_ = 0;
};

}  // namespace voxaug::detail
