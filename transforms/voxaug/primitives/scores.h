// From a network's scores to classes. An axis of channels may count from the end.

#pragma once

#include <functional>

#include "voxaug/plan/plan.h"

namespace voxaug::detail {

/// `softmax` and `sigmoid` keep a floating type, and give float32 for any other.
void softmax(Plan& plan, int dim, Queue& queue);
void sigmoid(Plan& plan, Queue& queue);

/// Replaces the scores along `dim` by float32 class numbers. That axis then has length 1.
void decide(Plan& plan, int dim, const Decision& decision, Queue& queue);

/// Turns an axis of length 1 into a float32 channel for each class. A value that is not a valid
/// class gives NaN in all of them.
void one_hot(Plan& plan, int axis, int classes, Queue& queue);

/// Runs `step`, which works on each voxel's channels, on one slab after another. Each slab is
/// launched before the next is planned, so only one slab's scores take memory. Set `decides` if the
/// step begins with `decide`, which may allow thicker slabs.
void by_slabs(Plan& plan, bool decides, Queue& queue, const std::function<void(Plan&)>& step);

}  // namespace voxaug::detail
