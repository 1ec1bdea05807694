#pragma once

#include <memory>
#include <vector>

#include "voxaug/backend/context.h"

namespace voxaug::detail {

using Reads = std::vector<std::shared_ptr<void>>;

/// For the inputs of a call that returns before the GPU has read them. Keep the result until the
/// work is queued: memory that we allocated on another stream is then freed only behind that work.
[[nodiscard]] Reads track_reads(const std::vector<Tensor>& inputs, Context& context);

}  // namespace voxaug::detail
