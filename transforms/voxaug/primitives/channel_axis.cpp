#include "voxaug/primitives/channel_axis.h"

namespace voxaug::detail {

void move_axis(Plan& plan, int from, int to, Queue& queue) {
  plan.permute(queue, Dims::swapping(plan.rank()).without(from).with(to, from));
}

void move_channels_first(Image& image, ChannelDim channel_dim, Queue& queue) {
  Plan& plan = image.plan;
  image.meta.file_shape.reset();
  image.meta.channels_first_rank = plan.rank() + (channel_dim.axis ? 0 : 1);
  if (!channel_dim.axis) {
    plan.insert_first_axis(queue);
    return;
  }
  const int rank = plan.rank();
  require(*channel_dim.axis >= -rank && *channel_dim.axis < rank, "the shape ", plan.shape(),
          " has no channel_dim ", *channel_dim.axis);
  const int axis = (*channel_dim.axis + rank) % rank;
  if (axis > 0) move_axis(plan, axis, 0, queue);
}

}  // namespace voxaug::detail
