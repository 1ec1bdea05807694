#include "voxaug/inference/window_sums.h"

#include <algorithm>

#include "voxaug/kernels/windows.h"
#include "voxaug/plan/plan.h"

namespace voxaug::detail {
namespace {

/// Missing spatial axes are inserted after the channel axis. A single channel is broadcast.
Strided strided(const Tensor& array) {
  Strided view{.data = array.data()};
  std::copy_backward(array.strides().begin() + 1, array.strides().end(), view.strides.end());
  view.strides[0] = array.shape()[0] > 1 ? array.strides()[0] : 0;
  return view;
}

JobPosition job_shape(const Dims& shape) {
  JobPosition lengths{static_cast<int>(shape[0]), 1, 1, 1};
  std::copy_backward(shape.begin() + 1, shape.end(), lengths.end());
  return lengths;
}

AddWindowJob adding(const Tensor& scores, const Tensor& sums) {
  return {.shape = job_shape(sums.shape()),
          .score_type = scores.dtype(),
          .sum_type = sums.dtype(),
          .scores = strided(scores),
          .sums = strided(sums)};
}

Tensor cleared(Tensor array, Queue& queue) {
  Plan::filled(queue, array.device(), array.shape(), array.dtype()).flush_into(queue, array);
  queue.execute();
  return array;
}

}  // namespace

void WindowSums::Mirrors::add(const Tensor& scores, bool is_last, Queue& queue) {
  require(is_score_type(scores.dtype()), "scores are float32, float16 or bfloat16, got ",
          scores.dtype());
  ++count_;
  if (is_last) {
    last_ = scores;
    return;
  }
  if (count_ == 1) {
    Plan copy(scores);
    copy.detach();
    earlier_ = copy.make_contiguous(queue).tensor;
  } else {
    queue.push(0, scores.device(), adding(scores, earlier_),
               {.reads = {scores}, .writes = {earlier_}});
  }
  queue.execute();
}

WindowSums::WindowSums(const Tensor& whole, Queue& queue)
    : layout_{.shape = whole.shape(), .dtype = whole.dtype(), .device = whole.device()} {
  slabs_[0] = {cleared(whole, queue),
               zeros(whole.shape().without(0).with(0, 1), whole.dtype(), queue)};
}

Tensor WindowSums::zeros(const Dims& shape, DType dtype, Queue& queue) const {
  return cleared(queue.context().backend(layout_.device).empty(shape, dtype), queue);
}

template <class Visitor>
void WindowSums::visit_slabs(const Dims& start, const Dims& shape, Queue& queue, Visitor visit) {
  const auto [whole, dtype, device, axis, thickness, members] = layout_;
  const std::int64_t first = std::max<std::int64_t>(start[axis], 0) / thickness * thickness;
  const std::int64_t end = std::min(start[axis] + shape[axis], whole[axis + 1]);
  Dims extent = whole.without(0);
  for (std::int64_t position = first; position < end; position += thickness) {
    if (slabs_.contains(position)) continue;
    extent[axis] = std::min(thickness, whole[axis + 1] - position);
    slabs_[position] = {zeros(extent.with(0, members * whole[0]), dtype, queue),
                        zeros(extent.with(0, 1), dtype, queue)};
  }
  Dims corner = Dims::filled(start.size(), 0);
  for (corner[axis] = first; corner[axis] < end; corner[axis] += thickness) {
    const Slab& slab = slabs_.at(corner[axis]);
    const auto inside = [&](Tensor array, const Dims& origin) {
      for (int k = 0; k < start.size(); ++k) {
        const std::int64_t from = std::max(start[k], corner[k]);
        const std::int64_t to = std::min(start[k] + shape[k], corner[k] + slab.sums.shape()[k + 1]);
        array = array.narrow(k + 1, from - origin[k], to - from);
      }
      return array;
    };
    visit(Slab{inside(slab.sums, corner), inside(slab.totals, corner)},
          [&](const Tensor& array) { return inside(array, start); });
  }
  queue.execute();
}

void WindowSums::add(const Mirrors& mirrors, const Dims& start, const Tensor& weights,
                     const Tensor& counted, int member, Queue& queue) {
  const Tensor& scores = mirrors.last_;
  const std::int64_t channels = layout_.shape[0];
  require(start.size() + 1 == layout_.shape.size() && weights.shape() == counted.shape() &&
              scores.shape() == weights.shape().with(0, channels),
          "expected scores of the shape ", weights.shape().with(0, channels), ", got ",
          scores.shape());
  for (const Tensor& array : {scores, weights, counted}) {
    require(array.device() == layout_.device, "the sums are on ", layout_.device,
            ", but scores or weights are on ", array.device());
  }
  visit_slabs(start, weights.shape(), queue, [&](const Slab& slab, const auto& inside) {
    const Tensor sums = slab.sums.narrow(0, member * channels, channels);
    AddWindowJob job = adding(inside(scores), sums);
    job.weights = strided(inside(weights.unsqueeze(0)));
    job.mirrors = static_cast<float>(mirrors.count_);
    if (mirrors.count_ > 1) job.earlier = strided(inside(mirrors.earlier_));
    queue.push(0, layout_.device, job,
               {.reads = {scores, weights, mirrors.earlier_}, .writes = {sums}});
    if (member > 0) return;
    queue.push(0, layout_.device, adding(inside(counted.unsqueeze(0)), slab.totals),
               {.reads = {counted}, .writes = {slab.totals}});
  });
}

void WindowSums::write_mean(const Dims& start, const Tensor& target, Queue& queue) {
  if (has_fault_.size() == 0) has_fault_ = zeros({1}, DType::kInt32, queue);
  visit_slabs(start, target.shape().without(0), queue, [&](const Slab& slab, const auto& inside) {
    const Tensor part = inside(target);
    const WindowMeanJob job{.shape = job_shape(part.shape()),
                            .sum_type = layout_.dtype,
                            .sums = strided(slab.sums),
                            .members = layout_.members,
                            .totals = strided(slab.totals),
                            .target = strided(part),
                            .has_fault = has_fault_.data<int>()};
    queue.push(0, layout_.device, job, {.reads = {slab.sums, slab.totals}, .writes = {part}});
  });
}

bool WindowSums::is_finite(Queue& queue) const {
  return has_fault_.size() == 0 || *queue.read(has_fault_).data<int>() == 0;
}

void WindowSums::release(std::int64_t position) {
  slabs_.erase(slabs_.begin(), slabs_.upper_bound(position - layout_.thickness));
}

}  // namespace voxaug::detail
