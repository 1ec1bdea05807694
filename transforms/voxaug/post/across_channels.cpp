#include "voxaug/post/across_channels.h"

#include "voxaug/plan/queue.h"

namespace voxaug::detail {
namespace {

/// Beyond this, a float32 would not tell their numbers apart.
constexpr int kMostChannels = 1 << 24;

}  // namespace

void across_channels(ChannelJob::Kind kind, Plan& plan, int dim, Queue& queue) {
  Dims shape = plan.shape();
  const int axis = axis_of(shape, dim);
  require(shape[axis] > 0 && shape[axis] <= kMostChannels, "dim ", dim, " needs 1 to ",
          kMostChannels, " channels, got the shape ", shape);
  const auto [source, ready] = plan.make_contiguous(queue);
  ChannelJob job{.kind = kind,
                 .dtype = source.dtype(),
                 .channels = static_cast<int>(shape[axis]),
                 .source = source.data()};
  for (int other = 0; other < shape.size(); ++other) {
    if (other != axis) (other < axis ? job.outer : job.inner) *= shape[other];
  }
  if (kind == ChannelJob::Kind::kArgMax) shape[axis] = 1;
  const Tensor target = queue.intermediate(source.device(), shape, DType::kFloat32);
  job.target = target.data<float>();
  ++queue.tally().flushes;
  plan = Plan(target,
              queue.push(ready, source.device(), job, {.reads = {source}, .writes = {target}}));
}

void one_hot(Plan& plan, int axis, int classes, Queue& queue) {
  require(classes > 0 && classes <= kMostChannels, "to_onehot must be from 1 to ", kMostChannels,
          ", got ", classes);
  if (plan.rank() == 0 && axis == 0) plan.insert_first_axis(queue);
  axis = axis_of(plan.shape(), axis);
  require(plan.shape()[axis] == 1, "to_onehot needs one channel on dim ", axis, ", got the shape ",
          plan.shape());
  // Only the first axis can have a term for each of its positions.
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

}  // namespace voxaug::detail
