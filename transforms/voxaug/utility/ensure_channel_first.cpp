#include "voxaug/utility/ensure_channel_first.h"

#include "voxaug/primitives/channel_axis.h"

namespace voxaug {

void EnsureChannelFirst::apply(Sample& sample, Run& run) const {
  for_each_item(sample, [&](Item& item, int) {
    Image& image = as_image(item);
    const std::optional<ChannelDim> channel_dim =
        options_.channel_dim ? options_.channel_dim : image.meta.channel_dim;
    if (!channel_dim) {
      const std::string problem =
          "the array's metadata does not say where its channels are; give channel_dim";
      detail::require(!options_.strict_check, problem);
      warn(run, problem);
      return;
    }
    make_tensor(image, run);
    if (image.meta.has_geometry()) image.meta.channel_dim = channel_dim;
    detail::move_channels_first(image, *channel_dim, run);
  });
}

}  // namespace voxaug
