// The sums of a sliding window. Each result is rounded where torch would round it, so that 16-bit
// sums equal those of MONAI and nnU-Net too.

#pragma once

#include <cmath>

#include "voxaug/kernels/operation.h"
#include "voxaug/kernels/output.h"
#include "voxaug/kernels/shared_int.h"

namespace voxaug::detail {

/// A (channel, x, y, z) array of any strides.
struct Strided {
  void* data = nullptr;
  std::array<std::int64_t, kJobRank> strides{};

  template <class T>
  VOXAUG_HD T& at(const JobPosition& p) const {
    return static_cast<T*>(data)[(p[0] * strides[0]) + (p[1] * strides[1]) + (p[2] * strides[2]) +
                                 (p[3] * strides[3])];
  }
};

/// Whether scores and sums can have this type.
constexpr bool is_score_type(DType dtype) {
  return dtype == DType::kFloat32 || dtype == DType::kFloat16 || dtype == DType::kBFloat16;
}

#ifdef __NVCC__
#pragma nv_exec_check_disable
#endif
template <class Visitor>
VOXAUG_HD void visit_score_type(DType dtype, const Visitor& visitor) {
  if (dtype == DType::kFloat32) return visitor(float{});
  dtype == DType::kFloat16 ? visitor(Float16{}) : visitor(BFloat16{});
}

template <class T>
VOXAUG_HD float rounded_to(float value) {
  return convert<float>(convert<T>(value));
}

// Each job has a `shape`, and `visit(visitor)`. That calls `visitor(work)`, where `work(position)`
// does one element.

/// Adds the scores of one window to `sums`. If the window was mirrored, as in test-time
/// augmentation, the strides of `scores` flip it back.
struct AddWindowJob {
  VOXAUG_OPERATION(AddWindowJob);
  JobPosition shape{1, 1, 1, 1};
  DType score_type = DType::kFloat32;
  DType sum_type = DType::kFloat32;
  Strided scores;
  /// Optional: the summed scores of the window's other mirrored versions. If it is set, the mean of
  /// all `mirrors` versions is added.
  Strided earlier;
  float mirrors = 1;
  /// Optional, and float32.
  Strided weights;
  Strided sums;

  template <class Visitor>
  VOXAUG_HD void visit(const Visitor& visitor) const {
    visit_score_type(score_type, [&]<class Score>(Score) {
      visit_score_type(sum_type, [&]<class Sum>(Sum) {
        visitor([job = *this](const JobPosition& p) { job.add<Score, Sum>(p); });
      });
    });
  }

  template <class Score, class Sum>
  VOXAUG_HD void add(const JobPosition& p) const {
    auto value = convert<float>(scores.at<Score>(p));
    if (earlier.data != nullptr) {
      value = rounded_to<Score>(convert<float>(earlier.at<Score>(p)) + value);
      value = rounded_to<Score>(value / mirrors);
    }
    if (weights.data != nullptr) value = rounded_to<Score>(value * weights.at<float>(p));
    sums.at<Sum>(p) = convert<Sum>(convert<float>(sums.at<Sum>(p)) + value);
  }
};

/// Divides the sums of each member of an ensemble by the total weights, and takes their mean.
struct WindowMeanJob {
  VOXAUG_OPERATION(WindowMeanJob);
  JobPosition shape{1, 1, 1, 1};
  DType sum_type = DType::kFloat32;
  /// The channels of one member follow those of another.
  Strided sums;
  int members = 1;
  Strided totals;
  /// It may be `sums`.
  Strided target;
  /// Becomes 1 if a result is not finite.
  int* has_fault = nullptr;

  template <class Visitor>
  VOXAUG_HD void visit(const Visitor& visitor) const {
    visit_score_type(sum_type, [&]<class Sum>(Sum) {
      visitor([job = *this](const JobPosition& p) { job.divide<Sum>(p); });
    });
  }

  template <class Sum>
  VOXAUG_HD void divide(const JobPosition& p) const {
    const auto total = convert<float>(totals.at<Sum>(p));
    float all = 0;
    for (int member = 0; member < members; ++member) {
      const Sum sum = sums.at<Sum>({p[0] + (member * shape[0]), p[1], p[2], p[3]});
      all = rounded_to<Sum>(all + rounded_to<Sum>(convert<float>(sum) / total));
    }
    target.at<Sum>(p) = convert<Sum>(all / static_cast<float>(members));
    if (!std::isfinite(all)) SharedInt{*has_fault}.store(1);
  }
};

}  // namespace voxaug::detail
