#include "voxaug/crop/label_crop.h"

#include <algorithm>

#include "voxaug/sample/repeats.h"

namespace voxaug {

using detail::Candidates;

Image& LabelCrop::Guide::required_label() const {
  if (label == nullptr)
    detail::fail(ErrorKind::kMissingKey,
                 "there is neither a label nor indices to pick centres from");
  return *label;
}

detail::ByClass<Candidates> LabelCrop::Guide::classes(const detail::ClassRule& rule, Run& run) {
  detail::ByClass<Candidates> result;
  if (indices.empty()) {
    const auto found = detail::index_classes(required_label(), image, rule, run);
    result.count = found.count;
    for (const auto& [number, index] : found.present)
      result.present.emplace(number, Candidates(index));
    return result;
  }
  auto* stored = std::get_if<std::vector<Item>>(&indices.front());
  if (stored == nullptr)
    detail::fail(ErrorKind::kType, "expected a list with an index for each class, got ",
                 indices.front().describe());
  for (Item& item : *stored) {
    // Only empty indices are repeated.
    if (const std::int64_t copies = detail::repeats_in(item); copies > 0) {
      result.count += copies;
      continue;
    }
    Candidates voxels(std::move(item), grid);
    if (voxels.size() > 0) result.present.emplace(result.count, std::move(voxels));
    ++result.count;
  }
  return result;
}

detail::Region LabelCrop::Guide::patch_at(const Dims& centre) const {
  Dims start;
  for (int axis = 0; axis < size.size(); ++axis) {
    const std::int64_t slack = grid.shape[axis] - size[axis];
    start.push_back(slack < 0
                        ? slack / 2
                        : std::clamp<std::int64_t>(centre[axis] - (size[axis] / 2), 0, slack));
  }
  return detail::Region::of(start, size);
}

std::vector<Image> LabelCrop::operator()(Image image, Image label) const {
  require_argument(!is_dictionary_form() && label_key_ != kArrayKey,
                   "the array form needs no keys, and a label_key");
  std::vector<Image> patches;
  for (Sample& patch : (*this)(
           Sample{{std::string(kArrayKey), std::move(image)}, {label_key_, std::move(label)}})) {
    patches.push_back(std::move(patch.image(kArrayKey)));
  }
  return patches;
}

std::vector<std::string> LabelCrop::inputs() const {
  std::vector<std::optional<std::string>> others = rules_.index_keys;
  others.insert(others.end(), {label_key_, rules_.image_key, rules_.locations_key});
  return keys_and(others);
}

std::vector<Item> LabelCrop::take_indices(Sample& sample) const {
  std::vector<Item> indices;
  for (const auto& key : rules_.index_keys) {
    if (!key) continue;
    if (Item* item = sample.find(*key)) {
      indices.push_back(std::move(*item));
      sample.erase(*key);
    }
  }
  if (indices.size() < rules_.index_keys.size()) indices.clear();
  return indices;
}

Dims LabelCrop::patch_size(const Dims& shape) const {
  Dims size = resolve_sizes("spatial_size", size_, shape);
  detail::require(
      rules_.misfit != Misfit::kError || std::ranges::equal(size, shape, std::less_equal{}),
      "the patch ", size, " does not fit the spatial shape ", shape,
      "; pad first with SpatialPad, or set allow_smaller=True to get a smaller patch");
  if (rules_.misfit == Misfit::kSmaller)
    std::ranges::transform(size, shape, size.begin(), std::ranges::min);
  return size;
}

std::vector<detail::Region> LabelCrop::draw_regions(Sample& sample, Run& run) const {
  std::vector<Item> indices = take_indices(sample);
  const auto& locations_key = rules_.locations_key;
  const bool has_locations = locations_key && sample.contains(*locations_key);
  if (has_locations) {
    indices.assign(1, sample.at(*locations_key));
    sample.erase(*locations_key);
  }
  // With indices, the label may be absent.
  const std::string* first = sample.contains(label_key_) ? nullptr : first_key(sample);
  const std::string_view reference = first != nullptr ? *first : label_key_;
  require_one_grid(sample, reference);
  const auto& image_key = rules_.image_key;
  Guide guide{.grid = sample.image(reference).grid(),
              .label = sample.contains(label_key_) ? &sample.image(label_key_) : nullptr,
              .image = image_key && indices.empty() ? &sample.image(*image_key) : nullptr,
              .indices = std::move(indices),
              .place = [&] { return place(sample, reference); },
              .has_locations = has_locations};
  return within_key(sample, reference, [&] {
    guide.size = patch_size(guide.grid.shape);
    return draw_patches(guide, run);
  });
}

}  // namespace voxaug
