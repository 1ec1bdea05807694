// Steps that look at all the channels of a voxel. `axis` holds them, and may count from the end.

#pragma once

#include "voxaug/plan/plan.h"

namespace voxaug::detail {

/// Leaves the number of the first highest channel, as float32, on an axis of length 1.
void arg_max(Plan& plan, int axis, Queue& queue);

/// In float32.
void softmax(Plan& plan, int axis, Queue& queue);

/// Turns an axis of length 1 into a float32 channel for each class. A value that is no class gives
/// NaN in all of them.
void one_hot(Plan& plan, int axis, int classes, Queue& queue);

}  // namespace voxaug::detail
