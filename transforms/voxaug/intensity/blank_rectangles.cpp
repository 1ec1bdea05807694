#include "voxaug/intensity/blank_rectangles.h"

#include <algorithm>

#include "voxaug/plan/parts.h"
#include "voxaug/plan/statistics.h"
#include "voxaug/primitives/cropping.h"

namespace voxaug {
namespace {

void fill_with_mean(Plan& plan, const detail::Region& box, Run& run) {
  plan.make_contiguous(run);
  Plan part = plan;
  for (int axis = 0; axis < box.start.size(); ++axis)
    part.crop(axis + 1, box.start[axis], box.end[axis] - box.start[axis]);
  Plan blank = Plan::filled(run, plan.device(), part.shape(), DType::kFloat32);
  blank.apply(run, Plan::Op::kAdd, Statistics::of(part, run, {})(Statistic::kMean));
  overwrite(plan, {{.start = box.start.with(0, 0), .values = blank}}, run);
}

}  // namespace

RandBlankRectangles::RandBlankRectangles(Options options)
    : RandomByChannel(kName, options), options_(std::move(options)) {
  constexpr int kMostBoxes = 100;
  require_argument(options_.min_count >= 0 && options_.min_count <= options_.max_count &&
                       options_.max_count <= kMostBoxes,
                   "expected 0 <= min_count <= max_count <= ", kMostBoxes, ", got ",
                   options_.min_count, " and ", options_.max_count);
}

RandomIntensity::Change RandBlankRectangles::draw_channel(Random& random, const Dims& shape,
                                                          Run& run) const {
  const Dims smallest = resolve_sizes("min_size", options_.min_size, shape);
  const Dims largest = resolve_sizes("max_size", options_.max_size, shape);
  detail::require(std::ranges::equal(smallest, largest, std::less_equal{}), "min_size ", smallest,
                  " passes max_size ", largest);
  std::vector<detail::Region> boxes(random.between(options_.min_count, options_.max_count));
  for (detail::Region& box : boxes) {
    Dims size;
    for (int axis = 0; axis < shape.size(); ++axis)
      size.push_back(random.between(smallest[axis], largest[axis]));
    box = detail::place_anywhere(size, shape, random);
    detail::note_region(box, run);
  }
  return [&run, boxes](Plan& plan) {
    for (const detail::Region& box : boxes) fill_with_mean(plan, box, run);
  };
}

}  // namespace voxaug
