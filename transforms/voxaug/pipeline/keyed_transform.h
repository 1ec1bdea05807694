#pragma once

#include <any>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "voxaug/core/arguments.h"
#include "voxaug/pipeline/schema.h"
#include "voxaug/pipeline/transform.h"

namespace voxaug {

/// The base of transforms that work on the items under given keys of a sample. With keys, it is the
/// dictionary form, such as Flipd. Without keys, it is the array form, which takes one image.
class KeyedTransform : public Transform {
 public:
  std::vector<std::string> inputs() const override { return keys_; }
  void plan(Samples& samples, Run& run) const override;
  void undo(Sample& sample, Undoing& undoing) const override;
  bool records_on(std::string_view key) const override;
  Role role() const override { return role_; }
  bool is_lazy() const override { return lazy_; }
  bool reads_surroundings() const override { return reads_surroundings_; }

  /// The `Options` that it was made with.
  const std::any& given_options() const { return given_options_; }

 protected:
  /// `name` is the name of the array form, such as "Flip". `options` must have the members `keys`
  /// and `allow_missing_keys`, and also `lazy` or `surroundings` if the transform moves voxels.
  template <class Options>
  KeyedTransform(std::string_view name, const Options& options)
      : KeyedTransform(name, keys_of(options), options.allow_missing_keys) {
    given_options_ = options;
    if constexpr (requires { options.lazy; }) {
      role_ = Role::kMove;
      lazy_ = options.lazy.value_or(false);
      pair_voxels();
    }
    if constexpr (requires { options.surroundings; }) {
      if (options.surroundings) role_ = Role::kMove;
      reads_surroundings_ = options.surroundings;
      pair_voxels();
    }
  }

  bool is_dictionary_form() const { return dictionary_form_; }
  const std::vector<std::string>& keys() const { return keys_; }

  /// Gives the transform its random generators. Call it in the constructor. `Draws` explains
  /// `helpers`.
  void make_random(int helpers = 0) {
    set_draws(std::make_shared<Draws>(dictionary_form_, helpers));
  }
  /// Like `make_random`, for a step that is applied with probability `prob`.
  void make_gated(double prob, int helpers = 0) {
    probability_ = checked_probability(prob);
    make_random(helpers);
  }
  double probability() const { return probability_; }
  /// Draws whether the step is applied this time.
  bool fires() const { return draws()->fires(probability_); }

  /// Declares the step to be a crop, which lazy steps can merge with.
  void make_crop() {
    role_ = Role::kCrop;
    pair_voxels();
  }

  /// Makes the step warn if the images under its keys, and under any keys in `others`, lie on
  /// different grids in world space. A step that moves voxels does so by default.
  void pair_voxels(const std::vector<std::optional<std::string>>& others = {});
  /// Turns off the warning of `pair_voxels`, for a step that uses each image's own affine.
  void take_any_grids() { paired_keys_.clear(); }

  /// Returns `prob`, or throws if it is NaN. As in MONAI, it may lie outside 0 to 1.
  double checked_probability(double prob) const;
  /// Returns `prob`, the value of another `argument`, or throws if it lies outside 0 to 1.
  double checked_probability(double prob, std::string_view argument) const;

  /// Throws unless `condition` holds. The message is the step's name followed by `parts`.
  template <class... Parts>
  void require_argument(bool condition, const Parts&... parts) const {
    detail::require(condition, name(), ": ", parts...);
  }

  template <class T>
  void require_one_per_key(std::string_view argument, const Each<T>& values) const {
    values.require_one_each(name() + ": " + std::string(argument), static_cast<int>(keys_.size()),
                            "keys");
  }

  /// Calls `visit(item, k)` for each key that is present, where k is the key's index. Any error
  /// gets the key and the file name added to its message.
  template <class Visitor>
  void for_each_item(Sample& sample, Visitor visit) const {
    for (int k = 0; k < std::ssize(keys_); ++k) {
      if (Item* item = find(sample, k)) within_key(sample, keys_[k], [&] { visit(*item, k); });
    }
  }

