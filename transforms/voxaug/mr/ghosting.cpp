#include "voxaug/mr/ghosting.h"

#include <algorithm>

#include "voxaug/mr/fourier.h"
#include "voxaug/sample/coordinates.h"

namespace voxaug {

RandGhosting::RandGhosting(Options options)
    : RandomIntensity(kName, options),
      options_(std::move(options)),
      intensities_(Interval::fixed_or_pair(name() + ": intensity", options_.intensity)) {
  const Each<int>& counts = options_.num_ghosts;
  require_argument(
      (counts.is_single() || counts.size() == 2) && counts[0] >= 1 && counts[0] <= counts[1],
      "num_ghosts needs a number from 1, or two rising ones, got ", detail::encode(counts));
  require_argument(!options_.axes || !options_.axes->empty(), "axes cannot be empty");
  checked_probability(options_.restore.value_or(0), "restore");
}

RandomIntensity::Change RandGhosting::draw(Random& random, const Dims& shape, Run& run) const {
  const Dims spatial = shape.without(0);
  const int axis = detail::draw_axis(options_.axes, spatial, random);
  const std::int64_t period = random.between(options_.num_ghosts[0], options_.num_ghosts[1]);
  const double intensity = intensities_.draw(random);
  run.note_draw("axis", axis);
  run.note_draw("num_ghosts", period);
  run.note_draw("intensity", intensity);
  return [=, restore = options_.restore, &run](Plan& plan) {
    const DType dtype = detail::with_fractions(plan.dtype());
    detail::require(plan.rank() == shape.size(), "its shape is ", plan.shape(),
                    ", but that of the first key ", shape);
    const std::int64_t length = plan.length(axis + 1);
    const std::int64_t middle = length / 2;
    const auto kept =
        static_cast<std::int64_t>(static_cast<double>(length) * restore.value_or(0) / 2);
    const std::int64_t half = restore > 0 ? std::max<std::int64_t>(kept, 1) : 0;
    std::vector<double> gains(length, 1);
    // The planes are counted in the shifted spectrum.
    for (std::int64_t plane = 0; plane < length; plane += period) {
      const bool stays =
          restore ? plane >= middle - half && plane < middle + half : plane == middle;
      if (!stays) gains[(plane + length - middle) % length] = 1 - intensity;
    }
    detail::filter_frequencies(plan, axis, gains, run);
    plan.cast(run, dtype);
  };
}

}  // namespace voxaug
