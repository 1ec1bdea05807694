#include "voxaug/utility/conversions.h"

#include "voxaug/pipeline/value_checks.h"

namespace voxaug {
namespace {

using Framework = Carrier::Framework;
using Wrapper = Carrier::Wrapper;

void convert(Image& image, std::optional<DType> dtype, std::optional<Device> device,
             const detail::ValueChecks& checks, Run& run) {
  // A check ties the plan to its device, so an array that will not shrink travels first.
  if (dtype && device && size_of(*dtype) >= size_of(image.plan.dtype()))
    image.plan.move_to(run, *device);
  if (dtype) checks.cast(image.plan, *dtype);
  if (device) image.plan.move_to(run, *device);
}

/// While MONAI does not track metadata, any conversion of a tensor gives a plain one.
void carry_as(Image& image, Framework framework, Wrapper wrapper, Run& run) {
  const bool untracked = run.options().tensor_wrapper == Wrapper::kNone &&
                         image.meta.carrier.framework == Framework::kTorch;
  image.carry_as(run, framework,
                 untracked && wrapper == Wrapper::kMetaTensor ? Wrapper::kNone : wrapper);
}

void convert_in_kind(Image& image, std::optional<DType> dtype, std::optional<Device> device,
                     const detail::ValueChecks& checks, Run& run) {
  carry_as(image, image.meta.carrier.framework, image.meta.carrier.wrapper, run);
  convert(image, dtype, device, checks, run);
}

void make_numpy(Image& image, Run& run) {
  image.carry_as(run, Framework::kNumpy, Wrapper::kNone);
  image.plan.move_to(run, Device::cpu());
}

}  // namespace

CastToType::CastToType(const Options& options)
    : KeyedTransform(kName, options), dtype_(options.dtype) {
  require_one_per_key("dtype", dtype_);
}

void CastToType::apply(Sample& sample, Run& run) const {
  for_each_item(sample, [&](Item& item, int k) {
    if (std::holds_alternative<VoxelIndex>(item)) return;
    convert_in_kind(as_image(item),
                    is_dictionary_form() ? dtype_[k].value_or(DType::kFloat32) : dtype_[k],
                    std::nullopt, {*this, keys()[k], run}, run);
  });
}

void ToDevice::apply(Sample& sample, Run& run) const {
  for_each_item(sample, [&](Item& item, int k) {
    if (std::holds_alternative<VoxelIndex>(item)) return;
    Image& image = as_image(item);
    if (options_.copy) image.plan.detach();
    if (options_.on_demand) image.plan.move_on_demand(run, options_.device);
    convert_in_kind(image, options_.dtype, options_.device, {*this, keys()[k], run}, run);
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
      make_numpy(*image, run);
      return;
    }
    Wrapper wrapper = image->meta.carrier.wrapper;
    if (options_.track_meta == false) wrapper = Wrapper::kNone;
    if (options_.track_meta == true && wrapper == Wrapper::kNone) wrapper = Wrapper::kMetaTensor;
    carry_as(*image, Framework::kTorch, wrapper, run);
    convert(*image, options_.dtype[k], options_.device, {*this, keys()[k], run}, run);
  });
}

void ToNumpy::apply(Sample& sample, Run& run) const {
  for_each_item(sample, [&](Item& item, int k) {
    auto* image = std::get_if<Image>(&item);
    if (image == nullptr) return;
    convert(*image, dtype_, std::nullopt, {*this, keys()[k], run}, run);
    make_numpy(*image, run);
  });
}

void ToTensor::apply(Sample& sample, Run& run) const {
  for_each_item(sample, [&](Item& item, int k) {
    auto* image = std::get_if<Image>(&item);
    if (image == nullptr) return;
    const Wrapper tracked = options_.track_meta == true ? Wrapper::kMetaTensor : Wrapper::kNone;
    carry_as(*image, Framework::kTorch, options_.track_meta ? tracked : image->meta.carrier.wrapper,
             run);
    convert(*image, options_.dtype, options_.device, {*this, keys()[k], run}, run);
    // In C++ the step changes nothing that an inverse would have to know.
    if (image->meta.carrier.wrapper == Wrapper::kImage) return;
    if (is_dictionary_form()) {
      const Dims shape = image->plan.shape();
      record(*image, name(), shape.empty() ? shape : shape.without(0), [] { return Value(); });
    }
  });
}

void ToTensor::invert(Image& image, const Record& /*record*/, Run& run) const {
  // A NumPy array could not hold the records that earlier steps still need.
  if (image.meta.history.empty()) make_numpy(image, run);
}

}  // namespace voxaug
