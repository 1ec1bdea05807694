#include "voxaug/inference/nnunet.h"

#include <algorithm>
#include <cmath>

#include "voxaug/plan/statistics.h"
#include "voxaug/primitives/components.h"
#include "voxaug/primitives/voxel_masks.h"

namespace voxaug::detail::nnunet {
namespace {

using Keep = ComponentsJob::Rule::Keep;
using enum Statistic;

constexpr double kLeastDivisor = 1e-8;

/// Copies the statistics to the host, which waits for the GPU.
Summary summary_of(Plan& plan, Queue& queue) {
  const auto [statistics, ready] = Statistics::of(plan, queue, {}).copy(queue);
  Summary summary{};
  std::copy_n(Plan(statistics, ready).read(queue).data<double>(), summary.values.size(),
              summary.values.begin());
  return summary;
}

/// In float32, 1 where the value is one of `values`, and else 0.
Plan is_among(Plan plan, const std::vector<int>& values, Queue& queue) {
  std::vector<Pairing> table(values.size());
  std::ranges::transform(values, table.begin(), [](int value) { return Pairing{1.0 * value, 1}; });
  plan.cast(queue, DType::kFloat32);
  plan.look_up(queue, std::move(table), /*zeroes_others=*/true);
  return plan;
}

void keep_only_zeros_of(const Plan& other, Plan& mask, Queue& queue) {
  mask.apply(queue, Op::kMultiply, is_among(other, {0}, queue).as_term(queue));
}

/// 1 outside the body: where all channels are zero, in a region connected to the image's border.
Plan find_outside(const std::vector<Channel>& channels, Queue& queue) {
  Plan zeros = is_among(channels.front().voxels, {0}, queue);
  for (const Channel& other : std::span(channels).subspan(1))
    keep_only_zeros_of(other.voxels, zeros, queue);
  const Dims shape = zeros.shape();
  checked_connectivity(1, shape.without(0));
  zeros.pad(queue, {1, 1, 1}, {1, 1, 1}, Boundary::kConstant, 1);
  zeros.flush(queue);
  erase_components(zeros, zeros, {0}, {.connectivity = 1, .keep = Keep::kFirst}, queue);
  for (int axis = 1; axis < shape.size(); ++axis) zeros.crop(axis, 1, shape[axis]);
  return zeros;
}

void standardise(Plan& plan, double mean, double deviation, Queue& queue) {
  plan.apply(queue, Op::kSubtract, mean);
  plan.apply(queue, Op::kDivide, std::max(deviation, kLeastDivisor));
}

void standardise_within(Plan body, Plan& plan, const Summary& all, Queue& queue) {
  // The voxels outside are zeros, and add nothing to the sum of the values or of their squares.
  const double share = summary_of(body, queue)[kMean];
  if (share == 0) return;
  const double mean = all[kMean] / share;
  const double mean_square = ((all[kStd] * all[kStd]) + (all[kMean] * all[kMean])) / share;
  standardise(plan, mean, std::sqrt(std::max(mean_square - (mean * mean), 0.0)), queue);
  plan.apply(queue, Op::kMultiply, body.as_term(queue));
}

void normalise(Channel& channel, const Plan& outside, Queue& queue) {
  Plan& plan = channel.voxels;
  const bool needs_figures = channel.scheme != Scheme::kCt || is_floating(plan.dtype());
  plan.cast(queue, DType::kFloat32);
  const Summary all = needs_figures ? summary_of(plan, queue) : Summary{};
  require(std::isfinite(all[kRange]), "it holds NaN or infinity");
  switch (channel.scheme) {
    case Scheme::kNone: break;
    case Scheme::kCt:
      plan.apply(queue, Op::kAtLeast, channel.ct_statistics[0]);
      plan.apply(queue, Op::kAtMost, channel.ct_statistics[1]);
      standardise(plan, channel.ct_statistics[2], channel.ct_statistics[3], queue);
      break;
    case Scheme::kZScore:
      channel.is_masked ? standardise_within(is_among(outside, {0}, queue), plan, all, queue)
                        : standardise(plan, all[kMean], all[kStd], queue);
      break;
    case Scheme::kUnitRange: standardise(plan, all[kLowest], all[kRange], queue); break;
    case Scheme::kRgb:
      require(all[kLowest] >= 0 && all[kHighest] <= UINT8_MAX, "colours lie from 0 to 255, got ",
              all[kLowest], " to ", all[kHighest]);
      standardise(plan, 0, UINT8_MAX, queue);
  }
}

}  // namespace

Region nonzero_box(const std::vector<Plan>& channels, Queue& queue) {
  std::optional<BitMask> any;
  for (const Plan& channel : channels) {
    Image image;
    image.plan = channel;
    const BitMask own = pack_masks({{.image = &image}}, queue).front();
    any = any ? *any | own : own;
  }
  const Dims shape = channels.at(0).shape().without(0);
  const Region whole{.start = Dims::filled(shape.size(), 0), .end = shape};
  return any ? bounding_box(*any, shape).value_or(whole) : whole;
}

Plan prepare(std::vector<Channel> channels, const Resizing& resizing,
             std::optional<Previous> previous, Queue& queue) {
  const auto needs_body = [](const Channel& one) {
    return one.is_masked && one.scheme == Scheme::kZScore;
  };
  Plan outside;
  if (previous || std::ranges::any_of(channels, needs_body))
    outside = find_outside(channels, queue);
  if (previous) keep_only_zeros_of(previous->classes, outside, queue);

  std::vector<Plan> parts;
  for (Channel& channel : channels) {
    within(concat("channel ", parts.size()), [&] { normalise(channel, outside, queue); });
    resize_image(channel.voxels, resizing, queue);
    channel.voxels.flush(queue);
    queue.execute();  // Frees the intermediate arrays before the next channel needs its own.
    parts.push_back(std::move(channel.voxels));
  }
  if (previous) {
    // The outside is a class of its own, -1, when the mask is resized.
    Plan& classes = previous->classes;
    classes.cast(queue, DType::kFloat32);
    classes.apply(queue, Op::kSubtract, outside.as_term(queue));
    resize_label(classes, previous->resizing, queue);
    classes.flush(queue);
    for (const int label : previous->foreground) parts.push_back(is_among(classes, {label}, queue));
  }
  return Plan::concatenate(queue, parts);
}

void keep_largest(Plan& mask, const std::vector<int>& labels, Queue& queue) {
  checked_connectivity(3, mask.shape().without(0));
  mask.detach();
  mask.flush(queue);
  erase_components(is_among(mask, labels, queue), mask, {0}, {.keep = Keep::kAllLargest}, queue);
}

}  // namespace voxaug::detail::nnunet