  /// Like `for_each_item`, for items that must be images. Each goes through `make_tensor` first.
  template <class Visitor>
  void for_each_image(Sample& sample, Run& run, Visitor visit) const {
    for_each_item(sample, [&](Item& item, int k) {
      Image& image = as_image(item);
      make_tensor(image, run);
      // A file may be stored channels first, so an image from LoadImage gets no warning.
      if (role_ != Role::kValues) assume_channels_first(image, run, !image.meta.channel_dim);
      visit(image, k);
    });
  }

  template <class Action>
  static decltype(auto) within_key(const Sample& sample, std::string_view key, Action action) {
    return detail::within([&] { return place(sample, key); }, std::move(action));
  }

  /// Names an item for a message, as in "key 'label' (spleen_2.nii.gz)". Empty if there is neither
  /// a key nor a file name.
  static std::string place(const Sample& sample, std::string_view key);

  static Image& as_image(Item& item);
  /// Prepares an image for this step: converts it to a tensor in Python where MONAI would, and lets
  /// it merge with later steps if this one is lazy.
  static void make_tensor(Image& image, Run& run);

  /// Like `make_tensor`, for a step that needs the affine. A bare array has none, so it gets the
  /// identity and a warning.
  void assume_geometry(Image& image, Run& run) const;

  /// Notes that the first axis holds channels. If the array still has its file's axis order, this
  /// instead gives a warning, provided that `doubts` is true.
  void assume_channels_first(Image& image, Run& run, bool doubts) const;

  /// Throws if a key is missing from a sample that is being inverted, unless `allow_missing_keys`.
  void require_keys(Sample& sample) const;

  /// The first key that is present, if any.
  const std::string* first_key(Sample& sample) const;

  /// The spatial shape of the image under `first_key`.
  std::optional<Dims> first_shape(Sample& sample) const;

  /// Returns the step's keys followed by any keys in `others`, for an override of `inputs`.
  std::vector<std::string> keys_and(const std::vector<std::optional<std::string>>& others) const;

  /// Throws unless the images under the keys have the spatial shape of the one under `reference`.
  void require_one_grid(Sample& sample, std::string_view reference) const;

  /// Adds a record to the image's history. `details()` returns what `invert` will need, and is
  /// called only if the image keeps a history.
  template <class Details>
  void record(Image& image, std::string_view step, const Dims& original_size,
              Details details) const {
    if (!image.meta.keeps_history()) return;
    constexpr std::size_t kUsualRecords = 8;  // They are large, and slow to move as the list grows.
    image.meta.history.reserve(kUsualRecords);
    image.meta.history.push_back({.name = std::string(step),
                                  .id = id(),
                                  .original_size = original_size,
                                  .details = details()});
  }

  /// If the random step `step` has `fired`, renames the image's last record to `step`. Otherwise
  /// adds a record that says that the step was skipped.
  void record_random(Image& image, std::string_view step, bool fired) const;

 private:
  /// An `Options` that has another name for its keys provides a function `keys()` instead.
  template <class Options>
  static Keys keys_of(const Options& options) {
    if constexpr (requires { options.keys(); }) {
      return options.keys();
    } else {
      return options.keys;
    }
  }

  KeyedTransform(std::string_view name, const Keys& keys, bool allow_missing_keys);
  Item* find(Sample& sample, int k) const;
  void warn_of_other_grids(Sample& sample, Run& run) const;

  std::any given_options_;
  std::vector<std::string> keys_;
  std::vector<std::string> paired_keys_;
  bool dictionary_form_;
  bool allow_missing_keys_;
  double probability_ = 1;
  Role role_ = Role::kValues;
  bool lazy_ = false;
  bool reads_surroundings_ = false;
};

}  // namespace voxaug
