#pragma once

#include <string>
#include <string_view>

#include "voxaug/pipeline/flags.h"
#include "voxaug/pipeline/transform.h"

namespace voxaug::detail {

inline constexpr std::string_view kFractionAdvice =
    "resample labels with the mode 'nearest', or round them in an earlier step, "
    "AsDiscrete(rounding='torchrounding')";

/// Checks the values of one key for one step. A check joins the plan and never waits. A value that
/// fails draws one warning, at the end of the first call that ends after its kernel.
///
/// `fault` goes on from "the value 7", and says what becomes of it and what to do.
class ValueChecks {
 public:
  ValueChecks(const Transform& step, std::string_view key, Queue& queue);

  /// That the whole parts are from `lowest` to below `end`. Zero must be among them.
  void expect_range(Plan& plan, double lowest, double end, std::string fault) const;
  void expect_whole(Plan& plan, std::string fault) const;
  /// That each value is one of the first `count` classes, or else `other`.
  void expect_classes(Plan& plan, int count, int other, std::string fault) const;

  /// Casts, and checks that no whole number turns into another. Intensities are often cut to whole
  /// numbers or rounded to half precision on purpose, so that passes.
  void cast(Plan& plan, DType dtype) const { cast(plan, plan.dtype(), dtype); }
  /// The same for values that came from the type `given`.
  void cast(Plan& plan, DType given, DType dtype) const;
  /// Checks that a cast to `dtype` would drop no fraction, for an array that is likely a label.
  void expect_whole_for(Plan& plan, DType dtype) const;
  /// Takes that back, for a key that has turned out to hold intensities.
  void allow_fractions(DType dtype) const;

 private:
  void expect(Plan& plan, Op op, double scale, double offset, std::string fault) const;

  const Transform* step_;
  std::string_view key_;
  Queue* queue_;
};

}  // namespace voxaug::detail
