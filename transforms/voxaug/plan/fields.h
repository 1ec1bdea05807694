// Random numbers for each voxel.

#pragma once

#include <optional>

#include "voxaug/core/random.h"
#include "voxaug/plan/plan.h"

namespace voxaug {

/// Whether noise and elastic fields are drawn on the host, value by value, exactly as MONAI draws
/// them. That is slow. By default they are equal to MONAI's only in distribution. For the whole
/// process.
void set_exact_fields(bool exact);
bool exact_fields();

/// One draw of a standard normal number, or one from 0 to 1, for each voxel of a shape.
class RandomField {
 public:
  enum class Kind : std::uint8_t { kNormal, kUniform };

  RandomField(Kind kind, const Dims& shape, Random& random);

  /// For arithmetic on `plan`, whose shape is this one or a broadcast of it.
  Term term_for(const Plan& plan, Queue& queue) const;

  /// `offset + scale * field`, in float32.
  Plan as_plan(Device device, Queue& queue, double scale = 1, double offset = 0) const;

 private:
  Dims shape_;
  Term generated_;
  /// Holds the numbers instead, where fields are exact.
  std::optional<Tensor> drawn_;
};

}  // namespace voxaug
