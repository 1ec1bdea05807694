// How geometric steps join a plan.

#include "voxaug/plan/plan.h"

#include <algorithm>
#include <utility>

#include "voxaug/plan/queue.h"

namespace voxaug {

using detail::require;

int detail::axis_of(const Dims& shape, std::int64_t dim) {
  require(dim >= -shape.size() && dim < shape.size(), "the shape ", shape, " has no dim ", dim);
  return static_cast<int>(dim < 0 ? dim + shape.size() : dim);
}

void Plan::restart(Tensor source, int ready) {
  source_ = std::move(source);
  unread_ = nullptr;
  ready_ = ready;
  rank_ = source_.rank();
  dtype_ = source_.dtype();
  pending_ = false;
  defers_ = false;
  boundary_ = Boundary::kConstant;
  map_ = nullptr;
  first_number_ = 0;
  program_.size = 0;
  channel_operands_.clear();
  for (int axis = 0; axis < rank_; ++axis) {
    const auto size = static_cast<int>(source_.shape()[axis]);
    axes_[axis] = {.walk = {.axis = axis}, .window = {.size = size, .extent = size}};
  }
}

Dims Plan::shape() const {
  Dims shape = Dims::filled(rank_, 0);
  for (int axis = 0; axis < rank_; ++axis) shape[axis] = axes_[axis].window.size;
  return shape;
}

const Tensor& Plan::tensor() const {
  require(!pending_ && ready_ == 0,
          "the voxels are still planned; a transform gets them from resolve() or read()");
  return source_;
}

std::optional<Tensor> Plan::peek() const {
  // A source without an owner may be one of the queue's tables, which are yet to be uploaded.
  if (!is_view() || ready_ != 0 || source_.owner() == nullptr) return std::nullopt;
  return view();
}

bool Plan::is_padded() const {
  return std::any_of(axes_.begin(), axes_.begin() + rank_, [](const Axis& axis) {
    return axis.window.lead != 0 || axis.window.extent != axis.window.size;
  });
}

Tensor Plan::view() const {
  Tensor view = source_;
  Dims order;
  for (int axis = 0; axis < rank_; ++axis) {
    const auto& [walk, window, number_stride] = axes_[axis];
    const int first = walk.step > 0 ? walk.start : walk.start - window.extent + 1;
    view = view.narrow(walk.axis, window.extent > 0 ? first : 0, window.extent);
    if (walk.step < 0) view = view.flip(walk.axis);
    order.push_back(walk.axis);
  }
  return view.permute(order);
}

void Plan::crop(int axis, std::int64_t start, std::int64_t length) {
  require(axis >= 0 && axis < rank_ && start >= 0 && length >= 0 &&
              length <= axes_[axis].window.size - start,
          "cannot crop ", length, " voxels from ", start, " on axis ", axis);
  auto& [walk, window, number_stride] = axes_[axis];
  window.size = static_cast<int>(length);
  window.lead -= static_cast<int>(start);
  first_number_ += start * number_stride;
  pending_ = true;
  if (axis == 0) {
    for (auto& [step, values] : channel_operands_)
      values = {values.begin() + start, values.begin() + start + length};
  }
  // If the crop leaves no padding, the voxels outside it are no longer needed.
  if (window.lead <= 0 && window.size - window.lead <= window.extent) {
    walk.start -= walk.step * window.lead;
    window = {.size = window.size, .extent = window.size};
  }
}

void Plan::flip(int axis) {
  require(axis >= 0 && axis < rank_, "cannot flip axis ", axis, " of ", rank_);
  auto& [walk, window, number_stride] = axes_[axis];
  first_number_ += (window.size - 1) * number_stride;
  number_stride = -number_stride;
  walk.start += walk.step * (window.extent - 1);
  walk.step = -walk.step;
  window.lead = window.size - window.lead - window.extent;
  pending_ = true;
  if (axis == 0) {
    for (auto& [step, values] : channel_operands_) std::ranges::reverse(values);
  }
}

void Plan::permute(Queue& queue, const Dims& order) {
  require(order.size() == rank_, "the order ", order, " does not fit ", rank_, " axes");
  for (int axis = 0; axis < rank_; ++axis) {
    require(std::count(order.begin(), order.end(), axis) == 1, order,
            " is not an order of the axes");
  }
  const bool first_axis_is_special = map_ != nullptr || !channel_operands_.empty();
  if ((first_axis_is_special && order[0] != 0) || (rank_ > detail::kJobRank && is_padded()))
    flush_or_defer(queue);
  const auto previous = axes_;
  for (int axis = 0; axis < rank_; ++axis) axes_[axis] = previous[order[axis]];
  pending_ = true;
}

void Plan::insert_first_axis(Queue& queue) {
  if (map_ != nullptr || !channel_operands_.empty() || is_padded()) flush_or_defer(queue);
  if (is_unread()) insert_unread_axis();
  source_ = source_.unsqueeze(0);
  for (int axis = rank_++; axis > 0; --axis) {
    axes_[axis] = axes_[axis - 1];
    ++axes_[axis].walk.axis;
  }
  axes_[0] = {};
  pending_ = true;
}

void Plan::remove_axis(Queue& queue, int axis) {
  require(axis >= 0 && axis < rank_ && axes_[axis].window.size == 1, "the shape ", shape(),
          " has no axis ", axis, " of length 1");
  pending_ = true;
  if (map_ != nullptr || (axis == 0 && !channel_operands_.empty()) || is_padded())
    flush_or_defer(queue);
  const detail::Walk removed = axes_[axis].walk;
  if (is_unread()) remove_unread_axis(removed.axis, removed.start);
  source_ = source_.select(removed.axis, removed.start);
  std::shift_left(axes_.begin() + axis, axes_.begin() + rank_--, 1);
  for (Axis& other : std::span(axes_).first(rank_)) {
    if (other.walk.axis > removed.axis) --other.walk.axis;
  }
}

void Plan::pad(Queue& queue, const Dims& before, const Dims& after, Boundary boundary,
               double fill) {
  require(before.size() == after.size() && before.size() < std::min(rank_, detail::kJobRank),
          "cannot pad ", rank_, " axes by ", before, " and ", after);
  const auto is_zero = [](std::int64_t width) { return width == 0; };
  if (std::ranges::all_of(before, is_zero) && std::ranges::all_of(after, is_zero)) return;

  const auto fills = [](const detail::Instruction& step) { return step.op == Op::kFill; };
  if (is_padded() || needs_voxel_numbers() || std::ranges::any_of(program_, fills))
    flush_or_defer(queue);
  if (boundary == Boundary::kConstant)
    append(queue, Op::kFill, dtype_, detail::as_fill(fill, dtype_));
  boundary_ = boundary;
  pending_ = true;
  for (int k = 0; k < before.size(); ++k) {
    detail::OutputAxis& window = axes_[rank_ - before.size() + k].window;
    require(before[k] >= 0 && after[k] >= 0 && after[k] <= kMaxAxisLength - window.size - before[k],
            "cannot pad an axis of ", window.size, " voxels by ", before[k], " and ", after[k]);
    require(window.size > 0 || boundary == Boundary::kConstant,
            "an empty axis can only be padded with a constant");
    window.lead = static_cast<int>(before[k]);
    window.size += static_cast<int>(before[k] + after[k]);
  }
}

void Plan::become_source(Queue& queue) {
  const bool defers = defers_;
  if (!is_view()) flush(queue);
  restart(view(), ready_);
  defers_ = defers;
  pending_ = true;
}

void Plan::broadcast(Queue& queue, const Dims& wanted) {
  const Dims present = shape();
  if (present == wanted) return;
  become_source(queue);
  Dims strides = Dims::filled(wanted.size(), 0);
  for (int axis = 0; axis < rank_; ++axis) {
    const int k = axis + wanted.size() - rank_;
    require(k >= 0 && (present[axis] == wanted[k] || present[axis] == 1), "the shape ", present,
            " cannot be broadcast to ", wanted);
    if (present[axis] > 1) strides[k] = source_.strides()[axis];
  }
  restart({source_.data(), dtype_, wanted, strides, device(), source_.owner()}, ready_);
  pending_ = true;
}

void Plan::check_resampling(const Dims& grid) const {
  require(rank_ == grid.size() + 1 && rank_ > 1 && rank_ <= detail::kJobRank &&
              shape().product() > 0 && grid.product() > 0,
          "cannot resample the shape ", shape(), " to ", grid);
}

void Plan::set_map(detail::Map map, const Dims& grid, bool keeps_type) {
  for (int axis = 0; axis < grid.size(); ++axis) {
    const auto size = static_cast<int>(grid[axis]);
    axes_[axis + 1].window = {.size = size, .extent = size};
  }
  map_ = std::make_shared<detail::Map>(std::move(map));
  if (!keeps_type) dtype_ = DType::kFloat32;
}

bool Plan::has_only_pointwise_steps() const {
  const auto sees_more = [](const detail::Instruction& step) {
    return step.op == Op::kFill || step.operand.differs_by_voxel() ||
           properties_of(step.op).role == detail::OpProperties::Role::kCheck;
  };
  return map_ == nullptr && !is_padded() && !is_unread() && !defers_ &&
         std::ranges::none_of(program_, sees_more);
}

// If a resampling forces a flush, only the region that it reads is written. An unread plan is not
// flushed yet, because later crops may shrink that region.

void Plan::resample(Queue& queue, detail::SeparableMap map) {
  const Dims grid = map.shape();
  check_resampling(grid);
  // Interpolation works on whole rows, which is slow unless each row is contiguous.
  const bool scattered = map.blends && std::abs(source_.strides()[axes_[rank_ - 1].walk.axis]) > 1;
  const bool must_flush = !is_unread() && (!is_view() || scattered);
  if (must_flush && defers_) {
    defer(nullptr);
  } else if (must_flush) {
    for (int axis = 0; axis < grid.size(); ++axis) {
      const auto [first, end] = map.trim_source(axis, length(axis + 1));
      crop(axis + 1, first, end - first);
    }
    flush(queue);
  }
  is_unread() ? flush_or_defer(queue) : become_source(queue);
  const bool keeps_type = !map.blends;
  set_map(std::move(map), grid, keeps_type);
}

void Plan::warp(Queue& queue, detail::WarpMap map, int ready) {
  const Dims grid = map.shape();
  check_resampling(grid);
  if (map.reader().only_picks() && map.reader().fill == 0 && !is_view() &&
      has_only_pointwise_steps()) {
    // The warp only copies voxels, so the pending steps can run after it, which saves a flush.
    Plan warped(view(), ready_);
    warped.warp(queue, map, ready);
    warped.dtype_ = dtype_;
    warped.program_ = program_;
    warped.channel_operands_ = std::move(channel_operands_);
    *this = std::move(warped);
    return;
  }
  if (map.reader().blend > detail::Blend::kLinear) cast(queue, DType::kFloat32);
  if (defers_ && !is_unread() && !is_view()) defer(nullptr);
  // A displacement may read any voxel, so the whole source is read, once for all patches.
  if (is_unread() && map.is_displaced()) flush(queue);
  for (int axis = 0; axis < grid.size() && !is_unread() && !is_view(); ++axis) {
    const auto [first, end] = map.trim_source(axis, length(axis + 1));
    crop(axis + 1, first, end - first);
  }
  is_unread() ? flush_or_defer(queue) : become_source(queue);
  ready_ = std::max(ready_, ready);
  set_map(map, grid, map.reader().keeps_type());
}

}  // namespace voxaug
