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
  const auto order = detail::decoded<Dims>(record.details.at("indices"));
  Dims back;
  for (int axis = 0; axis < order.size(); ++axis)
    back.push_back(std::ranges::find(order, axis) - order.begin());
  transpose(image, back, run);
}

}  // namespace voxaug
