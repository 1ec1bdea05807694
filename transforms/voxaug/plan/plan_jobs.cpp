// How a plan turns into jobs.

#include <algorithm>

#include "voxaug/kernels/decide.h"
#include "voxaug/kernels/gather.h"
#include "voxaug/plan/plan.h"
#include "voxaug/plan/queue.h"

namespace voxaug {

using detail::kJobRank;

namespace {

std::array<detail::Taps, 3> upload_tables(const detail::SeparableMap& map, Device device,
                                          Queue& queue) {
  static const detail::AxisTaps kAbsent{.index = {0}, .weight = {1}};
  const auto absent = 3 - std::ssize(map.axes);
  std::array<detail::Taps, 3> tables;
  for (int axis = 0; axis < 3; ++axis) {
    const detail::AxisTaps& taps = axis < absent ? kAbsent : map.axes[axis - absent];
    tables.at(axis) = {.index = queue.upload_constant(device, taps.index),
                       .weight = map.blends ? queue.upload_constant(device, taps.weight) : nullptr,
                       .count = taps.width};
  }
  return tables;
}

/// The memory that an instruction reads. A field is read up to the highest voxel number. A summary
/// or a table is represented by its first byte.
Memory memory_of(const detail::Instruction& step, const detail::Output& output) {
  if (step.operand.kind != Term::Kind::kField) return {step.operand.data, 1};
  std::int64_t highest = output.first_number;
  for (int axis = 0; axis < kJobRank; ++axis)
    highest +=
        (output.axes[axis].size - 1) * std::max<std::int64_t>(output.number_strides[axis], 0);
  return {step.operand.data, (highest + 1) * sizeof(float)};
}

}  // namespace

int Plan::push_job(Queue& queue, const Tensor& target, const Dims& position, int wave,
                   const detail::ScoreGrid* scores) const {
  const bool resamples = map_ != nullptr;
  detail::Output output{.dtype = dtype_,
                        .boundary = boundary_,
                        .lane = narrowest_lane(program_),
                        .first_number = first_number_,
                        .program = program_};
  for (const auto& [step, values] : channel_operands_)
    output.program.steps[step].operand = values[position[0]];

  std::array<std::int64_t, kJobRank> strides{};
  std::array<detail::Walk, 3> walks{{{.axis = 0}, {.axis = 1}, {.axis = 2}}};
  std::int64_t source_offset = 0;
  std::int64_t target_offset = 0;
  for (int axis = 0; axis < rank_; ++axis) {
    const auto& [walk, window, number_stride] = axes_[axis];
    const int job_axis = resamples && axis == 0 ? 0 : axis + kJobRank - rank_;
    const bool walks_source = !resamples || axis == 0;
    const std::int64_t stride = source_.strides()[walks_source ? walk.axis : axis];
    if (walks_source) source_offset += walk.start * stride;
    if (axis < position.size()) {
      source_offset += position[axis] * walk.step * stride;
      target_offset += position[axis] * target.strides()[axis];
      output.first_number += position[axis] * number_stride;
      continue;
    }
    output.axes[job_axis] = window;
    output.number_strides[job_axis] = number_stride;
    output.strides[job_axis] = target.strides()[axis];
    strides[job_axis] = walks_source ? walk.step * stride : stride;
    if (!walks_source)
      walks[job_axis - 1] = {.axis = walk.axis + 3 - rank_, .start = walk.start, .step = walk.step};
  }
  // If a crop has removed the padding, the fill becomes a no-op. On a GPU it would otherwise fill
  // only the unused lanes past the end of the output, and later checks would test those.
  for (detail::Instruction& step : std::span(output.program.steps).first(output.program.size)) {
    if (step.op == Op::kFill && !output.is_padded()) step.op = Op::kCast;
  }
  output.strides.back() = 1;
  output.data = static_cast<std::byte*>(target.data()) + (target_offset * size_of(dtype_));
  const void* source =
      static_cast<const std::byte*>(source_.data()) + (source_offset * size_of(source_.dtype()));

  std::array<Memory, detail::Program::kCapacity + 2> reads{source_};
  std::size_t read_count = 1;
  for (const detail::Instruction& step : output.program) {
    if (step.reads_memory()) reads[read_count++] = memory_of(step, output);
  }
  const auto push = [&](const auto& job) {
    return queue.push(wave, device(), job,
                      {.reads = std::span(reads).first(read_count), .writes = {target}});
  };

  if (const auto* map = std::get_if<detail::SeparableMap>(map_.get())) {
    const detail::ResampleJob job{.source = source,
                                  .dtype = source_.dtype(),
                                  .blends = map->blends,
                                  .strides = strides,
                                  .row_length = static_cast<int>(source_.shape()[rank_ - 1]),
                                  .tables = upload_tables(*map, device(), queue),
                                  .walks = walks,
                                  .output = output};
    return scores != nullptr ? push(detail::DecideResampledJob{{job, *scores}}) : push(job);
  }
  if (const auto* map = std::get_if<detail::WarpMap>(map_.get())) {
    detail::WarpJob job{
        .source = source, .dtype = source_.dtype(), .strides = strides, .output = output};
    map->describe(job, walks);
    job.fill_bits = detail::bits_of(job.reader.fill, job.sample_type());
    std::copy(source_.shape().begin() + 1, source_.shape().end(),
              job.sizes.begin() + job.absent_axes);
    if (map->is_displaced()) reads[read_count++] = {map->field().data(), map->field().size()};
    return scores != nullptr ? push(detail::DecideWarpedJob{{job, *scores}}) : push(job);
  }
  detail::GatherJob job{
      .source = source, .dtype = source_.dtype(), .strides = strides, .output = output};
  order_axes_for_tiling(job);
  return push(job);
}

int Plan::flush_into(Queue& queue, const Tensor& target, int wave) {
  detail::require(
      target.shape() == shape() && target.dtype() == dtype_ && target.device() == device() &&
          (target.is_contiguous() || target.strides()[rank_ - 1] == 1),
      "a plan cannot be written into a ", target.dtype(), " tensor of shape ", target.shape());
  if (is_unread() && target.size() > 0) fetch(queue);
  // A job has four axes and one program. With more axes, or with operands that differ by channel,
  // each position on the leading axes gets its own job.
  const int leading_rank = std::max(rank_ - kJobRank, channel_operands_.empty() ? 0 : 1);
  const Dims leading(std::span(target.shape().begin(), leading_rank));
  int ready = 0;
  for (std::int64_t job = 0; target.size() > 0 && job < leading.product(); ++job) {
    ready = push_job(queue, target, unravel(job, leading), std::max(wave, ready_));
  }
  restart(target, ready);
  return ready;
}

bool Plan::redirect(Queue& queue, const Tensor& target) {
  if (pending_ || is_unread()) return false;
  if (source_.data() != target.data() && (ready_ == 0 || !queue.redirect(source_, target)))
    return false;
  restart(target, ready_);
  return true;
}

void Plan::flush(Queue& queue) {
  if (!pending_) return;
  ++queue.tally().flushes;
  if (is_unread()) {
    fetch(queue);
    if (is_view() && view().is_contiguous()) {  // What was read is the result.
      restart(view(), ready_);
      return;
    }
  }
  flush_into(queue, queue.intermediate(device(), shape(), dtype_));
}

Promised Plan::make_contiguous(Queue& queue) {
  pending_ |= !source_.is_contiguous();
  flush(queue);
  return {.tensor = source_, .ready = ready_};
}

void Plan::launch_source(Queue& queue) {
  queue.launch_for({&source_, 1});
  ready_ = 0;
}

const Tensor& Plan::resolve(Queue& queue) {
  make_contiguous(queue);
  launch_source(queue);
  return source_;
}

Tensor Plan::read(Queue& queue) {
  ++queue.tally().reads;
  return queue.context().transfer(resolve(queue), Device::cpu());
}

bool Plan::is_tied_to_device() const {
  const auto* warp = std::get_if<detail::WarpMap>(map_.get());
  return (warp != nullptr && warp->is_displaced()) ||
         std::ranges::any_of(program_, &detail::Instruction::reads_memory);
}

void Plan::move_to(Queue& queue, Device device) {
  if (this->device() == detail::kShapesOnly) return;
  device = queue.context().backend(device).device();
  if (device == this->device()) return;
  if (is_deferred()) fetch(queue);
  if (is_unread()) {
    if (is_tied_to_device()) flush_or_defer(queue);
    source_ = {nullptr, source_.dtype(), source_.shape(), source_.strides(), device};
    return;
  }
  // The smaller of source and result is transferred. Uploading the source leaves the pending steps
  // to the GPU.
  const auto result_bytes = static_cast<std::size_t>(shape().product()) * size_of(dtype_);
  if (device.is_host() || is_tied_to_device() || !source_.is_dense() ||
      source_.bytes() > result_bytes)
    make_contiguous(queue);
  launch_source(queue);
  source_ = queue.context().transfer(source_, device);
  pending_ |= !source_.is_contiguous();
}

Plan Plan::concatenate(Queue& queue, std::span<Plan> parts) {
  detail::require(!parts.empty() && parts[0].rank() > 0, "there is nothing to concatenate");
  Dims shape = parts[0].shape();
  DType dtype = parts[0].dtype();
  shape[0] = 0;
  for (const Plan& part : parts) {
    detail::require(part.rank() > 0 && part.shape().without(0) == shape.without(0) &&
                        part.device() == parts[0].device(),
                    "cannot join the shape ", parts[0].shape(), " on ", parts[0].device(),
                    " and the shape ", part.shape(), " on ", part.device());
    shape[0] += part.shape()[0];
    dtype = promote(dtype, part.dtype());
  }
  Plan whole(queue.intermediate(parts[0].device(), shape, dtype));
  std::int64_t start = 0;
  for (Plan& part : parts) {
    const std::int64_t length = part.shape()[0];
    part.cast(queue, dtype);
    part.flush_into(queue, whole.source_.narrow(0, start, length));
    whole.ready_ = std::max(whole.ready_, part.ready_);
    start += length;
  }
  return whole;
}

}  // namespace voxaug
