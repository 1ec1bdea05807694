// From a network's scores to classes. An axis of channels may count from the end.

#pragma once

#include <functional>

#include "voxaug/plan/plan.h"

namespace voxaug::detail {

/// Both keep a floating type, and give float32 for any other.
void softmax(Plan& plan, int dim, Queue& queue);
void sigmoid(Plan& plan, Queue& queue);

/// Leaves float32 classes, on an axis of length 1.
void decide(Plan& plan, int dim, const Decision& decision, Queue& queue);

/// Turns an axis of length 1 into a float32 channel for each class. A value that is no class gives
/// NaN in all of them.
void one_hot(Plan& plan, int axis, int classes, Queue& queue);

/// Does `step`, which works on each voxel's channels, on one slab after another. Each is launched
/// before the next is planned, so the scores of only one take memory. If the step `decides` first,
/// the slabs may be thicker.
void by_slabs(Plan& plan, bool decides, Queue& queue, const std::function<void(Plan&)>& step);

}  // namespace voxaug::detail
