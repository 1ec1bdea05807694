#include "voxaug/post/holes.h"

#include <algorithm>
#include <cmath>

#include "voxaug/kernels/absorb.h"
#include "voxaug/plan/formula.h"
#include "voxaug/plan/parts.h"
#include "voxaug/plan/statistics.h"
#include "voxaug/primitives/census.h"
#include "voxaug/primitives/components.h"

namespace voxaug {
namespace {

/// In place, on a plan that has memory of its own.
void absorb_into(double number, detail::AbsorbJob job, Plan& label, Run& run) {
  const auto [voxels, ready] = label.make_contiguous(run);
  job.label = voxels.data();
  job.dtype = voxels.dtype();
  job.class_bits = detail::bits_of(number, voxels.dtype());
  job.channels = voxels.shape()[0];
  job.rank = voxels.rank() - 1;
  std::ranges::copy_backward(voxels.shape().without(0), job.shape.end());
  detail::require(job.words() <= detail::AbsorbJob::kMostWords, "the shape ", voxels.shape(),
                  " is too large to find its components");
  label = Plan(voxels, run.push(ready, voxels.device(), job, {.writes = {voxels}}));
}

}  // namespace

void FillHoles::apply(Sample& sample, Run& run) const {
  for_each_image(sample, run, [&](Image& image, int) {
    Plan& label = image.plan;
    detail::AbsorbJob job;
    job.connectivity = detail::checked_connectivity(
        options_.connectivity == 0 ? std::nullopt : options_.connectivity, image.spatial_shape());
    if (label.shape().product() == 0) return;
    const Each<int> given = options_.applied_labels.value_or(Each<int>());
    std::vector<double> classes(given.begin(), given.end());
    if (image.channels() > 1) {
      const DType dtype = label.dtype();
      for (const int channel : given)
        detail::require(channel >= 0 && channel < image.channels(),
                        "applied_labels names the channel ", channel, ", but the label has ",
                        image.channels());
      for_each_channel(label, run, [&](Plan& mask, int channel) {
        if (channel == 0 || (!given.empty() && std::ranges::count(given, channel) == 0)) return;
        mask.cast(run, DType::kBool);
        absorb_into(1, job, mask, run);
        mask.cast(run, dtype);
      });
      return;
    }
    label.detach();
    if (given.empty() && label.dtype() == DType::kBool) {
      classes = {1};
    } else if (given.empty()) {
      for (const detail::ClassExtent& found : detail::classes_in(label, run))
        classes.push_back(found.value);
    }
    std::ranges::sort(classes);
    const auto [lowest, highest] = range_of(label.dtype());
    for (const double number : classes) {
      if (number != 0 && number >= lowest && number <= highest)
        absorb_into(number, job, label, run);
    }
  });
}

RemoveSmallObjects::RemoveSmallObjects(Options options)
    : KeyedTransform(kName, options), options_(std::move(options)) {
  require_argument(options_.min_size >= 0, "min_size cannot be ", options_.min_size);
  require_argument(options_.connectivity >= 1, "connectivity must be at least 1, got ",
                   options_.connectivity);
}

double RemoveSmallObjects::largest_removed(const Image& image, Run& run) const {
  double size = options_.min_size;
  if (options_.pixdim && (!options_.by_measure || image.meta.has_geometry()))
    warn_once(run, "pixdim",
              "pixdim is used only with by_measure, and for an array without an affine");
  if (options_.by_measure) {
    const bool has_affine = image.meta.has_geometry();
    if (!has_affine && !options_.pixdim)
      warn(run, "a bare array has no affine, so voxels of 1 mm are assumed");
    const Each<double> spacing = options_.pixdim.value_or(1.0);
    if (!has_affine) spacing.require_one_each("pixdim", image.spatial_rank(), "spatial axes");
    double voxel = 1;
    for (int axis = 0; axis < image.spatial_rank(); ++axis)
      voxel *= has_affine ? image.meta.affine.spacing(axis) : spacing[axis];
    detail::require(voxel > 0, "a voxel has the measure ", voxel);
    size = std::ceil(size / voxel);
  }
  return options_.keeps_equal ? std::ceil(size) - 1 : size;
}

void RemoveSmallObjects::apply(Sample& sample, Run& run) const {
  static const Formula kPositive("x > 0");
  static const Formula kMasked("x * mask");
  for_each_item(sample, [&](Item& item, int) {
    Plan& label = as_image(item).plan;
    const DType dtype = label.dtype();
    detail::spatial_rank(label);
    const double largest = largest_removed(as_image(item), run);
    if (label.shape().product() == 0) return;
    label.make_contiguous(run);
    Plan mask = label;
    const Tensor figures = run.read(Statistics::of(mask, run, {}).copy(run).tensor);
    const auto figure = [&](Statistic statistic) {
      return figures.at<double>({0, static_cast<int>(statistic)});
    };
    if (figure(Statistic::kRange) == 0) return;

    if (options_.independent_channels && figure(Statistic::kHighest) > 1) {
      detail::require(figure(Statistic::kLowest) > -1, "a label cannot hold ",
                      figure(Statistic::kLowest));
      if (is_floating(dtype)) label.cast(run, DType::kInt32);
      std::vector<detail::Pairing> small;
      for (const auto& [value, voxels, box] : detail::classes_in(label, run)) {
        if (static_cast<double>(voxels) <= largest) small.push_back({.from = value, .to = 0});
      }
      label.look_up(run, std::move(small));
      label.cast(run, dtype);
      return;
    }
    mask = label;
    options_.independent_channels ? mask.cast(run, DType::kBool) : mask.apply(run, kPositive);
    mask.detach();
    detail::AbsorbJob job;
    job.connectivity = std::min(options_.connectivity, label.rank());
    job.largest = static_cast<int>(std::min<double>(largest, kMaxAxisLength));
    if (job.largest > 0) absorb_into(0, job, mask, run);
    if (options_.independent_channels) {
      label = mask;
    } else {
      label.apply(run, kMasked, {{"mask", &mask}});
    }
    label.cast(run, dtype);
  });
}

}  // namespace voxaug
