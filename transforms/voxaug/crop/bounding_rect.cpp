#include "voxaug/crop/bounding_rect.h"

#include "voxaug/primitives/cropping.h"
#include "voxaug/primitives/voxel_masks.h"

namespace voxaug {

std::vector<std::string> BoundingRect::inputs() const {
  std::vector<std::optional<std::string>> targets;
  for (const std::string& key : keys()) targets.emplace_back(target_of(key));
  return keys_and(targets);
}

void BoundingRect::apply(Sample& sample, Run& run) const {
  std::vector<Sample::Entry> made;
  for_each_item(sample, [&](Item& item, int k) {
    Image image = as_image(item);
    const Dims shape = image.spatial_shape();
    const std::string target = target_of(keys()[k]);
    if (is_dictionary_form() && sample.contains(target))
      detail::fail(ErrorKind::kMissingKey, "the sample already has the key '", target, "'");
    std::vector<detail::MaskRequest> requests;
    for (std::int64_t channel = 0; channel < image.channels() && shape.product() > 0; ++channel)
      requests.push_back({.image = &image, .first_channel = channel});
    const Dims rows{image.channels(), std::int64_t{2} * shape.size()};
    std::vector<std::int64_t> ends(rows.product());
    for (auto next = ends.begin(); const BitMask& mask : detail::pack_masks(requests, run)) {
      const std::optional<detail::Region> box = detail::bounding_box(mask, shape);
      for (int axis = 0; axis < shape.size(); ++axis) {
        *next++ = box ? box->start[axis] : 0;
        *next++ = box ? box->end[axis] : 0;
      }
    }
    made.emplace_back(target,
                      detail::ObjectModel::bare_array(Tensor::copy_of<std::int64_t>(ends, rows)));
  });
  for (auto& [key, ends] : made) sample.set(key, std::move(ends));
}

}  // namespace voxaug
