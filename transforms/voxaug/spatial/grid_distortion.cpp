#include "voxaug/spatial/grid_distortion.h"

#include <algorithm>
#include <cmath>

#include "voxaug/primitives/coarse_field.h"
#include "voxaug/primitives/matrices.h"
#include "voxaug/primitives/tables.h"

namespace voxaug {
namespace {

using Coordinates = std::vector<std::vector<double>>;

/// torch's `linspace` in float32.
VOXAUG_VECTORISED void fill_evenly(std::span<float> values, float first, float last) {
  const auto count = std::ssize(values);
  const float step = count > 1 ? (last - first) / static_cast<float>(count - 1) : 0;
  for (std::int64_t i = 0; i < count; ++i) {
    values[i] = i < count / 2 || count == 1
                    ? std::fma(step, static_cast<float>(i), first)
                    : std::fma(-step, static_cast<float>(count - 1 - i), last);
  }
}

/// Where each voxel of an axis is read, rounded as MONAI rounds it.
std::vector<double> distorted_axis(std::int64_t length, int cells,
                                   const std::vector<double>& steps) {
  const std::int64_t cell = length / cells;
  const auto size = static_cast<double>(length);
  std::vector<float> places(length);
  double reached = 0;
  for (std::int64_t k = 0; k <= cells; ++k) {
    const bool is_rest = k == cells && (k + 1) * cell != length;
    if (!is_rest && (k >= std::ssize(steps) || !std::isfinite(steps[k]))) {
      detail::fail(ErrorKind::kValue, "distort_steps needs a finite number for each of ", cells,
                   " cells, got ", detail::encode(steps));
    }
    const double end = is_rest ? size : reached + (static_cast<double>(cell) * steps[k]);
    fill_evenly(std::span(places).subspan(k * cell, is_rest ? length - (k * cell) : cell),
                static_cast<float>(reached), static_cast<float>(end));
    reached = end;
  }
  std::vector<double> coordinates(length);
  std::ranges::transform(places, coordinates.begin(), [&](float place) {
    const double unit = (place - static_cast<float>((size - 1) / 2)) * (2 / std::max(size, 2.0));
    return (((unit + 1) * size) - 1) / 2;
  });
  return coordinates;
}

/// With a channel of whole coordinates for each axis.
Movement::Bend as_bend(const Coordinates& coordinates, const Dims& shape, Device device, Run& run) {
  std::vector<Plan> components;
  for (int axis = 0; axis < shape.size(); ++axis) {
    const std::vector<float> places(coordinates[axis].begin(), coordinates[axis].end());
    components.push_back(detail::along_axis(places, axis, shape, device, run));
  }
  return {Plan::concatenate(run, components).make_contiguous(run)};
}

}  // namespace

void GridDistortion::distort(Sample& sample, const Steps& steps, Run& run) const {
  Dims known;
  Coordinates coordinates;
  for_each_source(sample, run, [&](Image& image, int k) {
    const Dims shape = image.spatial_shape();
    cells_.require_one_each("num_cells", shape.size(), "spatial axes");
    detail::require(std::ssize(steps) == shape.size(), "distort_steps has ", steps.size(),
                    " axes, but the spatial shape is ", shape);
    if (std::exchange(known, shape) != shape) {
      coordinates.clear();
      for (int axis = 0; axis < shape.size(); ++axis)
        coordinates.push_back(distorted_axis(shape[axis], cells_[axis], steps[axis]));
    }
    detail::Regrid regrid{
        .shape = shape, .to_source = detail::no_position(shape.size()), .sampler = sampler(k, run)};
    if (detail::fits_tables(regrid.sampler)) {
      regrid.exactly = [&, how = regrid.sampler](Plan& plan) {
        detail::sample_at(plan, shape, how, coordinates, run);
        return true;
      };
    }
    // Boxes and points follow a field, and so do the other modes.
    if (!regrid.exactly || image.movement)
      regrid.bend = as_bend(coordinates, shape, image.plan.device(), run);
    detail::deform(image, std::move(regrid), run);
  });
}

RandGridDistortion::RandGridDistortion(const Options& options)
    : GridDistortion(kName, options, {}),
      limits_(Interval(name() + ": distort_limit", options.distort_limit).sorted()) {
  make_gated(options.prob);
}

void RandGridDistortion::apply(Sample& sample, Run& run) const {
  const std::optional<Dims> shape = fires() ? first_shape(sample) : std::nullopt;
  if (!shape) {
    for_each_image(sample, run, [](Image&, int) {});
    return;
  }
  cells().require_one_each("num_cells", shape->size(), "spatial axes");
  Random& random = draws()->parameters();
  Steps steps(shape->size());
  for (int axis = 0; axis < shape->size(); ++axis) {
    steps[axis].resize(cells()[axis] + 1);
    for (double& step : steps[axis]) step = 1 + limits_.draw(random);
    run.note_draw("distort_steps", steps[axis]);
  }
  draws()->last().note("rank", shape->size());
  distort(sample, steps, run);
}

}  // namespace voxaug
