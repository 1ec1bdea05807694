#include "voxaug/spatial/flip.h"

namespace voxaug {
namespace {

void flip_axes(Image& image, const Axes& axes) {
  std::array<bool, 3> flips{};
  flips.fill(!axes);
  if (axes) {
    for (const int axis : *axes) {
      detail::require(!std::exchange(flips.at(image.spatial_axis(axis)), true),
                      "spatial_axis names axis ", axis, " twice");
    }
  }
  for (int axis = 0; axis < image.spatial_rank(); ++axis) {
    if (flips.at(axis)) image.flip(axis);
  }
}

}  // namespace

void Flip::flip(Image& image, const Axes& axes) const {
  flip_axes(image, axes);
  record(image, kName, image.spatial_shape(),
         [&] { return Value::Dict{{"axes", detail::encode(axes)}}; });
}

void Flip::apply(Sample& sample, Run& run) const {
  for_each_image(sample, run, [&](Image& image, int) { flip(image, axes()); });
}

void Flip::invert(Image& image, const Record& record, Run& /*run*/) const {
  flip_axes(image, detail::decoded<Axes>(record.details.at("axes")));
}

RandFlip::RandFlip(const Options& options) : Flip(kName, options, options.spatial_axis) {
  make_gated(options.prob);
}

void RandFlip::apply(Sample& sample, Run& run) const {
  const bool fired = fires();
  if (fired) run.note_draw("spatial_axis", axes());
  for_each_image(sample, run, [&](Image& image, int) {
    if (fired) flip(image, axes());
    record_random(image, name(), fired);
  });
}

RandAxisFlip::RandAxisFlip(const Options& options) : Flip(kName, options, {}) {
  make_gated(options.prob);
}

void RandAxisFlip::apply(Sample& sample, Run& run) const {
  const std::optional<Dims> shape = first_shape(sample);
  if (!shape) return;
  const std::optional<int> axis = draws()->gate_with_steady_draw(
      probability(), [&](Random& random) { return static_cast<int>(random.below(shape->size())); });
  if (axis) run.note_draw("spatial_axis", axis);
  for_each_image(sample, run, [&](Image& image, int) {
    if (axis) flip(image, *axis);
    record_random(image, name(), axis.has_value());
  });
}

}  // namespace voxaug
