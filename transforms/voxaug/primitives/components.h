#pragma once

#include <vector>

#include "voxaug/kernels/components.h"
#include "voxaug/plan/plan.h"

namespace voxaug::detail {

/// Returns `connectivity`, or the number of axes if it is not given. Throws if it does not fit the
/// spatial `shape`, or if the shape has too many voxels.
int checked_connectivity(std::optional<int> connectivity, const Dims& shape);

/// Casts a label to float32, or to float64 if float32 cannot hold every value of its type.
Plan as_numbers(Plan label, Queue& queue);

/// Zeroes `channels` of `label`, in place, where `classes` has a component that `rule` erases.
/// `classes` has one channel, and is made from the label.
void erase_components(Plan classes, Plan& label, const std::vector<int>& channels,
                      const ComponentsJob::Rule& rule, Queue& queue);

}  // namespace voxaug::detail
