#include "voxaug/utility/conversions.h"

#include "voxaug/pipeline/value_checks.h"

namespace voxaug {
namespace {

void convert(Image& image, std::optional<DType> dtype, std::optional<Device> device,
             const detail::ValueChecks& checks, Run& run) {
  // A check ties the plan to its device, so an array that will not shrink travels first.
  if (dtype && device && size_of(*dtype) >= size_of(image.plan.dtype()))
    image.plan.move_to(run, *device);
  if (dtype) checks.cast(image.plan, *dtype);
  if (device) image.plan.move_to(run, *device);
}

}  // namespace

CastToType::CastToType(const Options& options)
    : KeyedTransform(kName, options), dtype_(options.dtype) {
  require_one_per_key("dtype", dtype_);
}

void CastToType::apply(Sample& sample, Run& run) const {
  for_each_item(sample, [&](Item& item, int k) {
    if (std::holds_alternative<VoxelIndex>(item)) return;
    run.object_model().keep_kind(as_image(item));
    convert(as_image(item), is_dictionary_form() ? dtype_[k].value_or(DType::kFloat32) : dtype_[k],
            std::nullopt, {*this, keys()[k], run}, run);
  });
}

void ToDevice::apply(Sample& sample, Run& run) const {
  for_each_item(sample, [&](Item& item, int k) {
    if (std::holds_alternative<VoxelIndex>(item)) return;
    Image& image = as_image(item);
    if (options_.copy) image.plan.detach();
    if (options_.on_demand) image.plan.move_on_demand(run, options_.device);
    run.object_model().keep_kind(image);
    convert(image, options_.dtype, options_.device, {*this, keys()[k], run}, run);
  });
}

EnsureType::EnsureType(Options options)
    : KeyedTransform(kName, options), options_(std::move(options)) {
  require_one_per_key("dtype", options_.dtype);
  require_argument(
      options_.data_type == DataType::kTensor || options_.device.value_or(Device::cpu()).is_host(),
      "a NumPy array cannot be on ", detail::encode(options_.device));
}

void EnsureType::apply(Sample& sample, Run& run) const {
  for_each_item(sample, [&](Item& item, int k) {
    auto* image = std::get_if<Image>(&item);
    if (image == nullptr) return;
    if (options_.data_type == DataType::kNumpy) {
      convert(*image, options_.dtype[k], std::nullopt, {*this, keys()[k], run}, run);
      run.object_model().to_host_array(*image);
      return;
    }
    const bool is_as_asked = options_.track_meta == image->meta.has_geometry();
    run.object_model().to_tensor(*image, is_as_asked ? std::nullopt : options_.track_meta);
    convert(*image, options_.dtype[k], options_.device, {*this, keys()[k], run}, run);
  });
}

void ToNumpy::apply(Sample& sample, Run& run) const {
  for_each_item(sample, [&](Item& item, int k) {
    auto* image = std::get_if<Image>(&item);
    if (image == nullptr) return;
    convert(*image, dtype_, std::nullopt, {*this, keys()[k], run}, run);
    run.object_model().to_host_array(*image);
  });
}

void ToTensor::apply(Sample& sample, Run& run) const {
  for_each_item(sample, [&](Item& item, int k) {
    auto* image = std::get_if<Image>(&item);
    if (image == nullptr) return;
    run.object_model().to_tensor(*image, options_.track_meta);
    convert(*image, options_.dtype, options_.device, {*this, keys()[k], run}, run);
    // In C++ the step changes nothing that an inverse would have to know.
    if (detail::ObjectModel::is_native(image->meta)) return;
    if (is_dictionary_form()) {
      const Dims shape = image->plan.shape();
      record(*image, name(), shape.empty() ? shape : shape.without(0), [] { return Value(); });
    }
  });
}

void ToTensor::invert(Image& image, const Record& /*record*/, Run& run) const {
  // A NumPy array could not hold the records that earlier steps still need.
  if (image.meta.history.empty()) run.object_model().to_host_array(image);
}

}  // namespace voxaug
