#pragma once

#include <optional>

namespace voxaug {

/// Where an array keeps its channels. No axis means that it has none.
struct ChannelDim {
  std::optional<int> axis;
};

}  // namespace voxaug
