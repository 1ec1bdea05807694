#include "voxaug/spatial/transpose.h"

namespace voxaug {
namespace {

/// The affine stays as it is, as in MONAI, but attached boxes and points follow the voxels.
void transpose(Image& image, const Dims& order, Run& run) {
  image.plan.permute(run, order);
  if (!image.movement) return;
  detail::require(order.size() <= 4 && order[0] == 0,
                  "boxes and points cannot follow an image whose channels move, as in the order ",
                  order);
  const Affine previous = image.movement->to_previous;
  for (int axis = 0; axis + 1 < order.size(); ++axis) {
    for (int row = 0; row < 3; ++row)
      image.movement->to_previous(row, axis) = previous(row, static_cast<int>(order[axis + 1] - 1));
  }
}

Dims opposite_order(const Record& record) {
  const auto order = detail::decoded<Dims>(record.details.at("indices"));
  Dims back;
  for (int axis = 0; axis < order.size(); ++axis)
    back.push_back(std::ranges::find(order, axis) - order.begin());
  return back;
}

}  // namespace

void Transpose::apply(Sample& sample, Run& run) const {
  for_each_image(sample, run, [&](Image& image, int) {
    const int rank = image.plan.rank();
    Dims order;
    for (const std::int64_t axis : order_) order.push_back(axis < 0 ? axis + rank : axis);
    for (int axis = rank - 1; axis >= 0 && order_.empty(); --axis) order.push_back(axis);
    transpose(image, order, run);
    if (is_dictionary_form() && rank > 0)
      record(image, name(), image.plan.shape().without(0),
             [&] { return Value::Dict{{"indices", order}}; });
  });
}

void Transpose::invert(Image& image, const Record& record, Run& run) const {
  transpose(image, opposite_order(record), run);
}

Dims RandTranspose::draw_order(const Dims& shape) const {
  Dims order = Dims::swapping(shape.size());
  std::vector<int> places;
  for (const std::int64_t given : axes_.value_or(order)) {
    const int axis = spatial_axis_of(shape, given);
    detail::require(std::ranges::count(places, axis) == 0, "spatial_axes has ", axis, " twice");
    places.push_back(axis);
    std::swap(order[axis], order[places[draws()->own().below(std::ssize(places))]]);
  }
  return order;
}

void RandTranspose::apply(Sample& sample, Run& run) const {
  const bool fired = fires();
  Dims order;
  for_each_image(sample, run, [&](Image& image, int) {
    if (fired) {
      const Dims shape = image.spatial_shape();
      if (order.empty()) run.note_draw("order", order = draw_order(shape));
      image.permute(run, order);
      record(image, name(), shape, [&] { return Value::Dict{{"indices", order}}; });
    } else {
      record_random(image, name(), false);
    }
  });
}

void RandTranspose::invert(Image& image, const Record& record, Run& run) const {
  image.permute(run, opposite_order(record));
}

}  // namespace voxaug
