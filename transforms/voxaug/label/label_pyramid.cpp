#include "voxaug/label/label_pyramid.h"

#include <cmath>

#include "voxaug/primitives/sampling.h"

namespace voxaug {

LabelPyramid::LabelPyramid(const Options& options)
    : KeyedTransform(kName, options), scales_(options.scales) {
  for (const Each<double>& level : scales_) {
    for (const double scale : level)
      require_argument(scale > 0 && scale <= 1, "a scale must be above 0 and at most 1, got ",
                       scale);
  }
}

void LabelPyramid::apply(Sample& sample, Run& run) const {
  std::vector<Sample::Entry> copies;
  for_each_image(sample, run, [&](Image& image, int k) {
    const Dims shape = image.spatial_shape();
    for (std::size_t level = 0; level < scales_.size(); ++level) {
      scales_[level].require_one_each("a level of scales", shape.size(), "spatial axes");
      Dims size;
      for (int axis = 0; axis < shape.size(); ++axis)
        size.push_back(
            std::max(1LL, std::llrint(static_cast<double>(shape[axis]) * scales_[level][axis])));
      // Once, instead of once for each copy.
      if (level == 0 && !image.plan.is_view()) image.plan.flush(run);
      Image copy = image;
      detail::resample(
          copy,
          detail::resizing(shape, size, {.interpolation = Interpolation::kNearestExact},
                           DType::kFloat32, run),
          run);
      copies.emplace_back(detail::concat(keys()[k], "_", level + 1), std::move(copy));
    }
  });
  for (auto& [key, copy] : copies) sample.set(key, std::move(copy));
}

}  // namespace voxaug
