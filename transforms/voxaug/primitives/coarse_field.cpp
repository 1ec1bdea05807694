#include "voxaug/primitives/coarse_field.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "voxaug/primitives/matrices.h"
#include "voxaug/primitives/tables.h"

namespace voxaug::detail {
namespace {

AxisTaps cubic_taps(std::int64_t coarse, std::int64_t size, double step, double start) {
  AxisTaps taps{.width = 4};
  for (std::int64_t i = 0; i < size; ++i) {
    const Support support =
        cubic_support(std::llrint(((step * static_cast<double>(i)) + start) * kVoxel));
    for (int k = 0; k < taps.width; ++k) {
      taps.index.push_back(std::clamp(support.first + k, 0, static_cast<int>(coarse) - 1));
      taps.weight.push_back(support.weight.at(k));
    }
  }
  return taps;
}

/// Among samples that blend the same two values, only the first and the last can be an extreme.
std::vector<int> possible_extremes(const AxisTaps& taps) {
  const auto reads_alike = [&](int a, int b) {
    const auto of = [&](int i) {
      return std::span(taps.index).subspan(static_cast<std::size_t>(i) * taps.width, taps.width);
    };
    return b >= 0 && b < taps.size() && std::ranges::equal(of(a), of(b));
  };
  std::vector<int> samples;
  for (int i = 0; i < taps.size(); ++i) {
    if (taps.width > 2 || !reads_alike(i, i - 1) || (taps.width == 2 && !reads_alike(i, i + 1)))
      samples.push_back(i);
  }
  return samples;
}

/// The minimum and maximum. `std::ranges::minmax` branches on each value, which is slow on random
/// data.
std::pair<float, float> ends_of(const std::vector<float>& values) {
  std::pair ends{values.front(), values.front()};
  for (const float value : values)
    ends = {std::min(ends.first, value), std::max(ends.second, value)};
  return ends;
}

/// The lowest and the highest value of the enlarged field.
std::pair<float, float> extremes(std::vector<float> values, Dims shape,
                                 const SmoothField::Enlargement& enlargement) {
  std::int64_t outer = shape[0];
  for (int axis = 1; axis < shape.size(); outer *= shape[axis++]) {
    const AxisTaps& taps = enlargement.map.axes[axis - 1];
    const std::vector<int>& samples = enlargement.candidates[axis - 1];
    const std::int64_t length = std::exchange(shape[axis], std::ssize(samples));
    if (taps.width == 1 && length == shape[axis]) continue;  // Each value is only repeated.
    const std::int64_t inner = std::ssize(values) / outer / length;
    std::vector<float> blended(shape.product());
    float* next = blended.data();
    for (std::int64_t block = 0; block < outer; ++block) {
      for (const int sample : samples) {
        for (int tap = sample * taps.width; tap < (sample + 1) * taps.width; ++tap) {
          if (taps.index[tap] == kOutside) continue;
          const float* line = &values[((block * length) + taps.index[tap]) * inner];
          const auto weight = static_cast<float>(taps.weight[tap]);
          for (std::int64_t i = 0; i < inner; ++i) next[i] += weight * line[i];
        }
        next += inner;
      }
    }
    values = std::move(blended);
  }
  return ends_of(values);
}

}  // namespace

Plan planned(std::span<const float> values, const Dims& shape, Device device, Queue& queue) {
  return Plan(Tensor::wrap(queue.upload(device, values), shape, device));
}

Plan along_axis(std::span<const float> values, int axis, const Dims& shape, Device device,
                Queue& queue) {
  Plan plan =
      planned(values, Dims::filled(shape.size(), 1).with(axis + 1, shape[axis]), device, queue);
  plan.broadcast(queue, shape.with(0, 1));
  return plan;
}

SeparableMap enlarging_map(const Dims& coarse, const Dims& shape, const Sampler& sampler) {
  Tensor::bytes_for(shape, DType::kFloat32);
  SeparableMap map = resizing_map(coarse, shape, sampler, DType::kFloat32).value_or(SeparableMap{});
  if (map.axes.empty()) {
    require(sampler.interpolation == Interpolation::kCubic,
            "a field cannot be enlarged in the mode ", encode(sampler.interpolation));
    const Affine to_coarse = resize_map(coarse, shape, sampler.align_corners);
    for (int axis = 0; axis < shape.size(); ++axis)
      map.axes.push_back(
          cubic_taps(coarse[axis], shape[axis], to_coarse(axis, axis), to_coarse(axis, 3)));
  }
  for (AxisTaps& taps : map.axes) taps.weight.resize(taps.index.size(), 1);
  map.blends = true;
  return map;
}

Movement::Bend enlarged_bend(Plan coarse, SeparableMap map, const Affine& gain, Queue& queue) {
  // The warp interpolates along the first axis itself.
  const auto planes =
      std::make_shared<AxisTaps>(std::exchange(map.axes[0], AxisTaps::identity(coarse.length(1))));
  coarse.resample(queue, std::move(map));
  const Movement::Bend bend{coarse.make_contiguous(queue), gain, planes};
  return planes->width <= 2 && coarse.length(1) <= UINT16_MAX ? bend : with_all_planes(bend, queue);
}

Movement::Bend with_all_planes(const Movement::Bend& bend, Queue& queue) {
  if (bend.planes == nullptr) return bend;
  Plan field(bend.field.tensor, bend.field.ready);
  SeparableMap map{.blends = true, .axes = {*bend.planes}};
  for (int axis = 2; axis < field.rank(); ++axis)
    map.axes.push_back(AxisTaps::identity(field.length(axis)));
  field.resample(queue, std::move(map));
  return {field.make_contiguous(queue), bend.gain};
}

std::vector<Displacement::Knot> knots_of(const AxisTaps& planes) {
  std::vector<Displacement::Knot> knots(planes.size());
  for (std::size_t i = 0, tap = 0; i < knots.size(); ++i, tap += planes.width) {
    const bool blends = planes.width > 1 && planes.index[tap + 1] != kOutside;
    knots[i] = {
        Displacement::Knot::planes_of(planes.index[tap], planes.index[tap + (blends ? 1 : 0)]),
        blends ? static_cast<float>(planes.weight[tap + 1]) : 0};
  }
  return knots;
}

void multiply_by_field(Plan& plan, Plan field, Queue& queue) {
  if (plan.dtype() == DType::kFloat32 && plan.shape() == field.shape() && !plan.is_unread()) {
    // The job that computes the field also multiplies, so the field is never stored.
    field.apply(queue, Plan::Op::kMultiply, plan.as_term(queue));
    plan = std::move(field);
    return;
  }
  field.broadcast(queue, plan.shape());
  plan.apply(queue, Plan::Op::kMultiply, field.as_term(queue));
}

SmoothField::Enlargement::Enlargement(const Dims& coarse, const Dims& size, const Sampler& sampler)
    : map(enlarging_map(coarse, size, sampler)) {
  std::ranges::transform(map.axes, std::back_inserter(candidates), possible_extremes);
}

SmoothField::SmoothField(std::vector<float> values, const Dims& shape,
                         std::shared_ptr<const Enlargement> enlargement)
    : values_(std::move(values)), shape_(shape), enlargement_(std::move(enlargement)) {
  const auto [lowest, highest] = ends_of(values_);
  const auto [low, high] = extremes(values_, shape_, *enlargement_);
  if (low == high) return;
  for (float& value : values_) value = ((value - low) / (high - low) * (highest - lowest)) + lowest;
}

Plan SmoothField::values(Device device, Queue& queue) const {
  Plan field = planned(values_, shape_, device, queue);
  field.resample(queue, enlargement_->map);
  return field;
}

Movement::Bend SmoothField::bend(Device device, const Affine& gain, Queue& queue) const {
  return enlarged_bend(planned(values_, shape_, device, queue), enlargement_->map, gain, queue);
}

}  // namespace voxaug::detail
