#include "voxaug/inference/nnunet_resizing.h"

#include <algorithm>
#include <cmath>

#include "voxaug/kernels/resize_label.h"
#include "voxaug/plan/filtering.h"
#include "voxaug/plan/statistics.h"
#include "voxaug/primitives/sampling.h"
#include "voxaug/primitives/tables.h"

namespace voxaug::detail::nnunet {
namespace {

/// Adds the taps that sample a spline at `x`. The spline passes through voxels 0 to `last`, with
/// edge padding. The prefilter is folded into the taps, so no coefficients have to be stored.
void add_spline_taps(AxisTaps& taps, double x, int last, int order, const Weights& prefilter) {
  const Support support = spline_support(std::llrint(x * kVoxel), order);
  const int first = support.first - static_cast<int>(prefilter.size() / 2);
  for (int tap = 0; tap < taps.width; ++tap) {
    double weight = 0;
    for (int k = 0; k <= order; ++k) {
      if (tap >= k && tap - k < std::ssize(prefilter))
        weight += double{support.weight.at(k)} * prefilter[tap - k];
    }
    taps.index.push_back(std::clamp(first + tap, 0, last));
    taps.weight.push_back(weight);
  }
}

/// The taps that resize an axis from `n` voxels to `m`.
AxisTaps resizing_taps(std::int64_t n, std::int64_t m, int order) {
  if (n == m) order = 0;
  const Weights prefilter = order > 1 ? spline_prefilter(order) : Weights{1};
  const auto last = static_cast<int>(n - 1);
  AxisTaps taps{.width = order + static_cast<int>(prefilter.size())};
  for (int i = 0; i < m; ++i) {
    const double x = (static_cast<double>(n) / static_cast<double>(m) * (i + 0.5)) - 0.5;
    const double inside = std::clamp<double>(x, 0, last);
    const auto below = static_cast<int>(inside);
    if (order == 0) {
      taps.index.push_back(static_cast<int>(std::floor(inside + 0.5)));
      taps.weight.push_back(1);
    } else if (order == 1) {
      taps.index.insert(taps.index.end(), {below, std::min(below + 1, last)});
      taps.weight.insert(taps.weight.end(), {below + 1 - inside, inside - below});
    } else {
      add_spline_taps(taps, x, last, order, prefilter);
    }
  }
  return taps;
}

void resize(Plan& plan, const Dims& shape, const Dims& orders, Queue& queue) {
  if (plan.shape().without(0) == shape) return;
  SeparableMap map{.blends = std::ranges::max(orders) > 0};
  for (int axis = 0; axis < shape.size(); ++axis)
    map.axes.push_back(
        resizing_taps(plan.length(axis + 1), shape[axis], static_cast<int>(orders[axis])));
  plan.resample(queue, std::move(map));
}

void resize_axis(Plan& plan, int axis, std::int64_t length, int order, Queue& queue) {
  Dims shape = plan.shape().without(0);
  shape[axis] = length;
  resize(plan, shape, Dims::filled(shape.size(), order), queue);
}

/// Each channel is clipped to its own range.
void resize_clipped(Plan& plan, const Dims& shape, int order, Queue& queue) {
  if (order <= 1 || plan.shape().without(0) == shape) {
    resize(plan, shape, Dims::filled(shape.size(), order), queue);
    return;
  }
  const Statistics range = Statistics::of(plan, queue, {.channel_wise = true});
  for (int axis = 0; axis < shape.size(); ++axis)
    resize_axis(plan, axis, shape[axis], order, queue);
  plan.apply(queue, Op::kAtLeast, range(Statistic::kLowest));
  plan.apply(queue, Op::kAtMost, range(Statistic::kHighest));
}

void resize_thick_axis(Plan& plan, const Resizing& resizing, Queue& queue) {
  if (!resizing.thick_axis) return;
  const int axis = *resizing.thick_axis;
  if (!resizing.as_torch) {
    resize_axis(plan, axis, resizing.shape[axis], resizing.thick_order, queue);
    return;
  }
  Dims shape = plan.shape().without(0);
  shape[axis] = resizing.shape[axis];
  sample_resized(plan, shape, {.interpolation = Interpolation::kNearestExact}, DType::kFloat32,
                 queue);
}

}  // namespace

void resize_image(Plan& channel, const Resizing& resizing, Queue& queue) {
  if (!resizing.thick_axis) {
    resize_clipped(channel, resizing.shape, resizing.order, queue);
    return;
  }
  // The slices are treated as channels, so each is resized separately.
  const int axis = *resizing.thick_axis + 1;
  channel.permute(queue, Dims::swapping(channel.rank(), 0, axis));
  channel.remove_axis(queue, axis);
  resize_clipped(channel, resizing.shape.without(axis - 1), resizing.order, queue);
  channel.insert_first_axis(queue);
  channel.permute(queue, Dims{0, 2, 3}.with(axis, 1));
  resize_thick_axis(channel, resizing, queue);
}

void resize_scores(Plan& scores, const Resizing& resizing, Queue& queue) {
  const DType dtype = scores.dtype();
  scores.defer_flushes();
  Dims orders = Dims::filled(resizing.shape.size(), resizing.order);
  if (resizing.as_torch) {
    resize_thick_axis(scores, resizing, queue);
  } else if (resizing.thick_axis) {
    orders[*resizing.thick_axis] = resizing.thick_order;
  }
  resize(scores, resizing.shape, orders, queue);
  if (!resizing.as_torch) scores.cast(queue, dtype);
}

void resize_label(Plan& label, const Resizing& resizing, Queue& queue) {
  resize_thick_axis(label, resizing, queue);
  const Dims shape = label.shape().without(0);
  if (resizing.order == 0 || shape == resizing.shape) {
    resize(label, resizing.shape, Dims::filled(shape.size(), 0), queue);
    return;
  }
  const auto [source, ready] = label.make_contiguous(queue);
  const Tensor target =
      queue.intermediate(label.device(), resizing.shape.with(0, 1), label.dtype());
  ResizeLabelJob job{.source = source.data<float>(),
                     .target = target.data<float>(),
                     .as_torch = resizing.as_torch};
  std::ranges::copy(shape, job.source_shape.begin());
  std::ranges::copy(resizing.shape, job.shape.begin());
  label =
      Plan(target, queue.push(ready, label.device(), job, {.reads = {source}, .writes = {target}}));
}

}  // namespace voxaug::detail::nnunet
