#pragma once

#include "voxaug/pipeline/keyed_transform.h"
#include "voxaug/primitives/cropping.h"

namespace voxaug {

/// Makes a sample of each of several regions.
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

  /// May take items out of `sample`.
  virtual std::vector<detail::Region> draw_regions(Sample& sample, Run& run) const = 0;

  /// Whether the draws go by the voxels. Lazy steps then do not merge across this one, and each
  /// patch gets its centre as a note.
  virtual bool is_guided() const { return true; }

  /// Lets regions overhang, where they get a value for each key.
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
