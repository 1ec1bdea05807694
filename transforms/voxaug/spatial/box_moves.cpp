#include "voxaug/spatial/box_moves.h"

#include <cmath>

#include "voxaug/sample/attachment.h"

namespace voxaug {
namespace detail {

std::vector<std::string> NamedBoxes::inputs() const {
  std::vector<std::string> keys = image_keys_;
  keys.insert(keys.end(), box_keys_.begin(), box_keys_.end());
  keys.insert(keys.end(), reference_keys_.begin(), reference_keys_.end());
  return keys;
}

Each<double> NamedBoxes::rounded(Each<double> factors, const Sample& sample) const {
  for (int k = 0; k < std::ssize(box_keys_); ++k) {
    if (!has(sample, k)) continue;
    const Dims shape = shape_under(sample, reference_keys_[k]);
    factors.require_one_each("zoom", shape.size(), "spatial axes");
    std::vector<double> whole;
    for (int axis = 0; axis < shape.size(); ++axis) {
      const auto length = static_cast<double>(shape[axis]);
      whole.push_back(std::nearbyint(factors[axis] * length) / length);
    }
    factors = whole;
  }
  return factors;
}

Affine NamedBoxes::map_of(const Step& step, const std::string& reference, const Dims& shape) const {
  // An image without channels takes the step at no cost.
  Image stand_in(Tensor::empty(shape.with(0, 0), DType::kFloat32));
  const auto key = std::ranges::find(image_keys_, reference);
  step(stand_in, key != image_keys_.end() ? static_cast<int>(key - image_keys_.begin()) : 0);
  return for_corners(solve(stand_in.meta.affine, {}));
}

void NamedBoxes::move(Sample& sample, const Transform& transform, const Step& step, bool scales,
                      Run& run) const {
  for (int k = 0; k < std::ssize(box_keys_); ++k) {
    if (!has(sample, k)) continue;
    Image& array = sample.image(box_keys_[k]);
    const Dims shape = shape_under(sample, reference_keys_[k]);
    if (array.anchor != nullptr) {
      require(std::ranges::find(image_keys_, array.anchor->image_key) != image_keys_.end(), "'",
              box_keys_[k], "' is attached to '", array.anchor->image_key,
              "', which is not among the image_keys");
      continue;  // They move with it anyway.
    }
    detail::within_key(box_keys_[k], [&] {
      const DType dtype = scales ? with_fractions(array.plan.dtype()) : array.plan.dtype();
      std::optional<Affine> map;
      if (step) map = map_of(step, reference_keys_[k], shape);
      if (map || dtype != array.plan.dtype()) {
        BoxTable boxes = BoxTable::read(array, run);
        boxes.require_rank_of(shape);
        boxes.require_ordered();
        boxes.move(map.value_or(Affine{}));
        boxes.write(array, dtype, run);
      }
      record_box_map(array, transform, map, run);
    });
  }
}

}  // namespace detail

RandFlipBox::RandFlipBox(const Options& options) : WithBoxes(kName, options, options.spatial_axis) {
  make_gated(options.prob);
}

void RandFlipBox::apply(Sample& sample, Run& run) const {
  const bool fired = fires();
  if (fired) run.note_draw("spatial_axis", axes());
  move_all(sample, fired, [&](Image& image, int) { flip(image, axes()); }, run);
}

RandRotateBox90::RandRotateBox90(const Options& options)
    : WithBoxes(kName, options, options.max_k) {
  make_gated(options.prob);
  require_argument(options.max_k >= 1, "max_k must be at least 1, got ", options.max_k);
}

void RandRotateBox90::apply(Sample& sample, Run& run) const {
  const int drawn = 1 + static_cast<int>(draws()->own().below(quarters()));
  const bool fired = fires();
  if (fired) run.note_draw("k", drawn);
  move_all(sample, fired, [&](Image& image, int) { rotate(image, drawn, run); }, run);
}

void RandZoomBox::apply(Sample& sample, Run& run) const {
  const std::optional<Dims> first = first_shape(sample);
  if (!first) return;
  const std::optional<Each<double>> drawn = draw_factors(first->size());
  const Each<double> factors = boxes().rounded(drawn.value_or(1.0), sample);
  if (drawn) run.note_draw("zoom", factors);
  move_all(
      sample, drawn.has_value(), [&](Image& image, int k) { zoom(image, factors, k, run); }, run);
}

}  // namespace voxaug
