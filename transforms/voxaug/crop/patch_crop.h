#pragma once

#include "voxaug/pipeline/keyed_transform.h"
#include "voxaug/primitives/cropping.h"

namespace voxaug {

/// The base of transforms that cut several random patches from a sample, and return a sample for
/// each.
class PatchCrop : public KeyedTransform {
 public:
  Inverse inverse_kind() const override { return Inverse::kMissing; }

 protected:
  template <class Options>
  PatchCrop(std::string_view name, const Options& options, int num_samples)
      : KeyedTransform(name, options), array_name_(name), num_samples_(num_samples) {
    require_argument(num_samples_ >= 1 && num_samples_ <= detail::kMostPatches,
                     "num_samples must be from 1 to ", detail::kMostPatches, ", got ",
                     num_samples_);
    make_random();
    make_crop();
  }

  /// Draws the region of each patch. It may remove items from `sample`, such as used indices.
  virtual std::vector<detail::Region> draw_regions(Sample& sample, Run& run) const = 0;

  /// Whether the regions depend on voxel values. If so, lazy steps do not merge across this one,
  /// and each patch gets the metadata entry `crop_center`.
  virtual bool is_guided() const { return true; }

  /// Lets regions extend past the image, where each key is padded with its entry in `values`.
  void pad_with(const Each<double>& values);

  int num_samples() const { return num_samples_; }

 private:
  void apply_to_all(Samples& samples, Run& run) const final;
  void cut(Image& image, const detail::Region& region, int k, int number, Run& run) const;

  std::string_view array_name_;
  int num_samples_;
  std::optional<Each<double>> pad_values_;
};

}  // namespace voxaug
