#pragma once

#include "voxaug/crop/patch_crop.h"
#include "voxaug/primitives/candidates.h"
#include "voxaug/primitives/label_indices.h"

namespace voxaug {

/// The base of transforms that cut random patches whose centres are chosen with the help of a
/// label.
class LabelCrop : public PatchCrop {
 public:
  using Transform::operator();

  /// The array form: returns patches of `image`, with centres chosen from `label`.
  std::vector<Image> operator()(Image image, Image label) const;

  std::vector<std::string> inputs() const override;

 protected:
  /// What becomes of a patch that is longer than the image on some axis.
  enum class Misfit : std::uint8_t { kError, kSmaller, kPadded };

  struct Rules {
    int num_samples = 1;
    Misfit misfit = Misfit::kError;
    std::optional<std::string> image_key;
    std::vector<std::optional<std::string>> index_keys;
    /// If a sample has this key, it is used instead of `index_keys`.
    std::optional<std::string> locations_key;
  };

  template <class Options>
  LabelCrop(std::string_view name, const Options& options, Rules rules)
      : PatchCrop(name, options, rules.num_samples),
        label_key_(options.label_key),
        size_(options.spatial_size),
        rules_(std::move(rules)) {
    pair_voxels({label_key_, rules_.image_key});
  }

  /// The inputs from which `draw_patches` chooses the patches.
  struct Guide {
    Grid grid;
    /// The size of a patch. It exceeds the grid only if the patch is to be padded.
    Dims size;
    /// `label` and `image` may each be null. `image` restricts where patches may be centred.
    Image* label;
    Image* image;
    /// What the sample held under each index key. Empty unless all were there.
    std::vector<Item> indices;
    /// The label's key and file, for messages.
    std::function<std::string()> place;
    /// Whether `indices` is what the sample held under `locations_key`.
    bool has_locations = false;

    Image& required_label() const;
    /// The voxels of each class, from the first index key or else from the label.
    detail::ByClass<detail::Candidates> classes(const detail::ClassRule& rule, Run& run);
    /// The patch around `centre`, shifted to lie inside the image. On an axis that is shorter than
    /// the patch, the patch is centred on the image.
    detail::Region patch_at(const Dims& centre) const;
  };

  virtual std::vector<detail::Region> draw_patches(Guide& guide, Run& run) const = 0;

  detail::ValueChecks label_checks(Run& run) const { return {*this, label_key_, run}; }

 private:
  std::vector<detail::Region> draw_regions(Sample& sample, Run& run) const final;
  std::vector<Item> take_indices(Sample& sample) const;
  Dims patch_size(const Dims& shape) const;

  std::string label_key_;
  Sizes size_;
  Rules rules_;
};

}  // namespace voxaug
