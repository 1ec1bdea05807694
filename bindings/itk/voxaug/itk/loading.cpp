#include "voxaug/itk/loading.h"

#include <numeric>
#include <typeinfo>

#include "voxaug/io/load_image.h"
#include "voxaug/primitives/channel_axis.h"

namespace voxaug::detail {
namespace {

/// A file has its channels last, or has no axis for them.
void present_as_file(Image& image, const LoadImage::Options& options, Queue& queue) {
  require(!options.reverse_indexing && options.affine_lps_to_ras && !options.as_closest_canonical &&
              options.index_order == "F",
          "an ITK input cannot stand in for a LoadImage with reverse_indexing, index_order, "
          "as_closest_canonical or "
          "affine_lps_to_ras=False");
  const Tensor voxels = image.tensor();
  const bool has_channels = voxels.shape()[0] > 1;
  Dims order = voxels.shape();
  std::iota(order.begin(), order.end(), 1);
  order[order.size() - 1] = 0;
  image.plan = Plan(has_channels ? voxels.permute(order) : voxels.select(0, 0));
  const ChannelDim found{has_channels ? std::optional(-1) : std::nullopt};
  const ChannelDim channel_dim = options.channel_dim.value_or(found);
  image.meta.channel_dim = channel_dim;
  image.meta.traced = true;
  if (options.pixel_type) image.plan.cast(queue, *options.pixel_type);
  if (options.dtype) image.plan.cast(queue, *options.dtype);
  if (options.ensure_channel_first) move_channels_first(image, channel_dim, queue);
}

}  // namespace

std::shared_ptr<Transform> skip_loading(const std::shared_ptr<Transform>& transform, Sample& sample,
                                        Queue& queue) {
  const Transform& step = *transform;
  if (const auto* load = dynamic_cast<const LoadImage*>(&step)) {
    const auto& options = std::any_cast<const LoadImage::Options&>(load->given_options());
    for (const std::string& key : load->inputs()) {
      if (sample.contains(key)) {
        present_as_file(sample.image(key), options, queue);
      } else if (!options.allow_missing_keys) {
        fail(ErrorKind::kMissingKey, "the pipeline loads '", key, "', but there is no such input");
      }
    }
    return std::make_shared<Compose>();
  }
  if (typeid(step) != typeid(Compose)) return transform;
  const auto& chain = static_cast<const Compose&>(step);
  Compose::Steps steps;
  for (const auto& inner : chain.steps()) steps.push_back(skip_loading(inner, sample, queue));
  return std::make_shared<Compose>(std::move(steps), chain.options());
}

}  // namespace voxaug::detail
