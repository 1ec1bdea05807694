#pragma once

#include "voxaug/inference/windows.h"

namespace voxaug::detail {

/// The mean scores of an ensemble over the windows of `image`, as an unread plan. Reading a region
/// runs the windows that reach it, and frees the sums of the slabs before it. So the memory does
/// not depend on the image's length if the plan is read `by_slabs`.
Plan window_scores(Plan image, std::vector<Network> networks, const WindowOptions& options,
                   Queue& queue);

}  // namespace voxaug::detail
