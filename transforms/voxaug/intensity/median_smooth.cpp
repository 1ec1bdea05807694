#include "voxaug/intensity/median_smooth.h"

#include "voxaug/plan/filtering.h"

namespace voxaug {

MedianSmooth::MedianSmooth(const Options& options)
    : KeyedTransform(kName, options), radii_(options.radius) {
  for (const int radius : radii_) {
    if (radius < 0 || radius > kLargestMedian / 2)
      detail::fail(radius < 0 ? ErrorKind::kValue : ErrorKind::kUnsupported, name(),
                   ": radius must be from 0 to ", kLargestMedian / 2, ", got ", radius);
  }
}

void MedianSmooth::apply(Sample& sample, Run& run) const {
  for_each_image(sample, run, [&](Image& image, int) {
    radii_.require_one_each("radius", image.spatial_rank(), "spatial axes");
    Dims box;
    for (int axis = 0; axis < image.spatial_rank(); ++axis) box.push_back((2 * radii_[axis]) + 1);
    median_filter(image.plan, box, Boundary::kEdge, run);
  });
}

RandMedianSmooth::RandMedianSmooth(const Options& options)
    : RandomByChannel(kName, options), min_size_(options.min_size), max_size_(options.max_size) {
  require_argument(min_size_ >= 1 && min_size_ <= max_size_ && max_size_ <= kLargestMedian,
                   "expected 1 <= min_size <= max_size <= ", kLargestMedian, ", got ", min_size_,
                   " and ", max_size_);
}

RandomIntensity::Change RandMedianSmooth::draw_channel(Random& random, const Dims& shape,
                                                       Run& run) const {
  const std::int64_t size = random.between(min_size_, max_size_);
  run.note_draw("size", size);
  return [&run, box = Dims::filled(shape.size(), size)](Plan& plan) {
    median_filter(plan, box, Boundary::kSymmetric, run);
  };
}

}  // namespace voxaug
