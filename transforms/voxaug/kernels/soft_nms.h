#pragma once

#include <algorithm>
#include <numbers>

#include "voxaug/kernels/nms.h"

namespace voxaug::detail {

/// The signed integer as wide as `Real`. Numbers that are not negative are ordered as their bits.
template <class Real>
using BitsOf = std::conditional_t<sizeof(Real) == 4, std::int32_t, std::int64_t>;

/// The Taylor series of 2^x from the term `kPower` on, divided by x^kPower.
template <class Real, int kPower = 0>
VOXAUG_HD Real exp2_series(Real x, double coefficient = 1) {
  constexpr int kLastPower = sizeof(Real) == 4 ? 7 : 13;  // Exact to rounding for |x| <= 1/2.
  if constexpr (kPower == kLastPower) {
    return static_cast<Real>(coefficient);
  } else {
    const double next = coefficient * std::numbers::ln2 / (kPower + 1);
    return std::fma(exp2_series<Real, kPower + 1>(x, next), x, static_cast<Real>(coefficient));
  }
}

/// 2^x for x <= 0. The libraries of the host and the GPU differ in the last bit, which would
/// reorder boxes; this gives the same on both, and vectorises.
template <class Real>
VOXAUG_HD Real exp2_of_negative(Real x) {
  using Bits = std::make_unsigned_t<BitsOf<Real>>;
  constexpr unsigned kFractionBits = std::numeric_limits<Real>::digits - 1;
  constexpr int kBias = std::numeric_limits<Real>::max_exponent - 1;
  // Adding this rounds to a whole number, and leaves its biased exponent in the lowest bits.
  constexpr auto kShift = static_cast<Real>((Bits{1} << kFractionBits) + kBias);
  x = larger(x, Real{-kBias});
  const Real shifted = x + kShift;
  const auto power = std::bit_cast<Real>(std::bit_cast<Bits>(shifted) << kFractionBits);
  return power * exp2_series(x - (shifted - kShift));
}

/// Soft-NMS: repeatedly keeps the best box of each class and lowers the scores of the others, until
/// no box has at least `min_score`.
struct SoftNmsJob {
  VOXAUG_OPERATION(SoftNmsJob);
  Selection selection;
  bool is_gaussian = true;
  double sigma = 0;
  double iou_threshold = 0;
  /// Not negative.
  double min_score = 0;
  /// (images, capacity), of a floating type: the scores that the boxes had when they were kept.
  void* scores = nullptr;
  DType score_dtype = DType::kFloat32;

  VOXAUG_HD void write_score(std::int64_t slot, ScoreKey key) const {
    visit_dtype(score_dtype, [&]<class T>(T) {
      if constexpr (kIsFloating<T>) static_cast<T*>(scores)[slot] = convert<T>(score_of(key));
    });
  }
};

/// How a kept box lowers the scores of the others.
template <class Real>
struct Decay {
  /// The score of a box that has been kept or dropped.
  static constexpr Real kGone = -1;

  explicit Decay(const SoftNmsJob& job)
      : is_gaussian(job.is_gaussian),
        rate(static_cast<Real>(
            -std::min<double>(std::numbers::log2e / job.sigma, std::numeric_limits<Real>::max()))),
        iou_threshold(static_cast<Real>(job.iou_threshold)),
        min_score(static_cast<Real>(job.min_score)) {}

  /// The factor for a score, given the box's overlap with a kept box. It is at most 1.
  VOXAUG_HD Real weight(const Overlap<Real>& pair) const {
    if (!(pair.common > 0)) return 1;
    const Real iou = pair.iou();
    if (is_gaussian) return exp2_of_negative(iou * iou * rate);
    return iou > iou_threshold ? 1 - iou : 1;
  }

  VOXAUG_HD Real floored(Real score) const { return score >= min_score ? score : kGone; }

  bool is_gaussian;
  Real rate;
  Real iou_threshold;
  Real min_score;
};

}  // namespace voxaug::detail
