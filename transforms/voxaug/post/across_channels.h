// Steps that look at all the channels of a voxel. Their axis may count from the end.

#pragma once

#include "voxaug/kernels/channels.h"
#include "voxaug/plan/plan.h"

namespace voxaug::detail {

/// The result is float32. A softmax needs that type as its input too. An arg-max leaves the number
/// of the first highest channel, on an axis of length 1.
void across_channels(ChannelJob::Kind kind, Plan& plan, int dim, Queue& queue);

/// Turns an axis of length 1 into a float32 channel for each class. A value that is no class gives
/// NaN in all of them.
void one_hot(Plan& plan, int axis, int classes, Queue& queue);

}  // namespace voxaug::detail
