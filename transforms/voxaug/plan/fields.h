/// @file
/// Random numbers for each voxel.

#pragma once

#include <optional>

#include "voxaug/core/random.h"
#include "voxaug/plan/plan.h"

namespace voxaug {

/// Sets, for the whole process, whether noise and elastic fields are drawn on the host, value by
/// value, exactly as MONAI draws them. That is slow. By default the fields equal MONAI's only in
/// distribution.
void set_exact_fields(bool exact);
bool exact_fields();

/// A random number for each voxel of a shape: standard normal, or uniform from 0 to 1.
class RandomField {
 public:
  enum class Kind : std::uint8_t { kNormal, kUniform };

  RandomField(Kind kind, const Dims& shape, Random& random);

  /// The field as an operand for arithmetic on `plan`, broadcast to the plan's shape.
  Term term_for(const Plan& plan, Queue& queue) const;

  /// `offset + scale * field`, in float32.
  Plan as_plan(Device device, Queue& queue, double scale = 1, double offset = 0) const;

 private:
  Dims shape_;
  Term generated_;
  /// With `exact_fields()`, the numbers drawn on the host. They replace `generated_`.
  std::optional<Tensor> drawn_;
};

}  // namespace voxaug
