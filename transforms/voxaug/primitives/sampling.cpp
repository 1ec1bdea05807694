#include "voxaug/primitives/sampling.h"

#include <algorithm>
#include <utility>

#include "voxaug/plan/filtering.h"
#include "voxaug/primitives/coarse_field.h"
#include "voxaug/primitives/matrices.h"
#include "voxaug/primitives/tables.h"

namespace voxaug::detail {
namespace {

/// The limit on an axis's length. A longer axis's table would take longer to build than the voxels.
constexpr std::int64_t kLongestResampled = 1 << 24;

Blend blend_of(const Sampler& sampler) {
  using enum Interpolation;
  if (sampler.interpolation == kLabel) return Blend::kVote;
  if (sampler.keeps_type()) return Blend::kNearest;
  if (sampler.interpolation == kLinear || sampler.interpolation == kSpline1) return Blend::kLinear;
  require(sampler.interpolation != kArea, "the mode 'area' is for Resize and Zoom");
  return sampler.interpolation == kCubic ? Blend::kCubic : Blend::kSpline;
}

Reader reader_for(const Sampler& sampler) {
  Reader reader{.blend = blend_of(sampler),
                .order = static_cast<std::uint8_t>(sampler.interpolation),
                .ties_to_even = !sampler.is_spline(),
                .fill = sampler.fill};
  const auto edges = [&](Boundary boundary, OutOfBounds out_of_bounds = OutOfBounds::kKeep) {
    reader.boundary = boundary;
    reader.out_of_bounds = out_of_bounds;
    return reader;
  };
  switch (sampler.padding) {
    case Padding::kZeros:
      if (sampler.is_spline()) return edges(Boundary::kReflect, OutOfBounds::kFill);
      break;
    case Padding::kBorder: return edges(Boundary::kEdge);
    case Padding::kReflection:
      return edges(sampler.align_corners && !sampler.is_spline() ? Boundary::kReflect
                                                                 : Boundary::kSymmetric);
    case Padding::kFading: break;
    case Padding::kMirror: return edges(Boundary::kReflect);
    case Padding::kWrap: return edges(Boundary::kWrap);
    case Padding::kPeriodic: return edges(Boundary::kReflect, OutOfBounds::kWrap);
  }
  return edges(Boundary::kConstant);
}

/// Replaces the voxels by their spline coefficients, and adjusts `to_source` for any padding.
void fit_spline(Plan& plan, const Reader& reader, Affine& to_source, Queue& queue) {
  const int rank = plan.rank() - 1;
  Boundary boundary = reader.boundary;
  plan.cast(queue, DType::kFloat32);
  // With constant or edge padding, the coefficients need this many voxels to converge.
  constexpr int kMargin = 12;
  if (boundary == Boundary::kConstant || boundary == Boundary::kEdge) {
    plan.pad(queue, Dims::filled(rank, kMargin), Dims::filled(rank, kMargin), boundary,
             reader.fill);
    for (int axis = 0; axis < rank; ++axis) to_source(axis, 3) += kMargin;
    boundary = Boundary::kReflect;
  }
  const std::vector kernels(rank, spline_prefilter(reader.order));
  const auto fit = [=](Plan& voxels, Queue& later) { filter(voxels, kernels, boundary, later); };
  const bool by_slabs = plan.is_deferred() && boundary != Boundary::kWrap;
  by_slabs ? plan.defer(fit, std::ssize(kernels[0]) / 2) : fit(plan, queue);
}

/// Composes `regrid` with the merged lazy steps, so that it resamples from the grid before them.
void join(Regrid& regrid, const Merge& merge, Queue& queue) {
  regrid.to_source = merge.to_source * regrid.to_source;
  Sampler& sampler = regrid.sampler;
  if (sampler.interpolation == Interpolation::kArea) sampler.interpolation = Interpolation::kLinear;
  if (regrid.keeps_view) sampler.padding = merge.padding.value_or(sampler.padding);
  if (merge.boundary) {
    sampler.padding = merge.boundary == Boundary::kEdge ? Padding::kBorder : Padding::kZeros;
    sampler.fill = merge.fill;
  }
  if (regrid.bend) {
    regrid.bend->gain = merge.to_source * regrid.bend->gain;
    return;
  }
  regrid.exactly = [&](Plan& plan) {
    return sample_aligned(plan, regrid.shape, regrid.to_source, regrid.sampler, DType::kFloat64,
                          queue);
  };
}

bool is_diagonal(const Affine& map) {
  for (int row = 0; row < 3; ++row) {
    for (int column = 0; column < 3; ++column) {
      if (row != column && map(row, column) != 0) return false;
    }
  }
  return true;
}

/// The coordinate of sample i with MONAI's rounding: transformed in float32, then normalised to
/// [-1, 1] and back.
template <class Real>
double rounded_coordinate(const Affine& centred, int axis, int i, std::int64_t n, std::int64_t m) {
  const float from_centre = static_cast<float>(i) - (static_cast<float>(m - 1) / 2);
  const float moved = (static_cast<float>(centred(axis, axis)) * from_centre) +
                      static_cast<float>(centred(axis, 3));
  const Real unit = static_cast<Real>(moved) * static_cast<Real>(2.0 / static_cast<double>(n));
  return (((unit + 1) * static_cast<Real>(n)) - 1) / 2;
}

/// Nearest-neighbour sampling on a grid that is almost aligned with the source's axes, as when an
/// oblique scan gets a new spacing. With a float32 affine, whole planes of samples lie very close
/// to halfway between two voxels. Float64 can tell which voxel is nearer, but a plain warp would
/// treat these samples as ties.
bool sample_nearly_aligned(Plan& plan, const Dims& shape, Affine to_source, const Sampler& sampler,
                           Queue& queue) {
  constexpr double kFloat32Noise = 1e-5;
  constexpr double kFloat64Noise = 1e-14;
  if (!sampler.is_nearest() || !fits_tables(sampler)) return false;
  // An axis that is independent of the others has exact ties, so a table resamples it first.
  Affine by_tables;
  Dims between = plan.shape().without(0);
  for (int axis = 0; axis < shape.size(); ++axis) {
    double coupling = 0;
    for (int other = 0; other < shape.size(); ++other) {
      if (other != axis)
        coupling = std::max(
            {coupling, std::abs(to_source(axis, other)), std::abs(to_source(other, axis))});
    }
    if (coupling > kFloat32Noise) return false;
    if (coupling > kFloat64Noise) continue;
    by_tables(axis, axis) = std::exchange(to_source(axis, axis), 1);
    by_tables(axis, 3) = std::exchange(to_source(axis, 3), 0);
    between[axis] = shape[axis];
  }
  if (by_tables != Affine{} &&
      !sample_aligned(plan, between, by_tables, sampler, DType::kFloat64, queue))
    return false;
  // The warp rounds up from this far below halfway. Shifting the grid back cancels that margin.
  constexpr double kTieWidth = double{kTieMargin} / kVoxel;
  for (int axis = 0; axis < shape.size(); ++axis) to_source(axis, 3) -= kTieWidth;
  Reader reader = reader_for(sampler);
  reader.ties_to_even = false;
  plan.warp(queue, WarpMap(shape, to_source, reader), 0);
  return true;
}

}  // namespace

void resample(Plan& plan, const Regrid& regrid, Queue& queue) {
  const Dims source = plan.shape();
  Tensor::bytes_for(regrid.shape.with(0, source[0]), DType::kFloat32);
  if (source[0] == 0) {  // The masks of no boxes.
    const DType dtype = regrid.sampler.keeps_type() ? plan.dtype() : DType::kFloat32;
    plan = Plan::filled(queue, plan.device(), regrid.shape.with(0, 0), dtype);
    return;
  }
  require(source.product() > 0 && regrid.shape.product() > 0 &&
              regrid.shape.size() == source.size() - 1,
          "cannot resample the shape ", source, " to the spatial shape ", regrid.shape);
  require(regrid.sampler.interpolation != Interpolation::kCubic || regrid.shape.size() == 2,
          "the mode 'bicubic' is for 2D, got the shape ", source, "; use 3 for a cubic spline");
  require(
      std::ranges::all_of(regrid.shape, [](auto length) { return length <= kLongestResampled; }),
      "a resampled axis can have at most ", kLongestResampled, " voxels, got the spatial shape ",
      regrid.shape);
  WarpMap::require_within_reach(regrid.shape, regrid.to_source);
  if (regrid.exactly && regrid.exactly(plan)) return;

  const Reader reader = reader_for(regrid.sampler);
  Affine to_source = regrid.to_source;
  if (reader.blend == Blend::kSpline) fit_spline(plan, reader, to_source, queue);
  WarpMap map(regrid.shape, to_source, reader);
  if (regrid.bend) {
    const auto& [field, gain, planes] = *regrid.bend;
    map.displace(field.tensor, gain,
                 planes ? queue.upload_constant(plan.device(), knots_of(*planes)) : nullptr);
    queue.hold(field.tensor);
  }
  plan.warp(queue, map, regrid.bend ? regrid.bend->field.ready : 0);
}

void resample(Image& image, Regrid regrid, Run& run) {
  const Affine to_previous = regrid.to_source;
  if (regrid.bend && image.movement)
    image.movement->bend = std::make_shared<Regrid::Bend>(with_all_planes(*regrid.bend, run));
  if (run.merges && image.merge) {
    const Merge& merge = *image.merge;
    const bool is_first =
        merge.to_source == Affine{} && merge.source->shape() == image.plan.shape();
    // Area averaging cannot be composed with other maps, so it is kept only if it is the first
    // step.
    if (!is_first || regrid.sampler.interpolation != Interpolation::kArea) {
      image.plan = *merge.source;
      join(regrid, merge, run);
    }
  }
  const Dims source = image.spatial_shape();
  resample(image.plan, regrid, run);
  image.move_grid(to_previous);
  if (image.movement && regrid.sampler.interpolation != Interpolation::kArea) {
    const Reader reader = reader_for(regrid.sampler);
    const Boundary shown =
        reader.out_of_bounds == OutOfBounds::kWrap ? Boundary::kWrap : reader.boundary;
    if (reader.out_of_bounds != OutOfBounds::kFill)
      image.movement->note_padding(shown, source, regrid.to_source);
  }
  if (image.merge && !regrid.keeps_view) image.merge->padding = regrid.sampler.padding;
  if (regrid.bend) image.restart_merge();
}

void deform(Image& image, Regrid regrid, Run& run) {
  const Affine affine = image.meta.affine;
  resample(image, std::move(regrid), run);
  image.meta.affine = affine;
}

void resample_to_grid(Image& image, const Grid& target, const Sampler& sampler, DType precision,
                      Run& run) {
  constexpr double kSameGrid = 1e-3;
  const Dims shape = image.spatial_shape();
  const int rank = shape.size();
  require(rank >= 2 && target.shape.size() == rank, "cannot resample the spatial shape ", shape,
          " to ", target.shape, "; expected channels and then two or three axes");
  require(precision == DType::kFloat32 || precision == DType::kFloat64,
          "dtype must be float32 or float64, got ", precision);
  const Affine to_source =
      solve(image.meta.affine.restricted(rank), target.affine.restricted(rank));
  // The grids are compared in voxels, because a thousandth of a world unit can be many voxels.
  if (shape == target.shape && to_source.is_close(Affine{}, kSameGrid)) {
    skip_resampling(image.plan, sampler, run);
    return;
  }
  const auto exactly = [&](Plan& plan) {
    return sample_aligned(plan, target.shape, to_source, sampler, precision, run) ||
           (precision == DType::kFloat64 &&
            sample_nearly_aligned(plan, target.shape, to_source, sampler, run));
  };
  resample(image,
           {.shape = target.shape, .to_source = to_source, .sampler = sampler, .exactly = exactly},
           run);
}

Regrid resizing(const Dims& from, const Dims& to, Sampler sampler, DType precision, Queue& queue) {
  // MONAI replaces these spline orders by torch's interpolation modes.
  using enum Interpolation;
  if (sampler.interpolation == kSpline0) sampler.interpolation = kNearestExact;
  if (sampler.interpolation == kSpline1) sampler.interpolation = kLinear;
  if (sampler.interpolation == kSpline3 && to.size() == 2) sampler.interpolation = kCubic;
  return {.shape = to,
          .to_source = resize_map(from, to, sampler.align_corners),
          .sampler = sampler,
          .keeps_view = sampler.padding == Padding::kBorder,
          .exactly = [=, &queue](Plan& plan) {
            return sample_resized(plan, to, sampler, precision, queue);
          }};
}

Regrid centred_regrid(const Affine& centred, const Dims& source, const Dims& target,
                      const Sampler& sampler, DType precision, Queue& queue) {
  Regrid regrid{
      .shape = target, .to_source = about_centres(centred, source, target), .sampler = sampler};
  if (!sampler.is_nearest() || !fits_tables(sampler) || !is_diagonal(centred)) return regrid;
  const auto coordinate =
      precision == DType::kFloat32 ? rounded_coordinate<float> : rounded_coordinate<double>;
  regrid.exactly = [=, &queue](Plan& plan) {
    std::vector<std::vector<double>> coordinates(target.size());
    for (int axis = 0; axis < target.size(); ++axis) {
      for (int i = 0; i < target[axis]; ++i)
        coordinates[axis].push_back(coordinate(centred, axis, i, source[axis], target[axis]));
    }
    sample_at(plan, target, sampler, coordinates, queue);
    return true;
  };
  return regrid;
}

void skip_resampling(Plan& plan, const Sampler& sampler, Queue& queue) {
  if (!sampler.keeps_type()) plan.cast(queue, DType::kFloat32);
}

}  // namespace voxaug::detail
