#include "voxaug/post/invert.h"

#include "voxaug/pipeline/undo.h"

namespace voxaug {

Invert::Invert(Options options) : KeyedTransform(kName, options), options_(std::move(options)) {
  require_argument(options_.transform != nullptr, "transform is null");
  if (options_.orig_keys) require_one_per_key("orig_keys", *options_.orig_keys);
  require_one_per_key("nearest_interp", options_.nearest_interp);
  require_one_per_key("device", options_.device);
  require_one_per_key("restore_values", options_.restore_values);
}

std::vector<std::string> Invert::inputs() const {
  const Keys originals = options_.orig_keys.value_or(Keys());
  return keys_and({originals.begin(), originals.end()});
}

void Invert::apply(Sample& sample, Run& run) const {
  // An image may be inverted along with the predictions that follow it.
  const Sample given = sample;
  for_each_item(sample, [&](Item& item, int k) {
    Image& image = as_image(item);
    const std::string key = options_.orig_keys ? (*options_.orig_keys)[k] : keys()[k];
    if (options_.orig_keys) {
      const Image& original = given.image(key);
      detail::require(image.spatial_shape() == original.spatial_shape(), "its spatial shape is ",
                      image.spatial_shape(), ", but that of ", place(given, key), " is ",
                      original.spatial_shape());
      image.meta = original.meta;
    }
    detail::require_history_of(*options_.transform, image);
    image.plan.defer_flushes();
    Sample alone;
    alone.set(key, std::move(image));
    Undoing(run,
            {.nearest = options_.nearest_interp[k], .restores_values = options_.restore_values[k]})
        .undo(*options_.transform, alone);
    image = std::move(alone.image(key));
    image.has_moved = false;  // That is no move for a later inverse to undo.
    if (const std::optional<Device> device = options_.device[k]) image.plan.move_to(run, *device);
  });
}

}  // namespace voxaug
