#include "voxaug/intensity/coarse_dropout.h"

#include <numeric>

#include "voxaug/kernels/shuffle.h"
#include "voxaug/plan/fields.h"
#include "voxaug/plan/parts.h"
#include "voxaug/plan/statistics.h"

namespace voxaug {

using detail::Region;

RandCoarseDropout::RandCoarseDropout(Options options)
    : RandomHoles(kName, options), options_(std::move(options)) {
  if (options_.fill_value && !options_.fill_value->is_single())
    pair("fill_value", *options_.fill_value);
}

std::vector<Region> RandomHoles::draw_holes(const Dims& shape, Random& random) const {
  Dims size = resolve_sizes("spatial_size", smallest_, shape);
  const Dims largest = largest_ ? resolve_sizes("max_spatial_size", *largest_, shape) : size;
  detail::require(std::ranges::equal(size, largest, std::less_equal{}), "spatial_size ", size,
                  " passes max_spatial_size ", largest);
  std::vector<Region> holes(random.between(fewest_, most_));
  for (Region& hole : holes) {
    // As in MONAI, each hole is at least as large as the one before.
    for (int axis = 0; axis < shape.size(); ++axis)
      size[axis] = random.between(size[axis], largest[axis]);
    hole = detail::place_anywhere(size, shape, random);
  }
  return holes;
}

void RandCoarseDropout::change(Plan& plan, const std::vector<Region>& holes, Random& random,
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

void RandCoarseShuffle::change(Plan& plan, const std::vector<Region>& holes, Random& random,
                               Run& run) const {
  const int rank = detail::spatial_rank(plan);
  plan.detach();
  const auto [voxels, ready] = plan.make_contiguous(run);
  if (voxels.size() == 0) return;
  const Dims strides = Tensor::contiguous_strides(voxels.shape());
  detail::ShuffleJob job{.dtype = voxels.dtype(), .box_count = static_cast<int>(holes.size())};
  std::copy_backward(strides.begin() + 1, strides.end() - 1, job.strides.end());
  std::vector<detail::ShuffleJob::Box> boxes;
  std::vector<std::vector<int>> orders(plan.length(0));
  for (const auto& [start, end] : holes) {
    std::array<std::int64_t, 3> size{1, 1, 1};
    std::ranges::transform(end, start, size.end() - rank, std::minus{});
    const std::int64_t count = size[0] * size[1] * size[2];
    detail::require(count <= kMaxAxisLength, "a hole can have at most ", kMaxAxisLength,
                    " voxels, got ", count);
    boxes.push_back(
        {std::inner_product(start.begin(), start.end(), strides.begin() + 1, std::int64_t{0}),
         static_cast<int>(count),
         {static_cast<int>(size[1]), static_cast<int>(size[2])}});
    job.largest_box = std::max(job.largest_box, boxes.back().voxels);
    for (std::vector<int>& order : orders) {
      order.reserve(holes.size() * boxes.front().voxels);
      order.resize(order.size() + count);
      std::iota(order.end() - count, order.end(), 0);
      random.shuffle(std::span(order).last(count));
    }
  }
  job.boxes = run.upload(voxels.device(), boxes);
  for (int channel = 0; channel < std::ssize(orders); ++channel) {
    const Tensor part = voxels.select(0, channel);
    job.target = part.data();
    job.order = run.upload(voxels.device(), orders[channel]);
    plan = Plan(voxels, run.push(ready, voxels.device(), job, {.writes = {part}}));
  }
}

RandomIntensity::Change RandomHoles::draw(Random& random, const Dims& shape, Run& run) const {
  const std::vector<Region> holes = draw_holes(shape.without(0), random);
  draws()->last().note("holes", holes.size());
  for (const Region& hole : holes) detail::note_region(hole, run);
  return [&, shape, holes](Plan& plan) {
    detail::require(plan.shape().without(0) == shape.without(0), "its shape is ", plan.shape(),
                    ", but that of the first key ", shape);
    change(plan, holes, random, run);
  };
}

}  // namespace voxaug
