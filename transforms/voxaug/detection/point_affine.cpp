#include "voxaug/detection/point_affine.h"

#include "voxaug/formats/stored_image.h"
#include "voxaug/sample/coordinates.h"

namespace voxaug {
namespace {

using detail::require;

Affine affine_of(Item& item, Run& run) {
  if (const auto* value = std::get_if<Value>(&item)) return detail::decoded<Affine>(*value);
  auto* array = std::get_if<Image>(&item);
  const Dims shape = array != nullptr ? array->plan.shape() : Dims{};
  const bool is_matrix = shape == Dims{3, 3} || shape == Dims{4, 4};
  // A matrix may be wrapped as an image is, but then has no affine of its own.
  if (array != nullptr && array->meta.has_geometry() &&
      (!is_matrix || array->meta.affine != Affine{}))
    return array->meta.affine;
  require(is_matrix, "expected an image with an affine, or a 3x3 or 4x4 matrix, got ",
          item.describe());
  const std::vector<double> entries = detail::read_numbers(*array, run);
  Value::List rows;
  for (auto row = entries.begin(); row != entries.end(); row += shape[1])
    rows.emplace_back(Value::List(row, row + shape[1]));
  return detail::decoded<Affine>(rows);
}

void move_by(Image& points, const Affine& map, DType dtype, Run& run) {
  using detail::operator*;
  detail::move_points(
      points, [&](const detail::Location& point) { return map * point; }, dtype, run);
  points.anchor = nullptr;  // They are no longer in the voxels of their image.
}

}  // namespace

ApplyTransformToPoints::ApplyTransformToPoints(Options options)
    : KeyedTransform(kName, options), options_(std::move(options)) {
  require_one_per_key("refer_keys", options_.refer_keys);
}

Affine ApplyTransformToPoints::map_for(const Image& points, std::optional<Affine> affine) const {
  require(affine || !options_.invert_affine, "invert_affine=True needs an affine or refer_keys");
  require(affine || points.meta.has_geometry(),
          "the points are a bare array, so they need an affine or refer_keys");
  Affine map = affine.value_or(points.meta.affine);
  require(map.is_finite(), "the affine ", map, " is not finite");
  if (options_.affine_lps_to_ras) map = detail::swap_lps_and_ras(map);
  if (!options_.invert_affine) return map;
  return solve(map, points.meta.has_geometry() ? points.meta.affine : Affine{});
}

void ApplyTransformToPoints::apply(Sample& sample, Run& run) const {
  for_each_image(sample, run, [&](Image& points, int k) {
    const Dims shape = points.plan.shape();
    require(shape.size() == 3, "expected points of the shape (C, N, 2) or (C, N, 3), got ", shape);
    const int rank = detail::rank_of_points(shape);
    const std::optional<std::string> reference = options_.refer_keys[k];
    const Affine map =
        map_for(points, reference ? affine_of(sample.at(*reference), run) : options_.affine);
    record(points, kName, shape.without(0), [&] {
      return Value::Dict{{"point_map", detail::encode(map, rank)},
                         {"original_affine", detail::encode(points.meta.affine)}};
    });
    move_by(points, map.restricted(rank),
            options_.dtype.value_or(detail::with_fractions(points.plan.dtype())), run);
    const Affine back = solve(map, {});
    points.meta.affine =
        points.meta.affine * (options_.affine_lps_to_ras ? detail::swap_lps_and_ras(back) : back);
  });
}

void ApplyTransformToPoints::invert(Image& image, const Record& record, Run& run) const {
  using detail::decoded;
  move_by(image, solve(decoded<Affine>(record.details.at("point_map")), {}), image.plan.dtype(),
          run);
  image.meta.affine = decoded<Affine>(record.details.at("original_affine"));
}

}  // namespace voxaug
