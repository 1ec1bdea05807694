#include "voxaug/label/regions.h"

#include "voxaug/primitives/components.h"

namespace voxaug {

LabelToRegions::LabelToRegions(const Options& options)
    : KeyedTransform(kName, options), regions_(options.regions) {
  require_argument(!regions_.empty(), "regions cannot be empty");
}

void LabelToRegions::apply(Sample& sample, Run& run) const {
  for_each_image(sample, run, [&](Image& image, int) {
    detail::require(image.channels() == 1, "expected a label of one channel, got the shape ",
                    image.plan.shape());
    // Once, instead of once for each region.
    if (!image.plan.is_view()) image.plan.flush(run);
    std::vector<Plan> channels(regions_.size(), detail::as_numbers(image.plan, run));
    for (std::size_t i = 0; i < channels.size(); ++i) {
      std::vector<detail::Pairing> table;
      for (const double number : regions_[i]) table.push_back({.from = number, .to = 1});
      channels[i].look_up(run, std::move(table), /*zeroes_others=*/true);
      channels[i].cast(run, DType::kBool);
    }
    image.plan = Plan::concatenate(run, channels);
    ++run.tally().flushes;
  });
}

}  // namespace voxaug
