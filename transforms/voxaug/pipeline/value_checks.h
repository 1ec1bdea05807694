#pragma once

#include <string>
#include <string_view>

#include "voxaug/pipeline/flags.h"
#include "voxaug/pipeline/transform.h"

namespace voxaug::detail {

inline constexpr std::string_view kFractionAdvice =
    "resample labels with the mode 'nearest', or round them in an earlier step, "
    "AsDiscrete(rounding='torchrounding')";

/// Checks the voxel values of one key for one step. A check is added to the plan, and never waits
/// for a GPU. A bad value causes one warning, at the end of the first call that finishes after the
/// check's kernel has run.
///
/// `fault` completes a message that begins "the value 7". It says what happens to the value, and
/// what the user should do.
class ValueChecks {
 public:
  ValueChecks(const Transform& step, std::string_view key, Queue& queue);

  /// Checks that the integer part of each value is in [lowest, end), which must include zero.
  void expect_range(Plan& plan, double lowest, double end, std::string fault) const;
  void expect_whole(Plan& plan, std::string fault) const;
  /// Checks that each value is one of the first `count` classes, or equals `other`.
  void expect_classes(Plan& plan, int count, int other, std::string fault) const;

  /// Casts, and checks that no integer changes its value. Intensities are often truncated to
  /// integers or rounded to half precision on purpose, so that gives no warning.
  void cast(Plan& plan, DType dtype) const { cast(plan, plan.dtype(), dtype); }
  /// The same cast and check, for values whose original type was `given`.
  void cast(Plan& plan, DType given, DType dtype) const;
  /// Checks that a cast to `dtype` would drop no fraction, for an array that is likely a label.
  void expect_whole_for(Plan& plan, DType dtype) const;
  /// Silences the warning of `expect_whole_for`, for a key that turned out to hold intensities.
  void allow_fractions(DType dtype) const;

 private:
  void expect(Plan& plan, Op op, double scale, double offset, std::string fault) const;

  const Transform* step_;
  std::string_view key_;
  Queue* queue_;
};

}  // namespace voxaug::detail
