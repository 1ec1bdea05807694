#include "voxaug/primitives/census.h"

#include <algorithm>

#include "voxaug/kernels/census.h"

namespace voxaug::detail {

std::vector<ClassExtent> classes_in(Plan& label, Queue& queue) {
  constexpr unsigned kFirstBits = 8;
  constexpr unsigned kMostBits = 24;
  const int absent = 3 - spatial_rank(label);
  if (label.shape().product() == 0) return {};
  const auto [voxels, ready] = label.make_contiguous(queue);
  CensusJob job{.label = voxels.data(), .dtype = voxels.dtype(), .channels = voxels.shape()[0]};
  std::ranges::copy_backward(voxels.shape().without(0), job.shape.end());

  // Most labels have few classes, so the table starts small, and grows if they do not fit.
  for (job.slot_bits = kFirstBits; job.slot_bits <= kMostBits; job.slot_bits += 4) {
    const std::int64_t slots = 1U << job.slot_bits;
    const Dims words{slots + 1, sizeof(CensusJob::Entry) / sizeof(std::int64_t)};
    const auto [table, cleared] =
        Plan::filled(queue, voxels.device(), words, DType::kInt64).make_contiguous(queue);
    job.table = static_cast<CensusJob::Entry*>(table.data());
    queue.push(std::max(ready, cleared), voxels.device(), job,
               {.reads = {voxels}, .writes = {table}});
    const Tensor on_host = queue.read(table);
    const std::span entries(static_cast<const CensusJob::Entry*>(on_host.data()), slots + 1);
    if (entries.back().voxels > 0) continue;

    std::vector<ClassExtent> classes;
    for (const auto& [key, count, start, end] : entries) {
      if (count == 0) continue;
      Region box;
      for (int axis = absent; axis < 3; ++axis) {
        box.start.push_back(job.shape.at(axis) - start.at(axis));
        box.end.push_back(end.at(axis));
      }
      classes.push_back({std::bit_cast<double>(key), static_cast<std::int64_t>(count), box});
    }
    std::ranges::sort(classes, {}, &ClassExtent::value);
    return classes;
  }
  fail(ErrorKind::kValue, "it has millions of different values, and so is no label");
}

}  // namespace voxaug::detail
