#pragma once

#include "voxaug/core/tensor.h"
#include "voxaug/kernels/roi_plan.h"

namespace voxaug::detail {

/// A job's plan, filled in, with the memory behind it.
template <class Real>
class RoiTables : public RoiPlan<Real> {
 public:
  explicit RoiTables(const RoiJob& job)
      : RoiPlan<Real>(job), memory_(allocate_host(job.boxes * this->bytes_per_box())) {
    this->place(memory_.get(), job.boxes);
    for (const RoiList& list : job.lists) {
      for (int row = 0; row < list.size; ++row)
        plan_box(job, read_box(job, list, row), list.first_box + row);
    }
  }

 private:
  void plan_box(const RoiJob& job, const RoiBox& given, int box) {
    for (int axis = 0; axis < kRoiAxes; ++axis) {
      for (int bin = 0; bin < job.bins[axis]; ++bin) this->plan_bin(job, given, box, axis, bin);
    }
    this->plan_footprint(job, given, box);
  }

  std::shared_ptr<void> memory_;
};

}  // namespace voxaug::detail
