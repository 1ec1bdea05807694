#pragma once

#include "voxaug/pipeline/keyed_transform.h"
#include "voxaug/primitives/padding.h"

namespace voxaug::detail {

/// The base of transforms that cut one region out of each image. If the options have a padding
/// `mode`, a region that extends past the image is padded. Otherwise it is clipped to the image.
class Crop : public KeyedTransform {
 public:
  void invert(Image& image, const Record& record, Run& run) const override {
    padder_ ? Padder::put_back(image, record.details, run) : uncrop(image, record.details, run);
  }

 protected:
  template <class Options>
  Crop(std::string_view kind, const Options& options) : KeyedTransform(kind, options), kind_(kind) {
    if constexpr (requires { options.mode; }) {
      padder_.emplace(name(), options, options.mode);
      require_one_per_key("mode", options.mode);
    }
    make_crop();
  }

  /// Crops each image to the region that `region_in` returns for the image's spatial shape.
  void crop(Sample& sample, Run& run, const auto& region_in) const {
    for_each_image(sample, run, [&](Image& image, int k) {
      const Dims shape = image.spatial_shape();
      const Region region = region_in(shape);
      Value details =
          padder_ ? padder_->cut_out(image, region, k, run) : Value(crop_to(image, region));
      record(image, kind_, shape, [&] { return std::move(details); });
    });
  }

 private:
  std::string_view kind_;
  std::optional<Padder> padder_;
};

}  // namespace voxaug::detail
