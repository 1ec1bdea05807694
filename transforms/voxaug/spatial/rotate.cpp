#include "voxaug/spatial/rotate.h"

#include <cmath>

#include "voxaug/primitives/matrices.h"
#include "voxaug/primitives/tables.h"

namespace voxaug {
namespace {

/// The size of the box around `shape` after `map`.
Dims turned_shape(const Dims& shape, const Affine& map) {
  Dims turned;
  for (int row = 0; row < shape.size(); ++row) {
    double length = 0;
    for (int column = 0; column < shape.size(); ++column)
      length += std::abs(map(row, column)) * static_cast<double>(shape[column]);
    detail::require(length < kMaxAxisLength, "the turned image would have ", length,
                    " voxels on an axis");
    turned.push_back(static_cast<std::int64_t>(std::floor(length + 0.5)));
  }
  return turned;
}

Interval angle_range(const std::string& argument, const Each<double>& ends) {
  return ends.size() == 1 ? Interval(argument, ends[0]).sorted() : Interval(argument, ends);
}

}  // namespace

Rotate::Rotate(const Options& options) : Rotate(kName, options) {
  detail::check_rotate_order(name(), options.rotate_order);
  angles_ = options.angle;
  order_ = options.rotate_order;
}

void Rotate::rotate(Image& image, const std::vector<double>& angles, int k, Run& run) const {
  const Dims source = image.spatial_shape();
  Affine turn = detail::AffineParameters{.rotate = angles}.matrix(source.size(), order_);
  if (in_millimetres_) turn = detail::in_voxels(turn, image.meta.affine, source.size());
  // MONAI measures the box with the map from new voxels to old. Only its opposite holds all of a
  // turn in millimetres.
  const Dims target =
      keeps_size_ ? source : turned_shape(source, in_millimetres_ ? solve(turn, {}) : turn);

  Sampler how = sampler(k, run);
  // MONAI takes these orders for torch's modes.
  if (how.interpolation == Interpolation::kSpline1) how.interpolation = Interpolation::kLinear;
  if (how.interpolation == Interpolation::kSpline3 && source.size() == 2)
    how.interpolation = Interpolation::kCubic;
  const Affine to_source = detail::about_centres(turn, source, target);
  const DType ties = precision(k);
  const auto exactly = [&](Plan& plan) {
    return detail::sample_aligned(plan, target, to_source, how, ties, run);
  };
  resample(image, kName,
           {.shape = target, .to_source = to_source, .sampler = how, .exactly = exactly}, run);
}

void Rotate::apply(Sample& sample, Run& run) const {
  for_each_source(sample, run, [&](Image& image, int k) {
    const int count = image.spatial_rank() == 3 ? 3 : 1;
    angles_.require_one_each("angle", count, "planes");
    rotate(image, angles_.is_single() ? std::vector(count, angles_[0]) : angles_.values(), k, run);
  });
}

RandRotate::RandRotate(const Options& options)
    : Rotate(kName, options),
      ranges_{angle_range(name() + ": range_x", options.range_x),
              angle_range(name() + ": range_y", options.range_y),
              angle_range(name() + ": range_z", options.range_z)} {
  make_gated(options.prob);
}

void RandRotate::apply(Sample& sample, Run& run) const {
  const auto angles = draws()->gate_with_steady_draw(probability(), [&](Random& random) {
    return std::vector{ranges_[0].draw(random), ranges_[1].draw(random), ranges_[2].draw(random)};
  });
  if (angles) run.note_draw("angle", angles);
  for_each_source(sample, run, [&](Image& image, int k) {
    angles ? rotate(image, *angles, k, run)
           : detail::skip_resampling(image.plan, sampler(k, run), run);
    record_random(image, name(), angles.has_value());
  });
}

}  // namespace voxaug
