#include "voxaug/label/remove_component.h"

#include <cmath>

#include "voxaug/primitives/components.h"

namespace voxaug {

RandRemoveComponent::RandRemoveComponent(const Options& options)
    : RandomClasses(kName, options),
      max_share_(options.max_share),
      connectivity_(options.connectivity) {
  require_argument(max_share_ > 0 && max_share_ <= 1,
                   "max_share must be above 0 and at most 1, got ", max_share_);
}

RandomClasses::Change RandRemoveComponent::draw(const std::vector<int>& classes, Random& random,
                                                Run& run) const {
  std::vector<detail::Pairing> table;
  table.reserve(classes.size());
  for (const double number : classes) table.push_back({.from = number, .to = number});
  // The device makes the choice from this seed, so the host need not wait for the components.
  return [this, &run, table, seed = random.word()](Plan& label) {
    const Dims shape = label.shape().without(0);
    const int connectivity = detail::checked_connectivity(connectivity_, shape);
    const double size_limit = std::ceil(static_cast<double>(shape.product()) * max_share_);
    Plan chosen = detail::as_numbers(label, run);
    chosen.look_up(run, table, /*zeroes_others=*/true);
    detail::erase_components(
        std::move(chosen), label, {0},
        {.connectivity = connectivity, .size_limit = static_cast<int>(size_limit), .seed = seed},
        run);
  };
}

}  // namespace voxaug
