#include "voxaug/spatial/resize.h"

#include <algorithm>
#include <cmath>

#include "voxaug/plan/filtering.h"

namespace voxaug {
namespace {

void append_axis(Image& image, Run& run) {
  image.plan.insert_first_axis(run);
  Dims order;
  for (int axis = 1; axis < image.plan.rank(); ++axis) order.push_back(axis);
  image.plan.permute(run, order.with(order.size(), 0));
  image.restart_merge();
}

void resize_with(Image& image, const Dims& size, const Sampler& sampler, DType dtype, Run& run) {
  if (dtype != DType::kFloat32 && dtype != DType::kFloat64 && dtype != image.plan.dtype()) {
    image.plan.cast(run, dtype);
    image.restart_merge();
  }
  if (size == image.spatial_shape()) {
    detail::skip_resampling(image.plan, sampler, run);
    return;
  }
  detail::resample(image, detail::resizing(image.spatial_shape(), size, sampler, dtype, run), run);
}

}  // namespace

Resize::Resize(Options options) : Resizer(kName, options), options_(std::move(options)) {
  auto& sigmas = options_.anti_aliasing_sigma;
  if (!is_dictionary_form() && sigmas.size() > 1) {
    std::vector<double> per_axis;
    for (const auto& sigma : sigmas) per_axis.push_back(sigma.value_or(0.0)[0]);
    sigmas = std::optional(Each<double>(per_axis));
  }
  require_one_per_key("anti_aliasing", options_.anti_aliasing);
  require_one_per_key("anti_aliasing_sigma", sigmas);
  require_argument(options_.size_mode == SizeMode::kAll ||
                       (options_.spatial_size.is_single() && options_.spatial_size[0] > 0),
                   "size_mode='longest' needs one positive size, got ",
                   detail::encode(options_.spatial_size));
  for (int k = 0; k < std::ssize(keys()); ++k) {
    require_argument(!options_.anti_aliasing[k] || options_.mode[k] != Interpolation::kLabel,
                     "anti_aliasing would blend the classes that the mode 'label' keeps apart");
  }
}

Dims Resize::target_size(const Dims& shape) const {
  Dims size = resolve_sizes("spatial_size", options_.spatial_size, shape);
  if (options_.size_mode == SizeMode::kAll) return size;
  const double scale = static_cast<double>(size[0]) / static_cast<double>(std::ranges::max(shape));
  for (int axis = 0; axis < shape.size(); ++axis)
    size[axis] = std::llrint(static_cast<double>(shape[axis]) * scale);
  return size;
}

void Resize::smooth(Image& image, const Dims& size, int k, Run& run) const {
  const Dims shape = image.spatial_shape();
  if (std::ranges::equal(shape, size, std::less_equal{})) return;
  const std::optional<Each<double>> given = options_.anti_aliasing_sigma[k];
  if (given) given->require_one_each("anti_aliasing_sigma", shape.size(), "spatial axes");
  std::vector<Weights> kernels(shape.size());
  for (int axis = 0; axis < shape.size(); ++axis) {
    const float factor = static_cast<float>(shape[axis]) / static_cast<float>(size[axis]);
    if (factor > 1) kernels[axis] = gaussian_weights(given ? (*given)[axis] : (factor - 1) / 2);
  }
  filter(image.plan, kernels, Boundary::kConstant, run);
  image.restart_merge();
}

void Resize::apply(Sample& sample, Run& run) const {
  for_each_source(sample, run, [&](Image& image, int k) {
    const int added = std::max(options_.spatial_size.size() - image.spatial_rank(), 0);
    for (int i = 0; i < added; ++i) append_axis(image, run);
    const Dims original = image.spatial_shape();
    const Dims size = target_size(original);
    if (options_.anti_aliasing[k]) smooth(image, size, k, run);
    Value::Dict details = resize(image, size, k, run);
    record(image, kName, original, [&] {
      details.emplace_back("new_dim", added);
      return std::move(details);
    });
  });
}

void Resize::invert(Image& image, const Record& record, Run& run) const {
  resize_back(image, record.original_size, record.details, run);
  const int added = detail::decoded<int>(record.details.at("new_dim"));
  for (int i = 0; i < added; ++i) image.plan.remove_axis(run, image.plan.rank() - 1);
}

void Resizer::check_corners(const Each<Interpolation>& modes) const {
  for (int k = 0; k < std::ssize(keys()); ++k) {
    const bool has_corners =
        !Sampler{.interpolation = modes[k]}.is_nearest() && modes[k] != Interpolation::kArea;
    require_argument(has_corners || !align_corners(k).value_or(false),
                     "align_corners has no meaning for the mode ", encode(modes[k]));
  }
}

Value::Dict Resizer::resize(Image& image, const Dims& size, int k, Run& run) const {
  const Sampler how = sampler(k, run);
  const DType type = dtype(k).value_or(image.plan.dtype());
  resize_with(image, size, how, type, run);
  if (!image.meta.keeps_history()) return {};
  Value::Dict details = describe(how);
  details.emplace_back("dtype", detail::encode(type));
  return details;
}

void Resizer::resize_back(Image& image, const Dims& size, const Value& details, Run& run) {
  resize_with(image, size, recorded_sampler(details), detail::decoded<DType>(details.at("dtype")),
              run);
}

}  // namespace voxaug
