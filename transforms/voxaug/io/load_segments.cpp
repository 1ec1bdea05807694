#include "voxaug/io/load_segments.h"

#include <cmath>
#include <set>

#include "voxaug/formats/file.h"
#include "voxaug/io/image_file.h"
#include "voxaug/io/loaded.h"
#include "voxaug/pipeline/value_checks.h"
#include "voxaug/primitives/channel_axis.h"
#include "voxaug/primitives/sampling.h"

namespace voxaug {
namespace {

/// In RAS, with three axes. The image may still have its axes in the order of its file.
Grid grid_in_space(const Image& image) {
  detail::require(image.meta.has_geometry(),
                  "the image is a bare array, which has no place in the world");
  Dims shape = image.plan.shape();
  if (image.meta.file_shape != shape) shape = image.spatial_shape();
  while (shape.size() > 3) shape = shape.without(3);
  while (shape.size() < 3) shape.push_back(1);
  const Affine& affine = image.meta.affine;
  return {.shape = shape, .affine = image.meta.lps ? detail::swap_lps_and_ras(affine) : affine};
}

/// Whether the centres of all voxels of `inner` lie within a voxel of `outer`.
bool lies_within(const Grid& inner, const Grid& outer) {
  const Affine to_outer = solve(outer.affine, inner.affine);
  for (int row = 0; row < 3; ++row) {
    double lowest = to_outer(row, 3);
    double highest = lowest;
    for (int axis = 0; axis < 3; ++axis) {
      const double reach = to_outer(row, axis) * static_cast<double>(inner.shape[axis] - 1);
      (reach < 0 ? lowest : highest) += reach;
    }
    if (lowest < -0.75 || highest > static_cast<double>(outer.shape[row]) - 0.25) return false;
  }
  return true;
}

}  // namespace

LoadSegments::LoadSegments(Options options)
    : KeyedTransform(kName, options), options_(std::move(options)) {
  if (!options_.segments) return;
  const Each<std::string>& names = *options_.segments;
  require_argument(!names.empty() && names.size() <= 0xFFFF &&
                       std::cmp_equal(std::set(names.begin(), names.end()).size(), names.size()),
                   "segments needs one or more names that differ, got ", detail::encode(names));
}

void LoadSegments::apply(Sample& sample, Run& run) const {
  for_each_item(sample, [&](Item& item, int k) {
    const auto* name = std::get_if<Value>(&item);
    if (name == nullptr)
      detail::fail(ErrorKind::kType, "expected a file name, got ", item.describe());
    const Image& image = sample.image(options_.image_key);
    const Grid grid = grid_in_space(image);
    const std::string path = detail::expand_home(detail::decoded<std::string>(*name));
    StoredImage stored = detail::read_image_file(
        path, {.segments =
                   SegmentChoice{.names = options_.segments.value_or(Each<std::string>()).values(),
                                 .allow_missing = options_.allow_missing_segments,
                                 .as_classes = options_.as_classes,
                                 .grid = grid}});
    detail::require(Value(stored.header).find("segment_names") != nullptr, path,
                    ": it is no DICOM SEG or RTSTRUCT; LoadImaged reads it");
    // The fractions are scaled last, so that bytes are resampled.
    const double slope = std::exchange(stored.slope, 1);
    Image label = detail::plan_load(path, std::move(stored), run);
    detail::move_channels_first(label, {options_.as_classes ? std::nullopt : std::optional(-1)},
                                run);
    if (!lies_within(label.grid(), grid))
      warn(run,
           path + ": its frames reach beyond the image, and are cut off there; is that its image?");
    const DType stored_type = label.plan.dtype();
    detail::resample_to_grid(label, grid,
                             {.interpolation = Interpolation::kNearest, .padding = Padding::kZeros},
                             DType::kFloat64, run);
    label.plan.cast(run, slope == 1 ? stored_type : DType::kFloat64);
    if (slope != 1) label.plan.apply(run, Plan::Op::kDivide, std::round(1 / slope));
    if (options_.dtype) {
      const detail::ValueChecks checks(*this, keys()[k], run);
      checks.expect_whole_for(label.plan, *options_.dtype);
      checks.cast(label.plan, *options_.dtype);
    }
    label.plan.detach();
    if (image.plan.rank() == (image.meta.file_shape == image.plan.shape() ? 2 : 3))
      label.plan.remove_axis(run, 3);
    label.meta.affine = image.meta.affine;
    label.meta.lps = image.meta.lps;
    label.meta.channels_first_rank = label.plan.rank();
    label.meta.channel_dim = ChannelDim{0};
    detail::note_origin(label, ImageReader::kItk, label.spatial_rank(), ChannelDim{0});
    if (image.meta.carrier.is_always_traced()) run.object_model().wrap_loaded(label);
    item = std::move(label);
  });
}

}  // namespace voxaug
