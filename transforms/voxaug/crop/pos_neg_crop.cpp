#include "voxaug/crop/pos_neg_crop.h"

#include <cmath>

#include "voxaug/crop/clear_patches.h"

namespace voxaug {

using detail::Candidates;

RandCropByPosNegLabel::RandCropByPosNegLabel(const Options& options)
    : LabelCrop(kName, options,
                {.num_samples = options.num_samples,
                 .misfit = options.pad_value       ? Misfit::kPadded
                           : options.allow_smaller ? Misfit::kSmaller
                                                   : Misfit::kError,
                 .image_key = options.image_key,
                 .index_keys = {options.fg_indices_key, options.bg_indices_key}}),
      options_(options),
      positive_share_(options.pos / (options.pos + options.neg)) {
  require_argument(!options.pad_value || !options.allow_smaller,
                   "give pad_value or allow_smaller=True, not both");
  if (options.pad_value) pad_with(*options.pad_value);
  require_argument(options.pos >= 0 && options.neg >= 0 && std::isfinite(positive_share_),
                   "pos and neg must be finite, not negative and not both zero, got ", options.pos,
                   " and ", options.neg);
}

Dims RandCropByPosNegLabel::moved_off_centre(Dims centre, const Dims& size) const {
  options_.center_offset.require_one_each("center_offset", size.size(), "spatial axes");
  for (int axis = 0; axis < size.size(); ++axis) {
    const std::int64_t most = options_.center_offset[axis];
    if (most == 0) continue;
    detail::require(most > 0 && most <= (size[axis] - 1) / 2, "center_offset must be 0 to ",
                    (size[axis] - 1) / 2, " for the patch ", size, ", got ", most);
    centre[axis] += draws()->own().between(-most, most);
  }
  return centre;
}

std::vector<detail::Region> RandCropByPosNegLabel::draw_patches(Guide& guide, Run& run) const {
  if (guide.indices.empty()) {
    auto [foreground, background] =
        detail::index_foreground(guide.required_label(), guide.image, options_.image_threshold,
                                 detail::Lifetime::kBrief, run);
    guide.indices = {std::move(foreground), std::move(background)};
  }
  const Candidates foreground(std::move(guide.indices[0]), guide.grid);
  const Candidates background(std::move(guide.indices[1]), guide.grid);
  detail::require(foreground.size() + background.size() > 0,
                  "there is no voxel to centre a patch on: the label has no foreground, ",
                  "and no background lies where the image is above image_threshold");

  double positive_share = positive_share_;
  if (foreground.size() == 0) {
    positive_share = 0;
    warn(run, guide.place() + " has no foreground, so every patch is centred on background");
  } else if (background.size() == 0) {
    positive_share = 1;
    warn(run, guide.place() + " has no background, so every patch is centred on foreground");
  }
  Random& random = draws()->own();
  std::optional<detail::ClearPatches> clear;
  const auto draw_centre = [&] {
    if (random.real() >= positive_share) {
      if (!options_.pure_negatives) return background.draw(random, run);
      if (!clear) clear.emplace(foreground, background, guide.grid.shape, guide.size, run);
      if (const std::optional<Dims> centre = clear->draw(random)) return *centre;
      detail::require(positive_share > 0 && foreground.size() > 0, "no patch of ", guide.size,
                      " is centred on background and free of foreground");
      positive_share = 1;
      warn(run, guide.place() +
                    " has no patch that is free of foreground, "
                    "so every patch is centred on foreground");
    }
    return moved_off_centre(foreground.draw(random, run), guide.size);
  };
  std::vector<detail::Region> patches(num_samples());
  for (detail::Region& patch : patches) patch = guide.patch_at(draw_centre());
  return patches;
}

}  // namespace voxaug
