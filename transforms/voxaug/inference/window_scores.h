#pragma once

#include "voxaug/inference/windows.h"

namespace voxaug::detail {

/// The mean scores of an ensemble over the windows of `image`, as an unread plan. Reading a region
/// runs the windows that overlap it, and frees the sums of the slabs before it. So if the plan is
/// read with `by_slabs`, the memory needed does not depend on the image's length.
Plan window_scores(Plan image, std::vector<Network> networks, const WindowOptions& options,
                   Queue& queue);

}  // namespace voxaug::detail
