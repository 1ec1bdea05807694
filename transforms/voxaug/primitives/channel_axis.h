#pragma once

#include "voxaug/sample/image.h"

namespace voxaug::detail {

/// Moves axis `from` to position `to`. The other axes keep their order.
void move_axis(Plan& plan, int from, int to, Queue& queue);

/// Moves the channel axis to the front, or adds one if `channel_dim` says that there is none.
void move_channels_first(Image& image, ChannelDim channel_dim, Queue& queue);

}  // namespace voxaug::detail
