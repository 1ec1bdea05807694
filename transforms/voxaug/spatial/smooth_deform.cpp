#include "voxaug/spatial/smooth_deform.h"

#include "voxaug/primitives/sampling.h"

namespace voxaug {

RandSmoothDeform::RandSmoothDeform(Options options)
    : KeyedTransform(kName, options),
      options_(std::move(options)),
      field_(name(), options_, Interval(name() + ": def_range", options_.def_range)) {
  make_gated(options_.prob, /*helpers=*/1);
  require_one_per_key("field_mode", options_.field_mode);
  require_one_per_key("grid_mode", options_.grid_mode);
  pair_voxels();
}

void RandSmoothDeform::apply(Sample& sample, Run& run) const {
  const bool fired = fires();
  std::vector<float> drawn;
  if (fired || is_dictionary_form()) {
    draws()->parameters();
    drawn = field_.draw(field_.rank(), /*neutral=*/0, draws()->helper(0));
  }
  if (fired) run.note_draw("field", drawn);
  const Dims size = field_.size();
  const bool aligns = options_.grid_align_corners.value_or(false);
  std::optional<Interpolation> field_mode;
  Movement::Bend bend;
  for_each_image(sample, run, [&](Image& image, int k) {
    if (!fired) return;
    const Dims shape = image.spatial_shape();
    const DType dtype = image.plan.dtype();
    detail::require(shape.size() == size.size(), "its spatial shape is ", shape,
                    ", but that of the field ", size);
    if (options_.device) image.plan.move_to(run, *options_.device);
    const Device device = image.plan.device();
    if (std::exchange(field_mode, options_.field_mode[k]) != options_.field_mode[k] ||
        bend.field.tensor.device() != device)
      bend = field_.enlarge(drawn, options_.field_mode[k], run).bend(device, {}, run);
    // The result runs from -1 to 1, which are the image's outer faces or centres.
    Affine to_source;
    for (int axis = 0; axis < size.size(); ++axis) {
      const auto span = static_cast<double>(shape[axis] - (aligns ? 1 : 0));
      to_source(axis, axis) = size[axis] > 1 ? span / static_cast<double>(size[axis] - 1) : 0;
      to_source(axis, 3) = aligns ? 0 : -0.5;
      bend.gain(axis, axis) = span / 2;
    }
    detail::deform(image,
                   {.shape = size,
                    .to_source = to_source,
                    .sampler = {options_.grid_mode[k], options_.grid_padding_mode, aligns},
                    .bend = bend},
                   run);
    if (is_floating(dtype)) image.plan.cast(run, dtype);
  });
}

}  // namespace voxaug
