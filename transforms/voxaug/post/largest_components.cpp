#include "voxaug/post/largest_components.h"

#include <numeric>

#include "voxaug/primitives/components.h"

namespace voxaug {
namespace {

using detail::as_numbers;
using detail::require;

/// 1 wherever a value is above zero, and else 0.
void mark_positive(Plan& plan, Run& run) {
  plan.replace_unless(run, /*above=*/true, 0, 0);
  plan.cast(run, DType::kBool);
  plan.cast(run, DType::kFloat32);
}

}  // namespace

KeepLargestConnectedComponent::KeepLargestConnectedComponent(Options options)
    : KeyedTransform(kName, options), options_(std::move(options)) {
  require_argument(options_.num_components >= 0, "num_components cannot be negative, got ",
                   options_.num_components);
}

void KeepLargestConnectedComponent::apply(Sample& sample, Run& run) const {
  for_each_image(sample, run, [&](Image& image, int) {
    detail::checked_connectivity(options_.connectivity, image.spatial_shape());
    const bool is_onehot = options_.is_onehot.value_or(image.channels() > 1);
    require(is_onehot || image.channels() == 1,
            "a label that is not one-hot needs one channel, got ", image.channels());
    image.plan.detach();
    if (image.plan.shape().product() == 0) return;
    is_onehot ? clean_channels(image.plan, run) : clean_classes(image.plan, run);
  });
}

void KeepLargestConnectedComponent::clean_classes(Plan& label, Run& run) const {
  label.flush(run);
  Plan classes = as_numbers(label, run);
  if (options_.applied_labels) {
    std::vector<detail::Pairing> table;
    for (const int value : *options_.applied_labels) {
      const auto from = static_cast<double>(value);
      table.push_back({.from = from, .to = options_.independent ? from : 1});
    }
    classes.look_up(run, std::move(table), /*zeroes_others=*/true);
  } else if (!options_.independent) {
    classes.cast(run, DType::kBool);
  }
  clean(classes, label, {0}, run);
}

void KeepLargestConnectedComponent::clean_channels(Plan& label, Run& run) const {
  const auto count = static_cast<int>(label.shape()[0]);
  std::vector<int> channels(count - 1);
  std::iota(channels.begin(), channels.end(), 1);
  if (options_.applied_labels) channels = options_.applied_labels->values();
  for (int& channel : channels) {
    require(channel >= -count && channel < count, "applied_labels names the channel ", channel,
            ", but the label has ", count);
    channel = (channel + count) % count;
  }
  if (channels.empty()) return;

  label.flush(run);
  // Channels take turns in one array, since a label may have a hundred.
  const Tensor scratch =
      options_.independent
          ? run.intermediate(label.device(), label.shape().without(0).with(0, 1), DType::kFloat32)
          : Tensor();
  std::optional<Plan> joint;
  for (const int channel : channels) {
    Plan foreground = label;
    foreground.crop(0, channel, 1);
    if (options_.independent) {
      mark_positive(foreground, run);
      foreground.flush_into(run, scratch);
      clean(foreground, label, {channel}, run);
      continue;
    }
    foreground.look_up(run, {{.from = 1, .to = 1}}, /*zeroes_others=*/true);
    foreground.cast(run, DType::kFloat32);
    if (joint) foreground.apply(run, Plan::Op::kAtLeast, joint->as_term(run));
    joint = std::move(foreground);
  }
  if (joint) clean(*joint, label, channels, run);
}

void KeepLargestConnectedComponent::clean(Plan classes, Plan& label,
                                          const std::vector<int>& channels, Run& run) const {
  detail::erase_components(
      std::move(classes), label, channels,
      {.connectivity = options_.connectivity.value_or(3), .picked = options_.num_components}, run);
}

}  // namespace voxaug
