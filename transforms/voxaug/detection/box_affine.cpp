#include "voxaug/detection/box_affine.h"

#include "voxaug/formats/stored_image.h"

namespace voxaug {
namespace {

void apply_affine(Image& array, const Affine& affine, Run& run) {
  detail::require(affine.is_finite(), "the affine ", affine, " is not finite");
  detail::BoxTable boxes = detail::BoxTable::read(array, run);
  boxes.move(affine);
  boxes.write(array, detail::with_fractions(array.plan.dtype()), run);
  array.anchor = nullptr;  // They are no longer in the voxels of their image.
}

}  // namespace

void AffineBox::apply(Sample& sample, Run& run) const {
  for_each_item(sample, [&](Item& item, int) {
    if (affine_) apply_affine(as_image(item), *affine_, run);
  });
}

Affine ImageAffineBox::image_affine(const Sample& sample) const {
  const Image& image = sample.image(image_key_);
  if (image.meta.has_geometry()) return image.meta.affine;
  const auto* meta = std::get_if<Value>(sample.find(meta_key_));
  const Value* affine = meta != nullptr ? meta->find("affine") : nullptr;
  detail::require(affine != nullptr, "'", image_key_, "' is a bare array, and there is no '",
                  meta_key_, "' with its affine");
  return detail::decoded<Affine>(*affine);
}

void ImageAffineBox::apply(Sample& sample, Run& run) const {
  const Affine given = image_affine(sample);
  const Affine to_world = swaps_space_ ? detail::swap_lps_and_ras(given) : given;
  const Dims image_shape = sample.image(image_key_).plan.shape();
  for_each_item(sample, [&](Item& item, int) {
    Image& boxes = as_image(item);
    const int rank = detail::rank_of_boxes(boxes.plan.shape());
    detail::require(image_shape.size() <= rank + 1, "the boxes are ", rank, "D, but '", image_key_,
                    "' has the shape ", image_shape);
    const Affine map = to_world_ ? to_world : solve(to_world.restricted(rank), {});
    apply_affine(boxes, map, run);
    detail::record_box_map(boxes, *this, map, run);
  });
}

void ImageAffineBox::invert(Image& image, const Record& record, Run& run) const {
  detail::move_boxes_back(image, record, run);
  image.anchor = nullptr;
}

}  // namespace voxaug
