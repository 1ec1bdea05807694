#include "voxaug/primitives/components.h"

#include <algorithm>

#include "voxaug/plan/queue.h"

namespace voxaug::detail {

int checked_connectivity(std::optional<int> connectivity, const Dims& shape) {
  const int axes = connectivity.value_or(shape.size());
  require(axes >= 1 && axes <= shape.size(), "connectivity must be from 1 to ", shape.size(),
          ", got ", axes);
  require(shape.product() <= kMaxAxisLength, "a label can have at most ", kMaxAxisLength,
          " voxels, got the shape ", shape);
  return axes;
}

Plan as_numbers(Plan label, Queue& queue) {
  label.cast(queue, fits_float(label.dtype()) ? DType::kFloat32 : DType::kFloat64);
  return label;
}

void erase_components(Plan classes, Plan& label, const std::vector<int>& channels,
                      const ComponentsJob::Rule& rule, Queue& queue) {
  const auto [source, ready] = as_numbers(std::move(classes), queue).make_contiguous(queue);
  const Tensor target = label.make_contiguous(queue).tensor;
  ComponentsJob job{.classes = source.data(),
                    .class_dtype = source.dtype(),
                    .rule = rule,
                    .target = target.data(),
                    .dtype = target.dtype(),
                    .channels = queue.upload(target.device(), channels),
                    .channel_count = static_cast<int>(channels.size())};
  const Dims shape = target.shape().without(0);
  std::ranges::copy_backward(shape, job.shape.end());
  job.rule.picked = std::min(rule.picked, job.voxels());
  // The classes are computed from the label, so the label is ready whenever they are.
  label = Plan(target,
               queue.push(ready, target.device(), job, {.reads = {source}, .writes = {target}}));
}

}  // namespace voxaug::detail
