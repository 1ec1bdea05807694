#include "voxaug/intensity/coarse_dropout.h"

#include "voxaug/plan/fields.h"
#include "voxaug/plan/parts.h"
#include "voxaug/plan/statistics.h"

namespace voxaug {

using detail::Region;

RandCoarseDropout::RandCoarseDropout(Options options)
    : RandomIntensity(kName, options), options_(std::move(options)) {
  constexpr int kMostHoles = 10'000;
  const int most = options_.max_holes.value_or(options_.holes);
  require_argument(options_.holes >= 1 && options_.holes <= most && most <= kMostHoles,
                   "expected 1 <= holes <= max_holes <= ", kMostHoles, ", got ", options_.holes,
                   " and ", most);
  if (options_.fill_value && !options_.fill_value->is_single())
    pair("fill_value", *options_.fill_value);
}

std::vector<Region> RandCoarseDropout::draw_holes(const Dims& shape, Random& random) const {
  Dims size = resolve_sizes("spatial_size", options_.spatial_size, shape);
  const Dims largest = options_.max_spatial_size
                           ? resolve_sizes("max_spatial_size", *options_.max_spatial_size, shape)
                           : size;
  detail::require(std::ranges::equal(size, largest, std::less_equal{}), "spatial_size ", size,
                  " passes max_spatial_size ", largest);
  std::vector<Region> holes(
      random.between(options_.holes, options_.max_holes.value_or(options_.holes)));
  for (Region& hole : holes) {
    // As in MONAI, each hole is at least as large as the one before.
    for (int axis = 0; axis < shape.size(); ++axis)
      size[axis] = random.between(size[axis], largest[axis]);
    hole = detail::place_anywhere(size, shape, random);
  }
  return holes;
}

void RandCoarseDropout::drop(Plan& plan, const std::vector<Region>& holes, Random& random,
                             Run& run) const {
  const auto& given = options_.fill_value;
  Statistics values;
  if (!given) {
    plan.make_contiguous(run);
    Plan floats = plan;
    values = Statistics::of(floats, run, {});
  }
  const auto filling = [&](const Dims& shape) {
    if (given && given->is_single())
      return Plan::filled(run, plan.device(), shape, plan.dtype(), (*given)[0]);
    const RandomField noise(RandomField::Kind::kUniform, shape, random);
    Plan fill = given ? noise.as_plan(plan.device(), run, (*given)[1] - (*given)[0], (*given)[0])
                      : noise.as_plan(plan.device(), run);
    if (!given) {
      fill.apply(run, Plan::Op::kMultiply, values(Statistic::kRange));
      fill.apply(run, Plan::Op::kAdd, values(Statistic::kLowest));
    }
    fill.cast(run, plan.dtype());
    return fill;
  };

  std::vector<Inlay> inlays;
  for (const auto& [start, end] : holes) {
    Plan part = plan;
    for (int axis = 0; axis < start.size(); ++axis)
      part.crop(axis + 1, start[axis], end[axis] - start[axis]);
    inlays.push_back({.start = start.with(0, 0),
                      .values = options_.dropout_holes ? filling(part.shape()) : part});
  }
  if (!options_.dropout_holes) plan = filling(plan.shape());
  overwrite(plan, std::move(inlays), run);
}

RandomIntensity::Change RandCoarseDropout::draw(Random& random, const Dims& shape, Run& run) const {
  const std::vector<Region> holes = draw_holes(shape.without(0), random);
  draws()->last().note("holes", holes.size());
  for (const Region& hole : holes) detail::note_region(hole, run);
  return [&, shape, holes](Plan& plan) {
    detail::require(plan.shape().without(0) == shape.without(0), "its shape is ", plan.shape(),
                    ", but that of the first key ", shape);
    drop(plan, holes, random, run);
  };
}

}  // namespace voxaug
