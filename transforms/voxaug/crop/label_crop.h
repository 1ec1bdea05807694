#pragma once

#include "voxaug/crop/patch_crop.h"
#include "voxaug/primitives/candidates.h"
#include "voxaug/primitives/label_indices.h"

namespace voxaug {

/// Cuts patches out of each sample, around voxels that a label picks.
class LabelCrop : public PatchCrop {
 public:
  using Transform::operator();

  /// The array form: patches of `image`.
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
    /// Takes the place of `index_keys` in a sample that has it.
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

  /// What a draw has to go on.
  struct Guide {
    Grid grid;
    /// Of a patch. Longer than the grid only if it is to be padded.
    Dims size;
    /// Either may be null. The image restricts where patches are centred.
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
    /// The patch around `centre`, moved inside. On an axis that is too short, the middle.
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
