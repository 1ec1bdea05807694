#include "voxaug/crop/crop_foreground.h"

#include <algorithm>

#include "voxaug/primitives/voxel_masks.h"

namespace voxaug {
namespace {

using detail::Region;

Image as_array(const Dims& coordinates) {
  return detail::ObjectModel::bare_array(
      Tensor::copy_of(std::span(coordinates.begin(), coordinates.end()), {coordinates.size()}));
}

}  // namespace

CropForeground::CropForeground(Options options)
    : Crop(kName, options), options_(std::move(options)) {
  pair_voxels({options_.source_key});
  for (const std::int64_t margin : options_.margin) {
    require_argument(margin >= 0 && margin <= kMaxAxisLength, "margin must be 0 to ",
                     kMaxAxisLength, ", got ", margin);
  }
}

Region CropForeground::box_around_foreground(Image& source, Run& run) const {
  const Dims shape = source.spatial_shape();
  const int rank = shape.size();
  options_.margin.require_one_each("margin", rank, "spatial axes");
  const Dims multiple = resolve_sizes("k_divisible", options_.k_divisible, Dims::filled(rank, 1));
  const auto channels =
      options_.channel_indices ? std::optional(options_.channel_indices->values()) : std::nullopt;
  std::optional<Region> box =
      detail::bounding_box(detail::voxels_above(source, 0, run, channels), shape);
  if (!box) {
    warn(run, detail::concat("there is no foreground", source.meta.filename.empty() ? "" : " in ",
                             source.meta.filename, ", so the result is empty"));
    return {.start = Dims::filled(rank, 0), .end = Dims::filled(rank, 0)};
  }
  for (int axis = 0; axis < rank; ++axis) {
    std::int64_t& start = box->start[axis];
    std::int64_t& end = box->end[axis];
    start -= options_.margin[axis];
    end += options_.margin[axis];
    if (options_.allow_smaller) {
      start = std::max<std::int64_t>(start, 0);
      end = std::min(end, shape[axis]);
    }
    const std::int64_t growth =
        (multiple[axis] - ((end - start) % multiple[axis])) % multiple[axis];
    start -= growth / 2;
    end += growth - (growth / 2);
  }
  return *box;
}

void CropForeground::apply(Sample& sample, Run& run) const {
  // The box goes by the voxels as they are, so lazy steps do not merge across it.
  for (auto& [key, item] : sample) {
    if (auto* image = std::get_if<Image>(&item)) image->merge.reset();
  }
  const std::string& source_key = options_.source_key;
  require_one_grid(sample, source_key);
  const Region box = within_key(
      sample, source_key, [&] { return box_around_foreground(sample.image(source_key), run); });
  if (options_.start_coord_key) sample.set(*options_.start_coord_key, as_array(box.start));
  if (options_.end_coord_key) sample.set(*options_.end_coord_key, as_array(box.end));
  crop(sample, run, [&](const Dims&) { return box; });
}

}  // namespace voxaug
