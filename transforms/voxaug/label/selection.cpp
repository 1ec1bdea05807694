#include "voxaug/label/selection.h"

#include <cmath>

#include "voxaug/plan/parts.h"
#include "voxaug/primitives/components.h"

namespace voxaug {
namespace {

/// Zeroes all but `classes`, which become 1 if it `marks` them.
void keep_classes(Plan& label, const Each<double>& classes, bool marks, Run& run) {
  const auto [lowest, highest] = range_of(label.dtype());
  std::vector<detail::Pairing> table;
  for (const double number : classes) {
    const bool can_occur = number >= lowest && number <= highest &&
                           (is_floating(label.dtype()) || number == std::trunc(number));
    if (can_occur) table.push_back({.from = number, .to = marks ? 1 : number});
  }
  label.look_up(run, std::move(table), /*zeroes_others=*/true);
}

}  // namespace

void LabelFilter::apply(Sample& sample, Run& run) const {
  for_each_item(sample, [&](Item& item, int) {
    run.object_model().wrap_tensor(as_image(item));
    keep_classes(as_image(item).plan, options_.applied_labels, /*marks=*/false, run);
  });
}

void LabelToMask::apply(Sample& sample, Run& run) const {
  for_each_image(sample, run, [&](Image& image, int) {
    Plan& plan = image.plan;
    const std::int64_t count = image.channels();
    if (count <= 1) {
      keep_classes(plan, options_.select_labels, /*marks=*/true, run);
      plan.cast(run, DType::kBool);
      return;
    }
    // torch's `any` keeps uint8.
    const DType merged = plan.dtype() == DType::kUInt8 ? DType::kUInt8 : DType::kBool;
    std::vector<Plan> channels;
    for (const double number : options_.select_labels) {
      detail::require(
          number == std::trunc(number) && std::abs(number + 0.5) < static_cast<double>(count),
          "select_labels names the channel ", number, ", but the label has ", count);
      channels.push_back(channel_of(plan, (static_cast<std::int64_t>(number) + count) % count));
    }
    if (!options_.merge_channels || channels.empty()) {
      plan = Plan::concatenate(run, channels);
      return;
    }
    for (Plan& channel : channels) {
      channel.cast(run, DType::kBool);
      if (&channel != channels.data()) channel.apply(run, Plan::Op::kAtLeast, plan.as_term(run));
      plan = channel;
    }
    plan.cast(run, merged);
  });
}

}  // namespace voxaug
