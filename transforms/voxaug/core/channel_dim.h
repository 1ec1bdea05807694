#pragma once

#include <optional>

namespace voxaug {

/// The axis of an array's channels. Empty if it has no such axis.
struct ChannelDim {
  std::optional<int> axis;
};

}  // namespace voxaug
