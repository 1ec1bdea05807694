#include "voxaug/pipeline/keyed_transform.h"

#include <algorithm>
#include <cmath>

#include "voxaug/pipeline/undo.h"
#include "voxaug/sample/image.h"

namespace voxaug {

using detail::concat;

KeyedTransform::KeyedTransform(std::string_view name, const Keys& keys, bool allow_missing_keys)
    : Transform(concat(name, keys.empty() ? "" : "d")),
      keys_(keys.empty() ? std::vector{std::string(kArrayKey)} : keys.values()),
      dictionary_form_(!keys.empty()),
      allow_missing_keys_(allow_missing_keys) {}

void KeyedTransform::plan(Samples& samples, Run& run) const {
  // Of the patches cut from one sample, only the first needs to be checked.
  for (std::size_t i = 0; paired_keys_.size() > 1 && i < samples.size(); i += run.sibling_patches)
    warn_of_other_grids(samples[i], run);
  Transform::plan(samples, run);
}

void KeyedTransform::undo(Sample& sample, Undoing& undoing) const {
  if (undoing.options().by_key && inverse_kind() != Inverse::kMissing) require_keys(sample);
  Transform::undo(sample, undoing);
}

void KeyedTransform::require_keys(Sample& sample) const {
  const auto inverse = [&] { return Undoing::describe(*this); };
  detail::within(inverse, [&] {
    for (int k = 0; k < std::ssize(keys_); ++k) find(sample, k);
  });
}

bool KeyedTransform::records_on(std::string_view key) const {
  return std::ranges::count(keys_, key) > 0;
}

Item* KeyedTransform::find(Sample& sample, int k) const {
  Item* item = sample.find(keys_[k]);
  if (item != nullptr || allow_missing_keys_) return item;
  if (!dictionary_form_)
    detail::fail(ErrorKind::kType, "expected an array, got a dictionary; use ", name(),
                 "d with keys");
  detail::fail(ErrorKind::kMissingKey, "the sample has no key '", keys_[k],
               "', and allow_missing_keys is False");
}

std::string KeyedTransform::place(const Sample& sample, std::string_view key) {
  const auto* image = std::get_if<Image>(sample.find(key));
  std::string file = image != nullptr ? image->meta.filename : "";
  if (key == kArrayKey) return file;
  return file.empty() ? detail::key_place(key) : concat(detail::key_place(key), " (", file, ")");
}

Image& KeyedTransform::as_image(Item& item) {
  auto* image = std::get_if<Image>(&item);
  if (image == nullptr) detail::fail(ErrorKind::kType, "expected an array, got ", item.describe());
  return *image;
}

void KeyedTransform::make_tensor(Image& image, Run& run) {
  run.object_model().make_tensor(image);
  run.offer_merge(image);
}

void KeyedTransform::assume_geometry(Image& image, Run& run) const {
  if (!image.meta.has_geometry()) {
    warn(run, "a bare array has no affine, so the identity is assumed");
    image.meta.affine = {};
  }
  assume_channels_first(image, run, /*doubts=*/true);
  make_tensor(image, run);
}

void KeyedTransform::assume_channels_first(Image& image, Run& run, bool doubts) const {
  Metadata& meta = image.meta;
  if (!meta.file_shape || *meta.file_shape != image.plan.shape()) {
    meta.channels_first_rank = image.plan.rank();
  } else if (doubts) {
    warn_once(run, "file order",
              concat(meta.filename, " still has the axes of its file, ", *meta.file_shape,
                     ", and x is taken for channels; put EnsureChannelFirst before this step"));
  }
}

const std::string* KeyedTransform::first_key(Sample& sample) const {
  for (int k = 0; k < std::ssize(keys_); ++k) {
    if (find(sample, k) != nullptr) return &keys_[k];
  }
  return nullptr;
}

std::optional<Dims> KeyedTransform::first_shape(Sample& sample) const {
  const std::string* key = first_key(sample);
  if (key == nullptr) return std::nullopt;
  return within_key(sample, *key, [&] { return as_image(sample.at(*key)).spatial_shape(); });
}

std::vector<std::string> KeyedTransform::keys_and(
    const std::vector<std::optional<std::string>>& others) const {
  std::vector<std::string> keys = keys_;
  for (const auto& key : others) {
    if (key) keys.push_back(*key);
  }
  return keys;
}

double KeyedTransform::checked_probability(double prob) const {
  require_argument(!std::isnan(prob), "prob must be a number, got ", prob);
  return prob;
}

double KeyedTransform::checked_probability(double prob, std::string_view argument) const {
  require_argument(prob >= 0 && prob <= 1, argument, " must be 0 to 1, got ", prob);
  return prob;
}

void KeyedTransform::pair_voxels(const std::vector<std::optional<std::string>>& others) {
  paired_keys_ = keys_;
  for (const auto& key : others) {
    if (key && !KeyedTransform::records_on(*key)) paired_keys_.push_back(*key);
  }
}

void KeyedTransform::warn_of_other_grids(Sample& sample, Run& run) const {
  const Image* first = nullptr;
  std::string_view first_key;
  for (const std::string& key : paired_keys_) {
    auto* image = std::get_if<Image>(sample.find(key));
    if (image == nullptr || image->is_off_grid) continue;
    if (first != nullptr &&
        !detail::share_a_grid(*first, *image, /*any_resolution=*/role_ != Role::kCrop)) {
      image->is_off_grid = true;
      warn_once(run, "grids",
                concat(place(sample, key), " and ", place(sample, first_key),
                       " lie on different grids in the world, so their voxels may not match: the "
                       "shapes are ",
                       image->spatial_shape(), " and ", first->spatial_shape(),
                       ", and the affines ", image->meta.affine, " and ", first->meta.affine,
                       "; put them on one grid with Orientationd or ResampleToMatchd, or, if one "
                       "merely lacks its affine, give it the other's"));
    } else if (first == nullptr || !first->meta.has_geometry()) {
      first = image;
      first_key = key;
    }
    // An array without an affine is about to get the identity, which is not its real position.
    if (!image->meta.has_geometry()) image->is_off_grid = true;
  }
}

void KeyedTransform::require_one_grid(Sample& sample, std::string_view reference) const {
  const Dims expected =
      within_key(sample, reference, [&] { return sample.image(reference).spatial_shape(); });
  for_each_item(sample, [&](Item& item, int) {
    const Dims shape = as_image(item).spatial_shape();
    if (shape != expected) {
      detail::fail(ErrorKind::kValue, "its spatial shape is ", shape, ", but that of ",
                   place(sample, reference), " is ", expected,
                   "; arrays that are cropped or moved together must share a grid");
    }
  });
}

void KeyedTransform::record_random(Image& image, std::string_view step, bool fired) const {
  if (!image.meta.keeps_history()) return;
  auto& history = image.meta.history;
  if (fired) {
    history.back().applied = std::exchange(history.back().name, step);
  } else {
    history.push_back({.name = std::string(step),
                       .id = id(),
                       .fired = false,
                       .original_size = image.spatial_shape(),
                       .details = Value::Dict{}});
  }
}

}  // namespace voxaug
