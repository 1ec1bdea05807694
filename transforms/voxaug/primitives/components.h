#pragma once

#include <vector>

#include "voxaug/kernels/components.h"
#include "voxaug/plan/plan.h"

namespace voxaug::detail {

/// Throws unless components can be found in this spatial shape. None joins by all axes.
int checked_connectivity(std::optional<int> connectivity, const Dims& shape);

/// A label in a floating type that holds its classes.
Plan as_numbers(Plan label, Queue& queue);

/// Zeroes `channels` of `label`, in place, where `classes` has a component that `rule` erases.
/// `classes` has one channel, and is made from the label.
void erase_components(Plan classes, Plan& label, const std::vector<int>& channels,
                      const ComponentsJob::Rule& rule, Queue& queue);

}  // namespace voxaug::detail
