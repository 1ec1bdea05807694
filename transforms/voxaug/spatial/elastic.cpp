#include "voxaug/spatial/elastic.h"

#include <cmath>

#include "voxaug/plan/fields.h"
#include "voxaug/plan/filtering.h"

namespace voxaug {
namespace {

using detail::Regrid;

/// Enough to cover an axis about its centre, and one more at each end.
std::int64_t count_control_points(std::int64_t size, double spacing) {
  const bool even = size % 2 == 0;
  const float steps = static_cast<float>(size - 1) / static_cast<float>(2 * spacing);
  return (2 * static_cast<std::int64_t>(std::ceil(even ? steps + 0.5F : steps))) + (even ? 2 : 3);
}

void move_points(const Tensor& points, const Affine& map) {
  auto* xs = points.data<float>();
  auto* ys = xs + (points.size() / 2);
  for (std::int64_t i = 0; i < points.size() / 2; ++i) {
    const auto moved = [&](int row) {
      return static_cast<float>((map(row, 0) * xs[i]) + (map(row, 1) * ys[i]) + map(row, 3));
    };
    std::tie(xs[i], ys[i]) = std::pair(moved(0), moved(1));
  }
}

}  // namespace

void Elastic::apply(Sample& sample, Run& run) const {
  const std::string* first = first_key(sample);
  if (first == nullptr) return;
  require_one_grid(sample, *first);
  std::optional<Dims> size;
  std::optional<Deformation> deformation;
  std::optional<Regrid::Bend> bend;
  for_each_source(sample, run, [&](Image& image, int k) {
    const Dims source = image.spatial_shape();
    const Affine affine = image.meta.affine;
    if (!size) {
      const int rank = source.size();
      detail::require(rank == rank_ || rank_ == kAnyRank, "expected ", rank_,
                      " spatial axes, got the spatial shape ", source);
      size = resolve_sizes("spatial_size", size_, source);
      const auto matrix = [&](const detail::AffineParameters& parameters) {
        detail::note_parameters(parameters, rank, run);
        return in_millimetres_ ? detail::in_voxels(parameters.matrix(rank), affine, rank)
                               : parameters.matrix(rank);
      };
      const bool fired = fires();
      if (fired || is_dictionary_form()) deformation = draw(fired, *size, matrix, run);
    }
    if (!deformation && *size == source) {
      detail::skip_resampling(image.plan, sampler(k, run), run);
      return;
    }
    if (deformation && (!bend || bend->field.tensor.device() != image.plan.device()))
      bend = deformation->bend(image.plan.device());
    const Affine centred = deformation ? deformation->centred : Affine{};
    Regrid regrid =
        detail::centred_regrid(centred, source, *size, sampler(k, run), DType::kFloat64, run);
    if (bend) regrid.exactly = nullptr;
    regrid.bend = bend;
    detail::deform(image, std::move(regrid), run);
  });
}

Rand2DElastic::Rand2DElastic(const Options& options)
    : Elastic(kName, options, 2, /*helpers=*/2), spacing_(options.spacing) {
  spacing_.require_one_each(name() + ": spacing", 2, "axes");
  if (!(spacing_[0] >= 1 && spacing_[1] >= 1 && spacing_[0] + spacing_[1] < kMaxAxisLength)) {
    const bool is_too_fine = spacing_[0] < 1 || spacing_[1] < 1;
    detail::fail(is_too_fine ? ErrorKind::kUnsupported : ErrorKind::kValue, name(),
                 ": spacing must be at least one pixel, got ", detail::encode(spacing_));
  }
}

Tensor Rand2DElastic::draw_control_points(const Dims& size, Run& run) const {
  Random& random = draws()->helper(0);
  const Dims shape{2, count_control_points(size[0], spacing_[0]),
                   count_control_points(size[1], spacing_[1])};
  Tensor points = Tensor::empty(shape, DType::kFloat32);
  const std::span values(points.data<float>(), points.size());
  for (float& value : values) value = static_cast<float>(random.normal());
  const double magnitude = magnitudes().draw(random);
  run.note_draw("magnitude", magnitude);
  for (std::int64_t i = 0; i < points.size(); ++i) {
    const Dims place = unravel(i, shape);
    const auto axis = static_cast<int>(place[0]);
    const double from_centre =
        static_cast<double>(place[axis + 1]) - (static_cast<double>(shape[axis + 1] - 1) / 2);
    values[i] = static_cast<float>((from_centre * spacing_[axis]) + (magnitude * values[i]));
  }
  return points;
}

std::optional<Elastic::Deformation> Rand2DElastic::draw(bool fired, const Dims& size,
                                                        const Matrix& matrix, Run& run) const {
  // MONAI first draws a move for every pixel, a magnitude and a map, and uses none of them.
  draws()->parameters();
  for (std::int64_t i = 0; exact_fields() && i < 2 * size.product(); ++i)
    draws()->helper(0).normal();
  draws()->helper(0).real();
  ranges().draw(draws()->helper(1));
  if (!fired) return std::nullopt;

  const Tensor points = draw_control_points(size, run);
  move_points(points, matrix(ranges().draw(draws()->helper(1))));
  const auto bend = [=, this, &run](Device device) {
    // The middle of the control grid, after it has been enlarged to whole pixels.
    const Dims control = points.shape().without(0);
    Dims enlarged;
    for (int axis = 0; axis < 2; ++axis)
      enlarged.push_back(
          static_cast<std::int64_t>(static_cast<double>(control[axis]) * spacing_[axis]));
    Plan field(run.context().transfer(points, device));
    detail::resample(field,
                     detail::resizing(control, enlarged, {.interpolation = Interpolation::kCubic},
                                      DType::kFloat32, run),
                     run);
    for (int axis = 0; axis < 2; ++axis)
      field.crop(axis + 1, (enlarged[axis] / 2) - (size[axis] / 2), size[axis]);
    return Regrid::Bend{.field = field.make_contiguous(run)};
  };
  return Deformation{.centred = detail::no_position(2), .bend = bend};
}

Rand3DElastic::Rand3DElastic(const Options& options)
    : Elastic(kName, options, 3, /*helpers=*/1),
      sigmas_(Interval::pair(name() + ": sigma_range", options.sigma_range)) {
  require_argument(sigmas_.lowest() >= 0, "sigma_range cannot be negative, got ", sigmas_.lowest());
}

std::optional<Elastic::Deformation> Rand3DElastic::draw(bool fired, const Dims& size,
                                                        const Matrix& matrix, Run& run) const {
  Random& random = draws()->parameters();
  const RandomField noise(RandomField::Kind::kUniform, size.with(0, 3), random);
  const double magnitude = magnitudes().draw(random);
  const double sigma = sigmas_.draw(random);
  ranges().draw(draws()->helper(0));  // MONAI uses its second draw.
  if (!fired) return std::nullopt;

  run.note_draw("sigma", sigma);
  run.note_draw("magnitude", magnitude);
  const Affine centred = matrix(ranges().draw(draws()->helper(0)));
  const auto bend = [=, &run](Device device) {
    Plan field = noise.as_plan(device, run, 2, -1);
    filter(field, std::vector(3, gaussian_weights(sigma, Gaussian::kIntegrated, 3)),
           Boundary::kConstant, run);
    return Regrid::Bend{
        .field = field.make_contiguous(run),
        .gain = centred *
                detail::AffineParameters{.scale = {magnitude, magnitude, magnitude}}.matrix(3)};
  };
  return Deformation{.centred = centred, .bend = bend};
}

}  // namespace voxaug
