#include "voxaug/crop/oversampled_crop.h"

#include <algorithm>
#include <cmath>

#include "voxaug/plan/statistics.h"

namespace voxaug {
namespace {

int count_classes(Plan label, Run& run) {
  const auto [figures, ready] = Statistics::of(label, run, {}).copy(run);
  const double highest =
      Plan(figures, ready).read(run).at<double>({0, static_cast<int>(Statistic::kHighest)});
  detail::require(highest < INT32_MAX, "the label holds the class ", highest);
  return static_cast<int>(std::max(highest, 0.0)) + 1;
}

Dims draw_voxel(const std::vector<detail::Candidates>& pool, Random& random, Run& run) {
  std::int64_t count = 0;
  for (const detail::Candidates& voxels : pool) count += voxels.size();
  std::int64_t k = random.below(count);
  auto voxels = pool.begin();
  for (; k >= voxels->size(); ++voxels) k -= voxels->size();
  return voxels->at(k, run);
}

}  // namespace

RandCropOversampled::RandCropOversampled(Options options)
    : LabelCrop(kName, options,
                {.misfit = Misfit::kPadded,
                 .index_keys = {options.indices_key},
                 .locations_key = options.locations_key}),
      options_(std::move(options)) {
  checked_probability(options_.foreground_share, "foreground_share");
  require_argument(options_.ignore_label.value_or(1) > 0, "ignore_label must be above 0, got ",
                   options_.ignore_label.value_or(0));
  pad_with(options_.pad_value);
}

bool RandCropOversampled::wants_foreground(const Run::Place& place) const {
  const double share = options_.foreground_share;
  if (place.batch_size == 0 || options_.by_chance) return draws()->fires(share);
  return place.index >= std::llrint(static_cast<double>(place.batch_size) * (1 - share));
}

std::vector<RandCropOversampled::Pool> RandCropOversampled::find_pools(Guide& guide,
                                                                       bool in_foreground,
                                                                       Run& run) const {
  if (!in_foreground && !options_.ignore_label) return {};
  const bool counts = guide.indices.empty() && guide.required_label().channels() == 1;
  auto classes =
      guide
          .classes({.checks = label_checks(run),
                    .num_classes = counts ? std::optional(count_classes(guide.label->plan, run))
                                          : std::nullopt},
                   run)
          .present;
  if (options_.ignore_label && !guide.has_locations) classes.erase(*options_.ignore_label);

  std::vector<Pool> pools;
  const auto add_pool = [&](auto takes) {
    Pool pool;
    for (const auto& [number, voxels] : classes) {
      if (takes(number)) pool.push_back(voxels);
    }
    if (!pool.empty()) pools.push_back(std::move(pool));
  };
  if (in_foreground && options_.regions && !guide.has_locations) {
    for (const Each<int>& region : *options_.regions)
      add_pool([&](std::int64_t number) { return std::ranges::count(region, number) > 0; });
  } else if (in_foreground) {
    for (const auto& [number, voxels] : classes) {
      if (number > 0) pools.push_back({voxels});
    }
  }
  if (!pools.empty() || !options_.ignore_label) return pools;
  add_pool([&](std::int64_t number) { return number == 0 || !guide.has_locations; });
  if (pools.empty()) warn_once(run, "unannotated", guide.place() + ": no voxel is annotated");
  return pools;
}

Dims RandCropOversampled::draw_start(const Guide& guide, const std::optional<Dims>& centre) const {
  const Dims& size = guide.size;
  const Dims kept = resolve_sizes("final_size", options_.final_size.value_or(0), size);
  Dims start;
  for (int axis = 0; axis < size.size(); ++axis) {
    const std::int64_t length = guide.grid.shape[axis];
    const std::int64_t overhang = size[axis] - std::min(kept[axis], length);
    detail::require(overhang >= 0, "final_size ", kept, " passes spatial_size ", size);
    // nnU-Net rounds the overhang up at both ends.
    const std::int64_t reach = (overhang + (options_.final_size ? 1 : 0)) / 2;
    if (centre) {
      const std::int64_t centred = (*centre)[axis] - (size[axis] / 2);
      start.push_back(options_.final_size ? std::max(centred, -reach) : centred);
    } else {
      start.push_back(
          draws()->own().between(-reach, std::max(length - size[axis] + reach, -reach)));
    }
  }
  return start;
}

std::vector<detail::Region> RandCropOversampled::draw_patches(Guide& guide, Run& run) const {
  const std::vector<Pool> pools = find_pools(guide, wants_foreground(run.batch_place()), run);
  Random& random = draws()->own();
  std::optional<Dims> centre;
  if (!pools.empty()) centre = draw_voxel(pools[random.below(std::ssize(pools))], random, run);
  return {detail::Region::of(draw_start(guide, centre), guide.size)};
}

}  // namespace voxaug
