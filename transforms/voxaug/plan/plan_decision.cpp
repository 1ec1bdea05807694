// How the choice of a class from the channels, such as an argmax, is fused with a resampling.

#include <algorithm>

#include "voxaug/kernels/decide.h"
#include "voxaug/plan/plan.h"
#include "voxaug/plan/queue.h"

namespace voxaug {
namespace {

bool reads_one_cell(const detail::SeparableMap& map) {
  return std::ranges::all_of(map.axes, [](const auto& taps) { return taps.width <= 2; });
}

bool reads_one_cell(const detail::WarpMap& map) {
  const detail::Reader& reader = map.reader();
  return (reader.blend == detail::Blend::kNearest || reader.blend == detail::Blend::kLinear) &&
         reader.out_of_bounds == detail::OutOfBounds::kKeep && reader.fill == 0 &&
         !map.is_displaced();
}

bool casts_to_half(const detail::Instruction& step) {
  return step.op == detail::Op::kCast && size_of(step.type) == 2;
}

}  // namespace

bool Plan::can_decide() const {
  const auto only_rounds_or_pads = [](const detail::Instruction& step) {
    return step.op == Op::kCast ? is_floating(step.type)
                                : step.op == Op::kFill && step.operand.offset == 0;
  };
  const auto fits_a_job = [](const Dims& shape) {
    return shape.product() > 0 && shape.without(0).product() <= kMaxAxisLength;
  };
  // A decision looks at every score, which on the CPU takes longer than resampling a few of them.
  const bool reads_few = device().is_host() && shape().product() < source_.shape().product() / 2;
  return map_ != nullptr && !reads_few &&
         std::visit([](const auto& map) { return reads_one_cell(map); }, *map_) &&
         detail::fits_float(source_.dtype()) && axes_[0].walk.step > 0 && fits_a_job(shape()) &&
         fits_a_job(source_.shape()) && std::ranges::all_of(program_, only_rounds_or_pads) &&
         std::ranges::count_if(program_, casts_to_half) <= 1;
}

void Plan::decide(Queue& queue, const detail::Decision& decision) {
  detail::require(can_decide(), "the plan does not end in a nearest or linear resampling");
  if (is_unread()) {
    fetch(queue);
  } else {
    const auto [start, shape] = trim_source();
    for (int axis = 0; axis < rank_; ++axis)
      source_ = source_.narrow(axis, start[axis], shape[axis]);
  }
  Plan floats(source_, ready_);
  floats.cast(queue, DType::kFloat32);
  const auto [source, ready] = floats.make_contiguous(queue);

  detail::ScoreGrid scores{
      .scores = source.data<float>(), .classes = static_cast<int>(length(0)), .decision = decision};
  if (const auto* cast = std::ranges::find_if(program_, casts_to_half); cast != program_.end())
    scores.rounding = cast->type;
  const auto* tables = std::get_if<detail::SeparableMap>(map_.get());
  for (int axis = 1; axis < rank_; ++axis) {
    scores.shape.at(axis + 3 - rank_) = static_cast<int>(source.shape()[axis]);
    scores.reach.at(axis + 3 - rank_) = tables != nullptr ? tables->axes[axis - 1].width - 1 : 1;
  }

  source_ = source;
  dtype_ = DType::kFloat32;
  crop(0, 0, 1);
  const Tensor classes = queue.intermediate(device(), shape(), dtype_);
  ++queue.tally().flushes;
  restart(classes, push_job(queue, classes, {}, ready, &scores));
}

}  // namespace voxaug
