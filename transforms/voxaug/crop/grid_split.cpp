#include "voxaug/crop/grid_split.h"

#include "voxaug/primitives/cropping.h"

namespace voxaug {

void decode(const Value& value, SizesByKey& result) {
  const auto* by_key = value.get_if<Value::Dict>();
  result.clear();
  for (const auto& [key, sizes] : by_key != nullptr ? *by_key : Value::Dict{{"", value}}) {
    if (!sizes.is_null()) result.emplace_back(key, detail::decoded<Sizes>(sizes));
  }
}

Value encode(const SizesByKey& sizes) {
  Value::Dict by_key;
  for (const auto& [key, own] : sizes) by_key.emplace_back(key, detail::encode(own));
  return by_key.empty()                 ? Value()
         : by_key.front().first.empty() ? by_key.front().second
                                        : Value(by_key);
}

GridSplit::GridSplit(Options options)
    : KeyedTransform(kName, options), options_(std::move(options)) {
  for (const int count : options_.grid) {
    require_argument(
        count >= 1 && grid_.size() < 3 && count * grid_.product() <= detail::kMostPatches,
        "grid needs one to three counts from 1, and at most ", detail::kMostPatches, " tiles, got ",
        detail::encode(options_.grid));
    grid_.push_back(count);
  }
  for (const auto& [key, sizes] : options_.size)
    require_argument(key.empty() || records_on(key), "size names '", key,
                     "', which is not among the keys");
}

void GridSplit::cut(Image& image, int k, std::int64_t number) const {
  const Dims shape = image.spatial_shape();
  detail::require(grid_.size() <= shape.size(), "the grid ", grid_,
                  " does not fit the spatial shape ", shape);
  Dims tile = grid_;
  for (int axis = 0; axis < grid_.size(); ++axis) tile[axis] = shape[axis] / grid_[axis];
  for (const auto& [key, sizes] : options_.size) {
    if (key.empty() || key == keys()[k]) tile = resolve_sizes("size", sizes, tile);
  }
  const Dims place = unravel(number, grid_);
  Dims start = Dims::filled(shape.size(), 0);
  Dims size = shape;
  for (int axis = 0; axis < grid_.size(); ++axis) {
    detail::require(tile[axis] >= 1 && tile[axis] <= shape[axis], "a tile of ", tile,
                    " does not fit the spatial shape ", shape);
    size[axis] = tile[axis];
    start[axis] =
        place[axis] * ((shape[axis] - tile[axis]) / std::max<std::int64_t>(grid_[axis] - 1, 1));
  }
  const Affine affine = image.meta.affine;
  image.crop(start, size);
  image.meta.affine = affine;
}

void GridSplit::apply_to_all(Samples& samples, Run& run) const {
  Samples tiles;
  for (Sample& sample : samples) {
    // Each tile gets its own copy of the arrays that are not cut, too.
    for (auto& [key, item] : sample) {
      if (auto* image = std::get_if<Image>(&item)) image->plan.detach();
    }
    for (std::int64_t number = 0; number < grid_.product(); ++number)
      for_each_item(tiles.emplace_back(sample),
                    [&](Item& item, int k) { cut(as_image(item), k, number); });
  }
  samples = std::move(tiles);
  run.sibling_patches = grid_.product();
}

}  // namespace voxaug
