/// @file
/// Steps on parts of an array.

#pragma once

#include <functional>
#include <vector>

#include "voxaug/plan/plan.h"

namespace voxaug {

/// Calls `step(channel, c)` with a plan of each channel alone, and joins the results.
void for_each_channel(Plan& plan, Queue& queue, const std::function<void(Plan&, int)>& step);

/// A plan of one channel of `plan`.
inline Plan channel_of(Plan plan, std::int64_t channel) {
  plan.crop(0, channel, 1);
  return plan;
}

/// A block of values, and the position in the plan at which `overwrite` puts it.
struct Inlay {
  Dims start;
  Plan values;
};

/// Overwrites parts of `plan` with the inlays, in order. The plan's source tensor is not modified.
void overwrite(Plan& plan, std::vector<Inlay> inlays, Queue& queue);

}  // namespace voxaug
