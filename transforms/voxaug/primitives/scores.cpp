#include "voxaug/primitives/scores.h"

#include <algorithm>

#include "voxaug/kernels/channels.h"
#include "voxaug/plan/queue.h"

namespace voxaug::detail {
namespace {

int checked_channel_axis(const Dims& shape, int dim) {
  const int axis = axis_of(shape, dim);
  require(shape[axis] > 0 && shape[axis] <= ChannelJob::kMostChannels, "dim ", dim, " needs 1 to ",
          ChannelJob::kMostChannels, " channels, got the shape ", shape);
  return axis;
}

void across_channels(ChannelJob job, Plan& plan, int axis, Queue& queue) {
  Dims shape = plan.shape();
  const auto [source, ready] = plan.make_contiguous(queue);
  job.dtype = source.dtype();
  job.channels = static_cast<int>(shape[axis]);
  job.source = source.data();
  for (int other = 0; other < shape.size(); ++other) {
    if (other != axis) (other < axis ? job.outer : job.inner) *= shape[other];
  }
  if (job.kind != ChannelJob::Kind::kSoftmax) shape[axis] = 1;
  const Tensor target = queue.intermediate(source.device(), shape, DType::kFloat32);
  job.target = target.data<float>();
  ++queue.tally().flushes;
  plan = Plan(target,
              queue.push(ready, source.device(), job, {.reads = {source}, .writes = {target}}));
}

}  // namespace

void softmax(Plan& plan, int dim, Queue& queue) {
  const int axis = checked_channel_axis(plan.shape(), dim);
  const DType given = plan.dtype();
  const auto step = [axis](Plan& scores, Queue& later) {
    across_channels({.kind = ChannelJob::Kind::kSoftmax}, scores, axis, later);
  };
  plan.cast(queue, DType::kFloat32);
  // Deferring lets a later argmax or threshold compute one slab at a time.
  const bool is_large = axis == 0 && plan.rank() > 1 && plan.sweep().slabs > 1;
  is_large && !plan.is_external() ? plan.defer(step) : step(plan, queue);
  if (is_floating(given)) plan.cast(queue, given);
}

void sigmoid(Plan& plan, Queue& queue) {
  const DType given = plan.dtype();
  plan.cast(queue, DType::kFloat32);
  plan.apply(queue, Op::kSigmoid);
  if (is_floating(given)) plan.cast(queue, given);
}

void decide(Plan& plan, int dim, const Decision& decision, Queue& queue) {
  const int axis = checked_channel_axis(plan.shape(), dim);
  if (axis == 0 && plan.can_decide()) {
    plan.decide(queue, decision);
    return;
  }
  if (decision.by_threshold) plan.cast(queue, DType::kFloat32);
  using enum ChannelJob::Kind;
  across_channels(
      {.kind = decision.by_threshold ? kLastAbove : kArgMax, .threshold = decision.threshold}, plan,
      axis, queue);
}

void one_hot(Plan& plan, int axis, int classes, Queue& queue) {
  require(classes > 0 && classes <= ChannelJob::kMostChannels, "to_onehot must be from 1 to ",
          ChannelJob::kMostChannels, ", got ", classes);
  if (plan.rank() == 0 && axis == 0) plan.insert_first_axis(queue);
  axis = axis_of(plan.shape(), axis);
  require(plan.shape()[axis] == 1, "to_onehot needs one channel on dim ", axis, ", got the shape ",
          plan.shape());
  // A term can vary only along the first axis, so `axis` is moved there.
  const Dims swapped = Dims::swapping(plan.rank(), 0, axis);
  plan.permute(queue, swapped);
  const bool is_vector = plan.rank() == 1;
  if (is_vector) plan.insert_first_axis(queue);
  Dims shape = plan.shape();
  shape[0] = classes;
  plan.broadcast(queue, shape);
  std::vector<Term> terms;
  for (int number = 0; number < classes; ++number)
    terms.emplace_back(number).operand.second = classes;
  if (plan.dtype() != DType::kFloat64) plan.cast(queue, DType::kFloat32);
  plan.apply(queue, Op::kIsClass, terms);
  plan.cast(queue, DType::kFloat32);
  if (is_vector) plan.remove_axis(queue, 1);
  plan.permute(queue, swapped);
}

void by_slabs(Plan& plan, bool decides, Queue& queue, const std::function<void(Plan&)>& step) {
  if (plan.rank() < 2 || !plan.is_pending() || plan.device() == kShapesOnly) {
    step(plan);
    return;
  }
  auto [traversal, slabs] = plan.sweep();
  if (!decides || !plan.can_decide())
    slabs = std::max(slabs, 1 + (plan.shape().product() / Sweep::kValuesInSlab));
  const std::int64_t length = plan.length(traversal.axis);
  slabs = std::min(slabs, length);
  if (slabs <= 1) {
    step(plan);
    return;
  }

  Tensor whole;
  for (std::int64_t done = 0; done < slabs; ++done) {
    const std::int64_t number = traversal.descends ? slabs - 1 - done : done;
    const std::int64_t start = number * length / slabs;
    const std::int64_t thickness = ((number + 1) * length / slabs) - start;
    Plan slab = plan;
    slab.crop(traversal.axis, start, thickness);
    step(slab);
    if (done == 0) {
      const Dims shape = slab.shape().without(traversal.axis).with(traversal.axis, length);
      whole = queue.context().backend(slab.device()).empty(shape, slab.dtype());
    }
    slab.flush_into(queue, whole.narrow(traversal.axis, start, thickness));
    queue.execute();
  }
  plan = Plan(whole);
}

}  // namespace voxaug::detail
