#include "voxaug/utility/ensure_channel_first.h"

#include <numeric>

namespace voxaug {

void detail::move_channels_first(Image& image, ChannelDim channel_dim, Queue& queue) {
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
  Dims order = plan.shape();
  std::iota(order.begin(), order.end(), 0);
  if (axis > 0) plan.permute(queue, order.without(axis).with(0, axis));
}

void EnsureChannelFirst::apply(Sample& sample, Run& run) const {
  for_each_item(sample, [&](Item& item, int) {
    Image& image = as_image(item);
    const std::optional<ChannelDim> channel_dim =
        channel_dim_ ? channel_dim_ : image.meta.channel_dim;
    if (!channel_dim) {
      const std::string problem =
          "the array's metadata does not say where its channels are; give channel_dim";
      detail::require(!strict_, problem);
      warn(run, problem);
      return;
    }
    make_tensor(image, run);
    if (image.meta.has_geometry()) image.meta.channel_dim = channel_dim;
    detail::move_channels_first(image, *channel_dim, run);
  });
}

}  // namespace voxaug
