#include "voxaug/sample/object_model.h"

namespace voxaug {

void Image::carry_as(Queue& queue, Carrier::Framework framework, Carrier::Wrapper wrapper) {
  using enum Carrier::Wrapper;
  const Carrier previous = meta.carrier;
  if (framework != previous.framework) {
    // Not every framework has negative strides or read-only memory.
    if (previous.read_only || !plan.has_contiguous_source()) plan.detach();
    // torch has few operations on these two types.
    if (framework == Carrier::Framework::kTorch && plan.dtype() == DType::kUInt16)
      plan.cast(queue, DType::kInt32);
    if (framework == Carrier::Framework::kTorch && plan.dtype() == DType::kUInt32)
      plan.cast(queue, DType::kInt64);
  }
  if (wrapper != previous.wrapper && (wrapper == kNone || previous.wrapper == kNone)) {
    meta = {.filename = std::move(meta.filename)};
  }
  meta.carrier = {.framework = framework,
                  .wrapper = wrapper,
                  .read_only = previous.read_only && framework == previous.framework};
}

namespace detail {

void ObjectModel::make_tensor(Image& image) const {
  if (!is_native(image.meta)) wrap_loaded(image);
}

void ObjectModel::wrap_tensor(Image& image) const {
  if (image.meta.carrier.framework == Carrier::Framework::kTorch) make_tensor(image);
}

void ObjectModel::wrap_loaded(Image& image) const {
  if (tensor_wrapper_) image.carry_as(*queue_, Carrier::Framework::kTorch, *tensor_wrapper_);
}

void ObjectModel::to_tensor(Image& image, std::optional<bool> with_metadata) const {
  using enum Carrier::Wrapper;
  const Carrier::Wrapper asked = with_metadata == true ? kMetaTensor : kNone;
  convert(image, Carrier::Framework::kTorch, with_metadata ? asked : image.meta.carrier.wrapper);
}

void ObjectModel::to_host_array(Image& image) const {
  image.carry_as(*queue_, Carrier::Framework::kNumpy, Carrier::Wrapper::kNone);
  image.plan.move_to(*queue_, Device::cpu());
  if (!image.plan.is_pending() && !image.tensor().is_contiguous()) image.plan.detach();
}

void ObjectModel::keep_kind(Image& image) const {
  convert(image, image.meta.carrier.framework, image.meta.carrier.wrapper);
}

void ObjectModel::convert(Image& image, Carrier::Framework framework,
                          Carrier::Wrapper wrapper) const {
  using enum Carrier::Wrapper;
  // After MONAI's set_track_meta(False), any conversion of a tensor gives a plain one.
  const bool is_untracked =
      tensor_wrapper_ == kNone && image.meta.carrier.framework == Carrier::Framework::kTorch;
  image.carry_as(*queue_, framework, is_untracked && wrapper == kMetaTensor ? kNone : wrapper);
}

bool ObjectModel::records_boxes(const Metadata& boxes) const {
  if (tensor_wrapper_ == Carrier::Wrapper::kNone) return false;
  return boxes.keeps_history() ||
         (boxes.carrier.is_bare() && tensor_wrapper_ == Carrier::Wrapper::kMetaTensor);
}

bool ObjectModel::records_choice(std::size_t patches) const {
  return !tensor_wrapper_ || (patches == 1 && tensor_wrapper_ != Carrier::Wrapper::kNone);
}

Image ObjectModel::bare_array(Tensor values, const Metadata& input) {
  Image array(std::move(values));
  array.meta.carrier = {.framework = input.carrier.framework, .wrapper = Carrier::Wrapper::kNone};
  return array;
}

bool ObjectModel::is_native(const Metadata& meta) {
  return meta.carrier.wrapper == Carrier::Wrapper::kImage;
}

bool ObjectModel::sums_in_own_type(const Metadata& meta) {
  return meta.carrier.framework == Carrier::Framework::kNumpy && meta.carrier.is_bare();
}

}  // namespace detail
}  // namespace voxaug
