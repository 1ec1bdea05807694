#include "voxaug/detection/attach.h"

#include "voxaug/pipeline/undo.h"
#include "voxaug/sample/coordinates.h"

namespace voxaug {

void Attach::apply(Sample& sample, Run& run) const {
  const auto* image = std::get_if<Image>(&sample.at(attachment_.image_key));
  const bool are_points = attachment_.kind == Attachment::Kind::kPoints;
  for_each_item(sample, [&](Item& item, int) {
    Image& array = as_image(item);
    Dims shape = array.plan.shape();
    if (shape == Dims{0} && image != nullptr)
      shape.push_back(std::int64_t{image->spatial_rank()} * (are_points ? 1 : 2));
    are_points ? detail::rank_of_points(shape) : detail::rank_of_boxes(shape);
    const DType dtype = detail::with_fractions(array.plan.dtype());
    if (shape != array.plan.shape() || dtype != array.plan.dtype())
      detail::write_numbers(array, detail::read_numbers(array, run), shape, dtype, run);
    array.anchor = std::make_shared<Attachment>(attachment_);
  });
  detail::move_attached(sample, run);  // Nothing has moved, but they get to see their image.
}

void Attach::undo(Sample& sample, Undoing& undoing) const {
  for (const std::string& key : keys()) {
    if (auto* array = std::get_if<Image>(sample.find(key))) undoing.detach(*array, sample);
  }
}

void DetachCoordinates::undo(Sample& sample, Undoing& /*undoing*/) const {
  for (const std::string& key : keys()) {
    const auto* array = std::get_if<Image>(sample.find(key));
    detail::require(!sample.contains(key) || (array != nullptr && array->anchor != nullptr),
                    Undoing::describe(*this), ": attach '", key,
                    "' again first, so that it follows its image back");
  }
}

void DetachCoordinates::apply(Sample& sample, Run& /*run*/) const {
  for_each_item(sample, [](Item& item, int) {
    Image& array = as_image(item);
    // Their history lacks the steps that they followed, so an inverse must not go by it.
    if (array.anchor != nullptr) array.meta.traced = false;
    array.anchor = nullptr;
  });
}

}  // namespace voxaug
