#include "voxaug/intensity/median_smooth.h"

#include "voxaug/plan/filtering.h"

namespace voxaug {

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
