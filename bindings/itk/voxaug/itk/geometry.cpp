#include "voxaug/itk/geometry.h"

#include <itkImageBase.h>

#include <cmath>
#include <limits>

#include "voxaug/formats/stored_image.h"

namespace voxaug::detail {
namespace {

Affine starting_at(const Dims& voxel, double sign) {
  Affine shift;
  for (int axis = 0; axis < voxel.size(); ++axis)
    shift(axis, 3) = sign * static_cast<double>(voxel[axis]);
  return shift;
}

/// The length of a column, changed by at most 2e-11 of itself if that lets direction times spacing
/// give the column back exactly. The last bits of an affine decide the ties of a later resampling.
double spacing_of(const Affine& affine, int axis) {
  const double length = affine.spacing(axis);
  // Growing steps, because the roundings of neighbouring lengths can be alike for a long way.
  for (int step = 0; step < 256; ++step) {
    const double spacing = length * (1 + (step * step * std::numeric_limits<double>::epsilon()));
    const auto survives = [&](int row) {
      return affine(row, axis) / spacing * spacing == affine(row, axis);
    };
    if (survives(0) && survives(1) && survives(2)) return spacing;
  }
  return length;
}

template <unsigned kRank>
Grid grid_of(const ::itk::ImageBase<kRank>& image, ItkRegion which) {
  const auto& region =
      which == ItkRegion::kLargest ? image.GetLargestPossibleRegion() : image.GetBufferedRegion();
  Dims shape{image.GetNumberOfComponentsPerPixel()};
  Dims start;
  Affine lps;
  for (unsigned axis = 0; axis < kRank; ++axis) {
    shape.push_back(static_cast<std::int64_t>(region.GetSize(axis)));
    start.push_back(region.GetIndex(axis));
    for (unsigned row = 0; row < kRank; ++row)
      lps(row, axis) = image.GetDirection()(row, axis) * image.GetSpacing()[axis];
    lps(axis, 3) = image.GetOrigin()[axis];
  }
  return {.shape = shape, .affine = swap_lps_and_ras(lps * starting_at(start, 1), kRank)};
}

template <unsigned kRank>
void describe(const Image& image, ::itk::ImageBase<kRank>& target, const Dims& start) {
  const Dims shape = image.plan.shape();
  require(shape.size() == kRank + 1, "a ", kRank, "D ITK image needs channels and then ", kRank,
          " spatial axes, got the shape ", shape);
  target.SetNumberOfComponentsPerPixel(shape[0]);
  require(target.GetNumberOfComponentsPerPixel() == shape[0], "the shape ", shape, " has ",
          shape[0], " channels, but this type of pixel holds ",
          target.GetNumberOfComponentsPerPixel(), "; use itk::VectorImage");

  const Affine given = image.meta.has_geometry() ? image.meta.affine.restricted(kRank) : Affine{};
  const Affine lps =
      (image.meta.lps ? given : swap_lps_and_ras(given, kRank)) * starting_at(start, -1);
  ::itk::ImageRegion<kRank> region;
  typename ::itk::ImageBase<kRank>::PointType origin;
  typename ::itk::ImageBase<kRank>::SpacingType spacing;
  typename ::itk::ImageBase<kRank>::DirectionType direction;
  for (unsigned axis = 0; axis < kRank; ++axis) {
    region.SetSize(axis, shape[axis + 1]);
    region.SetIndex(axis, start.empty() ? 0 : start[axis]);
    origin[axis] = lps(axis, 3);
    spacing[axis] = spacing_of(lps, axis);
    for (unsigned row = 0; row < kRank; ++row)
      direction(row, axis) = lps(row, axis) / spacing[axis];
  }
  require(lps.is_finite() && std::abs(vnl_determinant(direction.GetVnlMatrix())) > 0,
          "ITK needs an affine that is finite and invertible, got ", given);
  target.SetLargestPossibleRegion(region);
  target.SetOrigin(origin);
  target.SetSpacing(spacing);
  target.SetDirection(direction);
}

/// Calls `visit` with `image` as the `itk::ImageBase` that it is.
template <unsigned kRank = 3, class Object, class Visitor>
auto visit_image(Object& image, const Visitor& visit) {
  using Base = ::itk::ImageBase<kRank>;
  using Wanted = std::conditional_t<std::is_const_v<Object>, const Base, Base>;
  if constexpr (kRank > 1) {
    if (dynamic_cast<Wanted*>(&image) == nullptr) return visit_image<kRank - 1>(image, visit);
  }
  return visit(dynamic_cast<Wanted&>(image));
}

}  // namespace

Grid itk_grid(const ::itk::DataObject& image, ItkRegion region) {
  return visit_image(image, [&](const auto& base) { return grid_of(base, region); });
}

void describe_to_itk(const Image& image, ::itk::DataObject& target, const Dims& start) {
  visit_image(target, [&](auto& base) { describe(image, base, start); });
}

void copy_itk_grid(const ::itk::DataObject& source, ::itk::DataObject& target,
                   std::int64_t channels) {
  target.CopyInformation(&source);
  visit_image(target, [&](auto& base) { base.SetNumberOfComponentsPerPixel(channels); });
}

bool are_aligned(const Affine& a, const Affine& b) { return solve(a, b).is_close(Affine{}, 1e-3); }

}  // namespace voxaug::detail
