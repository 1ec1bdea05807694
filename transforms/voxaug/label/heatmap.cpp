#include "voxaug/label/heatmap.h"

#include <algorithm>
#include <cmath>

#include "voxaug/plan/filtering.h"
#include "voxaug/plan/parts.h"
#include "voxaug/primitives/coarse_field.h"
#include "voxaug/sample/coordinates.h"

namespace voxaug {
namespace {

/// Of one of several arguments that have a value for all keys or for each.
template <class T>
T for_key(const Each<T>& values, int k) {
  return values.values().at(values.size() == 1 ? 0 : k);
}

/// None for a point outside.
std::optional<Dims> nearest_voxel_to(const detail::Location& point, const Dims& shape) {
  Dims voxel;
  for (int axis = 0; axis < shape.size(); ++axis) {
    const auto place = static_cast<float>(point.at(axis));
    if (!(place >= 0 && place < static_cast<float>(shape[axis]))) return std::nullopt;
    voxel.push_back(std::min<std::int64_t>(std::llrint(place), shape[axis] - 1));
  }
  return voxel;
}

}  // namespace

GenerateHeatmap::GenerateHeatmap(Options options)
    : KeyedTransform(kName, options), options_(std::move(options)) {
  constexpr double kFarthest = 100;
  for (const double sigma : options_.sigma)
    require_argument(sigma > 0, "sigma must be above 0, got ", sigma);
  require_argument(options_.truncated > 0 && options_.truncated <= kFarthest,
                   "truncated must lie above 0 and up to ", kFarthest, ", got ",
                   options_.truncated);
  require_argument(is_floating(options_.dtype), "dtype must be a floating type, got ",
                   options_.dtype);
  auto& shapes = options_.spatial_shape;
  if (shapes &&
      std::ranges::all_of(*shapes, [](const auto& size) { return size && size->is_single(); })) {
    std::vector<int> one;
    for (const auto& size : *shapes) one.push_back(size.value_or(0)[0]);
    shapes = std::optional(Each<int>(one));
  }
  for (const int count : {options_.heatmap_keys ? options_.heatmap_keys->size() : 1,
                          options_.ref_image_keys.size(), shapes ? shapes->size() : 1,
                          options_.coordinate_space.size(), options_.visibility_keys.size()}) {
    require_argument(count == 1 || count == std::ssize(keys()),
                     "an argument needs one value, or one for each of ", keys().size(),
                     " keys, got ", count);
  }
}

std::string GenerateHeatmap::target_of(int k) const {
  if (!is_dictionary_form()) return keys()[k];
  return options_.heatmap_keys ? for_key(*options_.heatmap_keys, k) : keys()[k] + "_heatmap";
}

std::vector<std::string> GenerateHeatmap::inputs() const {
  std::vector<std::optional<std::string>> others;
  for (int k = 0; k < std::ssize(keys()); ++k)
    others.insert(others.end(), {target_of(k), for_key(options_.ref_image_keys, k),
                                 for_key(options_.visibility_keys, k)});
  return keys_and(others);
}

Dims GenerateHeatmap::shape_for(int k, int rank, const Image* reference) const {
  const auto given = options_.spatial_shape ? for_key(*options_.spatial_shape, k) : std::nullopt;
  detail::require(given || reference != nullptr,
                  "it needs a spatial_shape, or an image under ref_image_keys");
  Dims shape = given ? Dims() : reference->plan.shape();
  while (shape.size() > rank) shape = shape.without(0);
  for (int axis = 0; given && axis < (given->size() == 1 ? rank : given->size()); ++axis)
    shape.push_back(for_key(*given, axis));
  detail::require(shape.size() == rank && std::ranges::min(shape) >= 0, "the points are ", rank,
                  "D, but the spatial shape is ", shape);
  return shape;
}

Plan GenerateHeatmap::paint(const std::vector<std::optional<Dims>>& centres, const Dims& shape,
                            Device device, Run& run) const {
  if (options_.sigma.size() != 1)
    options_.sigma.require_one_each("sigma", shape.size(), "spatial axes");
  std::vector<Inlay> blobs;
  for (std::int64_t channel = 0; channel < std::ssize(centres); ++channel) {
    const std::optional<Dims>& centre = centres[channel];
    if (!centre) continue;
    // One voxel, resampled with the profiles as weights, gives their product.
    detail::SeparableMap map{.blends = true};
    Dims start{channel};
    for (int axis = 0; axis < shape.size(); ++axis) {
      Weights profile = gaussian_weights(for_key(options_.sigma, axis), Gaussian::kIntegrated,
                                         options_.truncated);
      if (profile.empty()) profile = {1};
      const std::int64_t first = (*centre)[axis] - (std::ssize(profile) / 2);
      const double peak = options_.normalize ? profile[profile.size() / 2] : 1;
      detail::AxisTaps& taps = map.axes.emplace_back();
      start.push_back(std::max<std::int64_t>(first, 0));
      for (std::int64_t i = start[axis + 1]; i < std::min(first + std::ssize(profile), shape[axis]);
           ++i)
        taps.weight.push_back(profile[i - first] / peak);
      taps.index.resize(taps.weight.size());
    }
    Plan blob = detail::planned(std::array{1.0F}, Dims::filled(start.size(), 1), device, run);
    blob.resample(run, std::move(map));
    blobs.push_back({start, std::move(blob)});
  }
  Plan heatmaps = Plan::filled(run, device, shape.with(0, std::ssize(centres)), options_.dtype);
  overwrite(heatmaps, std::move(blobs), run);
  return heatmaps;
}

void GenerateHeatmap::apply(Sample& sample, Run& run) const {
  std::vector<Sample::Entry> made;
  for_each_item(sample, [&](Item& item, int k) {
    const auto table =
        detail::decoded<std::vector<std::vector<double>>>(detail::read_value(item, run));
    const auto* array = std::get_if<Image>(&item);
    const Image points = array != nullptr ? *array : detail::ObjectModel::bare_array(Tensor());
    const auto reference_key = for_key(options_.ref_image_keys, k);
    const Image* reference =
        reference_key && sample.contains(*reference_key) ? &sample.image(*reference_key) : nullptr;
    const int rank = detail::rank_of_points(
        array != nullptr ? points.plan.shape() : Dims{0, table.empty() ? 0 : std::ssize(table[0])});
    const Dims shape = shape_for(k, rank, reference);
    Affine to_voxels;
    if (for_key(options_.coordinate_space, k) == CoordinateSpace::kWorld) {
      detail::require(reference != nullptr && reference->meta.has_geometry(),
                      "points in the world need an image with an affine under ref_image_keys");
      to_voxels =
          solve(reference->meta.affine.restricted(rank), points.meta.affine.restricted(rank));
    }
    std::vector<std::optional<Dims>> centres;
    std::vector<double> visible;
    for (const std::vector<double>& row : table) {
      detail::require(std::ssize(row) == rank, "expected ", rank,
                      " coordinates for each point, got ", detail::encode(row));
      detail::Location point{};
      std::ranges::copy(row, point.begin());
      visible.push_back(
          centres.emplace_back(nearest_voxel_to(detail::operator*(to_voxels, point), shape)) ? 1
                                                                                             : 0);
    }

    Image heatmaps;
    heatmaps.meta = (reference != nullptr ? *reference : points).meta;
    heatmaps.plan =
        paint(centres, shape, (reference != nullptr ? *reference : points).plan.device(), run);
    if (reference != nullptr) Value::set(heatmaps.meta.notes, "spatial_shape", shape);
    detail::ObjectModel::own_memory(heatmaps);
    made.emplace_back(target_of(k), std::move(heatmaps));
    if (const auto key = for_key(options_.visibility_keys, k)) {
      Image flags = detail::ObjectModel::bare_array(Tensor(), points.meta);
      flags.plan = points.plan;
      detail::write_numbers(flags, visible, {std::ssize(visible)}, DType::kBool, run);
      made.emplace_back(*key, std::move(flags));
    }
  });
  for (auto& [key, result] : made) sample.set(key, std::move(result));
}

}  // namespace voxaug
