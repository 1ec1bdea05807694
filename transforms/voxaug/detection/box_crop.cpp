#include "voxaug/detection/box_crop.h"

#include <algorithm>
#include <cmath>

#include "voxaug/detection/region_union.h"
#include "voxaug/primitives/candidates.h"
#include "voxaug/primitives/voxel_masks.h"
#include "voxaug/sample/attachment.h"

namespace voxaug {
namespace {

using detail::Region;
using detail::require;

/// From `first` up to `end`.
struct Span {
  double first;
  double end;
};

/// One axis of a box, a patch and their image.
struct Fit {
  Span box;
  double patch;
  double image;

  /// From the start of a patch to its centre.
  double lead() const { return std::floor(patch / 2); }

  Span centres_for_a_part() const {
    return {std::ceil(box.first) - lead() + 1, std::floor(box.end) + lead() - 1};
  }

  Span centres_for_the_whole() const {
    // MONAI's centres, which take in those inside the box, even where they cut it.
    const double first = std::ceil(box.first);
    const double end = std::floor(box.end);
    const Span offered{std::min(end - (patch - lead() - 1), first), std::max(first + lead(), end)};
    // The starts of the patches that hold it. A patch that would overhang is moved inside.
    const double earliest = std::ceil(std::min(box.end, image)) - patch;
    const double latest = std::floor(std::max(box.first, 0.0));
    if (earliest > latest) return offered;
    return {earliest > 0 ? std::max(offered.first, earliest + lead()) : offered.first,
            latest < image - patch ? std::min(offered.end, latest + lead() + 1) : offered.end};
  }
};

std::vector<Region> positive_centres(const detail::BoxTable& boxes, const Dims& patch,
                                     const Dims& shape, bool whole_box) {
  std::vector<Region> regions;
  for (const auto& [low, high] : boxes.rows) {
    Region region;
    for (int axis = 0; axis < shape.size(); ++axis) {
      const Fit fit{.box = {low.at(axis), high.at(axis)},
                    .patch = static_cast<double>(patch[axis]),
                    .image = static_cast<double>(shape[axis])};
      const auto [first, end] = whole_box ? fit.centres_for_the_whole() : fit.centres_for_a_part();
      region.start.push_back(static_cast<std::int64_t>(std::clamp(first, 0.0, fit.image)));
      region.end.push_back(static_cast<std::int64_t>(std::clamp(end, 0.0, fit.image)));
    }
    if (std::ranges::equal(region.start, region.end, std::less{})) regions.push_back(region);
  }
  return regions;
}

std::optional<Item> take(Sample& sample, const std::optional<std::string>& key) {
  if (!key || !sample.contains(*key)) return std::nullopt;
  Item item = std::move(sample.at(*key));
  sample.erase(*key);
  return item;
}

}  // namespace

RandCropBoxByPosNegLabel::RandCropBoxByPosNegLabel(Options options)
    : BoxTransform(kName, options),
      options_(std::move(options)),
      clip_{.box_key = only_key("box_keys", options_.box_keys),
            .label_keys = options_.label_keys.values()} {
  pair_voxels({options_.thresh_image_key});
  require_argument(is_dictionary_form(), "image_keys needs at least one key");
  require_argument(options_.num_samples >= 1 && options_.num_samples <= detail::kMostPatches,
                   "num_samples must be from 1 to ", detail::kMostPatches, ", got ",
                   options_.num_samples);
  const double total = options_.pos + options_.neg;
  require_argument(options_.pos >= 0 && options_.neg >= 0 && total > 0 && std::isfinite(total),
                   "pos and neg must be finite, not negative and not both zero, got ", options_.pos,
                   " and ", options_.neg);
  make_random();
}

std::vector<std::string> RandCropBoxByPosNegLabel::inputs() const {
  std::vector<std::string> keys =
      keys_and({options_.thresh_image_key, options_.fg_indices_key, options_.bg_indices_key});
  std::ranges::move(clip_.keys(), std::back_inserter(keys));
  return keys;
}

auto RandCropBoxByPosNegLabel::find_centres(Sample& sample, const Grid& grid, const Dims& size,
                                            Run& run) const -> std::array<Centres, 2> {
  const auto listed = [&](Item item) -> Centres {
    const auto candidates = std::make_shared<detail::Candidates>(std::move(item), grid);
    return {.count = candidates->size(),
            .draw = [candidates, &run](Random& random) { return candidates->draw(random, run); }};
  };
  std::optional<Item> foreground = take(sample, options_.fg_indices_key);
  std::optional<Item> background = take(sample, options_.bg_indices_key);
  if (foreground && background)
    return {listed(*std::move(foreground)), listed(*std::move(background))};

  Image& array = sample.image(clip_.box_key);
  const auto near_boxes = within_key(sample, clip_.box_key, [&] {
    const detail::BoxTable boxes = detail::BoxTable::read(array, run);
    boxes.require_rank_of(grid.shape);
    boxes.require_ordered();
    return std::make_shared<detail::RegionUnion>(
        positive_centres(boxes, size, grid.shape, options_.whole_box), grid.shape);
  });
  const auto side = [&](bool inside) -> Centres {
    const std::int64_t count = near_boxes->count(inside);
    return {.count = count, .draw = [=](Random& random) {
              return near_boxes->select(inside, static_cast<std::int64_t>(random.below(count)));
            }};
  };
  if (!options_.thresh_image_key) return {side(true), side(false)};
  const std::string& key = *options_.thresh_image_key;
  require_one_grid(sample, key);
  const BitMask bright =
      detail::voxels_above(sample.image(key), options_.image_threshold, run, std::nullopt);
  return {side(true), listed(VoxelIndex(grid, bright - near_boxes->mask()))};
}

std::vector<Region> RandCropBoxByPosNegLabel::draw_regions(Sample& sample, Run& run) const {
  const std::string* key = first_key(sample);
  if (key == nullptr) detail::fail(ErrorKind::kMissingKey, "the sample has none of the image_keys");
  require_one_grid(sample, *key);
  const Grid grid = sample.image(*key).grid();
  Dims size = resolve_sizes("spatial_size", options_.spatial_size, grid.shape);
  require(options_.allow_smaller || std::ranges::equal(size, grid.shape, std::less_equal{}),
          "the patch ", size, " does not fit the spatial shape ", grid.shape, " of ",
          place(sample, *key), "; pad first, or set allow_smaller=True to get a smaller patch");
  const auto [positive, negative] = find_centres(sample, grid, size, run);
  require(positive.count + negative.count > 0, place(sample, *key),
          " has no voxel to centre a patch on: there is no box, and no voxel above "
          "image_threshold");
  double share = options_.pos / (options_.pos + options_.neg);
  if (positive.count == 0 || negative.count == 0) {
    share = positive.count == 0 ? 0 : 1;
    warn(run, place(sample, *key) + (positive.count == 0
                                         ? " has no box, so every patch is negative"
                                         : " has no voxel away from its boxes, so every patch is "
                                           "positive"));
  }
  std::ranges::transform(size, grid.shape, size.begin(), std::ranges::min);
  Random& random = draws()->own();
  std::vector<Region> regions(options_.num_samples);
  for (Region& region : regions) {
    Dims start = (random.real() < share ? positive : negative).draw(random);
    for (int axis = 0; axis < size.size(); ++axis)
      start[axis] = std::clamp<std::int64_t>(start[axis] - (size[axis] / 2), 0,
                                             grid.shape[axis] - size[axis]);
    region = Region::of(start, size);
  }
  return regions;
}

void RandCropBoxByPosNegLabel::cut(Sample& patch, const Region& region, Run& run) const {
  Dims size;
  for_each_image(patch, run, [&](Image& image, int) {
    const Dims shape = image.spatial_shape();
    Value::Dict details = detail::crop_to(image, region);
    record(image, "SpatialCrop", shape, [&] { return std::move(details); });
    size = image.spatial_shape();
  });
  detail::move_attached(patch, run);
  const auto attachment = patch.image(clip_.box_key).anchor;
  if (attachment != nullptr) {
    require(std::ranges::find(keys(), attachment->image_key) != keys().end(), "'", clip_.box_key,
            "' follows '", attachment->image_key, "', which is not among the image_keys");
  }
  clip_(patch, attachment != nullptr ? Dims::filled(size.size(), 0) : region.start, size, run);
}

void RandCropBoxByPosNegLabel::apply_to_all(Samples& samples, Run& run) const {
  if (options_.meta_keys) warn(run, "meta_keys has no effect");
  Samples patches;
  patches.reserve(samples.size() * options_.num_samples);
  for (Sample& sample : samples) {
    const std::vector<Region> regions = draw_regions(sample, run);
    // Each patch gets its own copy of the arrays that are not cropped, too.
    for (auto& [key, item] : sample) {
      if (auto* image = std::get_if<Image>(&item)) image->plan.detach();
    }
    for (const Region& region : regions) {
      cut(patches.emplace_back(sample), region, run);
      run.log_draws(patches.back(), name(), [&] { detail::note_region(region, run); });
    }
  }
  samples = std::move(patches);
}

}  // namespace voxaug
