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

/// A transform that works on the items under its keys. With no keys it is the array form.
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
  /// `name` is that of the array form. `options` has `keys` and `allow_missing_keys`, and
  /// `lazy` or `surroundings` if the transform moves voxels.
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

  /// Gives the transform its generators.
  void make_random(int helpers = 0) {
    set_draws(std::make_shared<Draws>(dictionary_form_, helpers));
  }
  /// The same for a step that happens with probability `prob`.
  void make_gated(double prob, int helpers = 0) {
    probability_ = checked_probability(prob);
    make_random(helpers);
  }
  double probability() const { return probability_; }
  /// Draws whether it happens this time.
  bool fires() const { return draws()->fires(probability_); }

  void make_crop() {
    role_ = Role::kCrop;
    pair_voxels();
  }

  /// Makes the step warn unless its keys, and those of `others` that are set, share a grid in the
  /// world. That is the default for a step that moves voxels.
  void pair_voxels(const std::vector<std::optional<std::string>>& others = {});
  /// For a step that goes by each image's own affine.
  void take_any_grids() { paired_keys_.clear(); }

  /// As in MONAI, `prob` may lie beyond 0 to 1. Any other `argument` may not.
  double checked_probability(double prob) const;
  double checked_probability(double prob, std::string_view argument) const;

  template <class... Parts>
  void require_argument(bool condition, const Parts&... parts) const {
    detail::require(condition, name(), ": ", parts...);
  }

  template <class T>
  void require_one_per_key(std::string_view argument, const Each<T>& values) const {
    values.require_one_each(name() + ": " + std::string(argument), static_cast<int>(keys_.size()),
                            "keys");
  }

  /// Calls `visit(item, k)` for the k-th key, if present. An error gains the key and the file.
  template <class Visitor>
  void for_each_item(Sample& sample, Visitor visit) const {
    for (int k = 0; k < std::ssize(keys_); ++k) {
      if (Item* item = find(sample, k)) within_key(sample, keys_[k], [&] { visit(*item, k); });
    }
  }

  /// The same for images, which become tensors where the run asks for that.
  template <class Visitor>
  void for_each_image(Sample& sample, Run& run, Visitor visit) const {
    for_each_item(sample, [&](Item& item, int k) {
      Image& image = as_image(item);
      make_tensor(image, run);
      // A file may have been stored with its channels first. LoadImage's user is trusted with that.
      if (role_ != Role::kValues) assume_channels_first(image, run, !image.meta.channel_dim);
      visit(image, k);
    });
  }

  template <class Action>
  static decltype(auto) within_key(const Sample& sample, std::string_view key, Action action) {
    return detail::within([&] { return place(sample, key); }, std::move(action));
  }

  /// Such as "key 'label' (spleen_2.nii.gz)". Empty if nothing is known.
  static std::string place(const Sample& sample, std::string_view key);

  static Image& as_image(Item& item);
  static void make_tensor(Image& image, Run& run);

  /// `make_tensor` for a step that needs the affine. A bare array has none, which draws a warning.
  void assume_geometry(Image& image, Run& run) const;

  /// For a step that takes the first axis for channels. If it `doubts` an array that is still in a
  /// file's order, that draws a warning.
  void assume_channels_first(Image& image, Run& run, bool doubts) const;

  /// For an inverse. Throws if a key is missing, unless that is allowed.
  void require_keys(Sample& sample) const;

  /// The first key that is present, if any.
  const std::string* first_key(Sample& sample) const;

  /// The spatial shape under it.
  std::optional<Dims> first_shape(Sample& sample) const;

  /// The keys, and those of `others` that are set: for `inputs`.
  std::vector<std::string> keys_and(const std::vector<std::optional<std::string>>& others) const;

  /// Throws unless the images under the keys have the spatial shape of the one under `reference`.
  void require_one_grid(Sample& sample, std::string_view reference) const;

  /// Adds to the image's history. `details` is called only if a history is kept.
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

  /// Makes the last record the work of the random step `step`, or notes that it did not fire.
  void record_random(Image& image, std::string_view step, bool fired) const;

 private:
  /// Options that call their keys something else have a function instead.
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
