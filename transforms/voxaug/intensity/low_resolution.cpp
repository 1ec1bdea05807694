#include "voxaug/intensity/low_resolution.h"

#include <cmath>

#include "voxaug/plan/parts.h"
#include "voxaug/primitives/sampling.h"

namespace voxaug {

RandSimulateLowResolution::RandSimulateLowResolution(Options options)
    : RandomIntensity(kName, options),
      options_(std::move(options)),
      zooms_(pair("zoom_range", options_.zoom_range)) {
  constexpr double kLargestZoom = 1000;
  require_argument(zooms_.lowest() > 0 && zooms_.sorted().last() <= kLargestZoom,
                   "zoom_range must lie above 0 and up to ", kLargestZoom, ", got ",
                   detail::encode(options_.zoom_range));
  check_channel_prob(options_.channel_prob);
}

void RandSimulateLowResolution::degrade(Plan& plan, double zoom, Run& run) const {
  run.note_draw("zoom", zoom);
  const Dims full = plan.shape().without(0);
  Dims low = full;
  const auto shrink = [&](int axis) {
    low[axis] = std::max(1LL, std::llrint(static_cast<double>(full[axis]) * zoom));
  };
  if (options_.spatial_axes) {
    for (const int axis : *options_.spatial_axes) shrink(spatial_axis_of(full, axis));
  } else {
    for (int axis = 0; axis < full.size(); ++axis) shrink(axis);
  }
  const auto resize = [&](const Dims& from, const Dims& to, Interpolation mode) {
    detail::resample(
        plan,
        detail::resizing(from, to, {.interpolation = mode, .align_corners = options_.align_corners},
                         DType::kFloat32, run),
        run);
  };
  resize(full, low, options_.downsample_mode);
  resize(low, full, options_.upsample_mode);
}

RandomIntensity::Change RandSimulateLowResolution::draw(Random& random, const Dims& /*shape*/,
                                                        Run& run) const {
  return [&](Plan& plan) {
    if (!options_.channel_prob) {
      degrade(plan, zooms_.draw(random), run);
      return;
    }
    for_each_channel(plan, run, [&](Plan& channel, int) {
      if (random.real() < options_.channel_prob) degrade(channel, zooms_.draw(random), run);
      channel.cast(run, DType::kFloat32);
    });
  };
}

void RandSimulateLowResolution::apply(Sample& sample, Run& run) const {
  if (first_key(sample) == nullptr) return;
  const bool fired = fires();
  if (!fired && !is_dictionary_form()) {
    zooms_.draw(draws()->own());  // MONAI's array form draws all the same.
    return;
  }
  for_each_image(sample, run, [&](Image& image, int) {
    if (options_.device) image.plan.move_to(run, *options_.device);
    if (fired) draw(draws()->parameters(), image.spatial_shape(), run)(image.plan);
    image.plan.cast(run, DType::kFloat32);
  });
}

}  // namespace voxaug
