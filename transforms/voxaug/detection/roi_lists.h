#pragma once

#include <vector>

#include "voxaug/detection/roi.h"
#include "voxaug/kernels/roi.h"
#include "voxaug/plan/queue.h"

namespace voxaug::detail {

/// Converts boxes in any of the forms of `Rois`, on any device, into lists that a backend can read.
class RoiLists {
 public:
  /// Fills in the boxes of `job`, whose feature map must already be set. `job` points into this
  /// object's memory, which survives a move, and so must not outlive it.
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
