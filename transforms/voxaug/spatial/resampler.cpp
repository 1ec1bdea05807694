#include "voxaug/spatial/resampler.h"

namespace voxaug {

using detail::decoded;

void Resampler::check_arguments() const {
  require_one_per_key("mode", modes_);
  require_one_per_key("padding_mode", paddings_);
  require_one_per_key("align_corners", align_corners_);
  require_one_per_key("dtype", dtypes_);
}

Sampler Resampler::sampler(int k, const Run& run) const {
  Sampler result{.interpolation = modes_[k],
                 .padding = paddings_[k],
                 .align_corners = align_corners_[k].value_or(false)};
  for (const SamplerOverride& other : run.laziness.overrides) {
    if (!run.merges || other.key != keys()[k]) continue;
    result = {.interpolation = other.mode.value_or(result.interpolation),
              .padding = other.padding_mode.value_or(result.padding),
              .align_corners = other.align_corners.value_or(result.align_corners)};
  }
  return result;
}

DType Resampler::precision(int k) const {
  const DType dtype = dtypes_[k].value_or(DType::kFloat64);
  detail::require(dtype == DType::kFloat32 || dtype == DType::kFloat64,
                  "dtype must be float32 or float64, got ", dtype);
  return dtype;
}

Image& Resampler::prepare(Image& image, Run& run) const {
  detail::require(!reads_surroundings() || (image.merge && image.merge->is_cropped),
                  "surroundings=True needs a crop of this array earlier in the same Compose, with "
                  "only steps that move voxels in between");
  if (device_ && run.context().backend(*device_).device() != image.plan.device()) {
    image.plan.move_to(run, *device_);
    if (image.merge) {
      auto source = std::make_shared<Plan>(*image.merge->source);
      source->move_to(run, *device_);
      image.merge->source = source;
    }
  }
  needs_geometry_ ? assume_geometry(image, run) : make_tensor(image, run);
  assume_channels_first(image, run, !image.meta.channel_dim);
  return image;
}

Value::Dict Resampler::describe(const Sampler& sampler) {
  return {{"mode", encode(sampler.interpolation)},
          {"padding_mode", detail::encode(sampler.padding)},
          {"align_corners", sampler.align_corners}};
}

Sampler Resampler::recorded_sampler(const Value& details) {
  // Invertd replaces align_corners by a word when it switches to the nearest voxel.
  const bool* align_corners = details.at("align_corners").get_if<bool>();
  return {.interpolation = decoded<Interpolation>(details.at("mode")),
          .padding = decoded<Padding>(details.at("padding_mode")),
          .align_corners = align_corners != nullptr && *align_corners};
}

void Resampler::resample(Image& image, std::string_view step, detail::Regrid regrid,
                         Run& run) const {
  record(image, step, image.spatial_shape(), [&] {
    Value::Dict details = describe(regrid.sampler);
    details.emplace_back("to_source", detail::encode(regrid.to_source, regrid.shape.size()));
    return details;
  });
  detail::resample(image, std::move(regrid), run);
}

void Resampler::invert(Image& image, const Record& record, Run& run) const {
  const Affine back = solve(decoded<Affine>(record.details.at("to_source")), {});
  detail::resample(image,
                   {.shape = record.original_size,
                    .to_source = back,
                    .sampler = recorded_sampler(record.details)},
                   run);
}

void GridResampler::resample_on(Image& image, const Grid& target, std::string_view step, int k,
                                Run& run) const {
  const Grid source = image.grid();
  detail::resample_to_grid(image, target, sampler(k, run), precision(k), run);
  record(image, step, source.shape, [&] {
    Value::Dict details = describe(sampler(k, run));
    details.emplace_back("dtype", detail::encode(precision(k)));
    details.emplace_back("src_affine", detail::encode(source.affine, source.shape.size()));
    return details;
  });
}

void GridResampler::invert(Image& image, const Record& record, Run& run) const {
  const Value& details = record.details;
  detail::resample_to_grid(
      image, {.shape = record.original_size, .affine = decoded<Affine>(details.at("src_affine"))},
      recorded_sampler(details), decoded<DType>(details.at("dtype")), run);
}

}  // namespace voxaug
