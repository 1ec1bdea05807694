#include "voxaug/crop/grid_patch.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "voxaug/plan/statistics.h"

namespace voxaug {
namespace {

/// With a row for each axis, and a column for each of `columns`.
Tensor as_columns(const std::vector<Dims>& columns, int rank) {
  Tensor table = Tensor::empty({rank, std::ssize(columns)}, DType::kInt64);
  for (std::int64_t i = 0; i < table.size(); ++i)
    table.data<std::int64_t>()[i] =
        columns[i % std::ssize(columns)][static_cast<int>(i / std::ssize(columns))];
  return table;
}

std::vector<double> sums_of(std::vector<Plan> patches, Run& run) {
  const auto voxels = static_cast<double>(patches.front().shape().product());
  const bool is_whole = !is_floating(patches.front().dtype());
  Plan stack = Plan::concatenate(run, patches);
  const Tensor figures =
      run.read(Statistics::of(stack, run, {.channel_wise = true}).copy(run).tensor);
  std::vector<double> sums(patches.size());
  for (std::int64_t i = 0; i < std::ssize(sums); ++i) {
    const double sum = voxels * figures.at<double>({i, static_cast<int>(Statistic::kMean)});
    sums[i] = std::isnan(sum) ? std::numeric_limits<double>::infinity()
              : is_whole      ? std::round(sum)
                              : sum;
  }
  return sums;
}

}  // namespace

GridPatch::GridPatch(const Options& options) : GridPatch(kName, options) {
  options_.offset = options.offset;
  require_argument(options.sort_fn != PatchOrder::kRandom, "sort_fn='random' needs RandGridPatch");
  require_argument(!options.offset || options.offset->size() <= options.patch_size.size(),
                   "offset has more axes than patch_size");
}

void GridPatch::check_arguments() const {
  const int count = options_.num_patches.value_or(0);
  require_argument(count >= 0 && count <= detail::kMostPatches, "num_patches must be from 0 to ",
                   detail::kMostPatches, ", got ", count);
  require_argument(options_.patch_size.size() <= 3, "patch_size has more than three axes");
  for (const double share : options_.overlap)
    require_argument(share < 1 && std::isfinite(share), "overlap must be a share below 1, got ",
                     share);
}

Dims GridPatch::patch_in(const Dims& shape) const {
  const int count = options_.patch_size.size();
  detail::require(count <= shape.size(), "patch_size has ", count,
                  " axes, but the spatial shape is ", shape);
  return resolve_sizes("patch_size", options_.patch_size, Dims(std::span(shape.begin(), count)));
}

std::vector<Dims> GridPatch::starts_in(const Dims& shape, const Dims& size,
                                       const Dims& offset) const {
  // MONAI wants an overlap for the channels too.
  const int unused = options_.overlap.size() == shape.size() + 1 ? 1 : 0;
  options_.overlap.require_one_each("overlap", shape.size() + unused, "axes");
  Dims counts = Dims::filled(shape.size(), 1);
  Dims steps = counts;
  for (int axis = 0; axis < offset.size(); ++axis) {
    const double step =
        std::nearbyint(static_cast<double>(size[axis]) * (1 - options_.overlap[axis + unused]));
    detail::require(step >= 1 && offset[axis] >= (options_.pad_mode ? -size[axis] : 0),
                    "patches of ", size, " cannot start at ", offset, " and overlap by ",
                    detail::encode(options_.overlap));
    steps[axis] = static_cast<std::int64_t>(std::min<double>(step, kMaxAxisLength));
    const std::int64_t room = shape[axis] - (options_.pad_mode ? 1 : size[axis]) - offset[axis];
    counts[axis] = room < 0 ? 0 : (room / steps[axis]) + 1;
  }
  detail::require(counts.product() >= 1 && counts.product() <= detail::kMostPatches,
                  "the spatial shape ", shape, " holds ", counts.product(), " patches from ",
                  offset, " on; expected 1 to ", detail::kMostPatches);
  std::vector<Dims> starts(counts.product());
  for (std::int64_t i = 0; i < counts.product(); ++i) {
    starts[i] = unravel(i, counts);
    for (int axis = 0; axis < offset.size(); ++axis)
      starts[i][axis] = offset[axis] + (starts[i][axis] * steps[axis]);
  }
  return starts;
}

std::vector<int> GridPatch::chosen(std::vector<Plan> patches, Run& run) const {
  std::vector<int> order(patches.size());
  std::iota(order.begin(), order.end(), 0);
  const std::size_t most = options_.num_patches.value_or(0);
  const bool sorts = most > 0 && options_.sort_fn && options_.sort_fn != PatchOrder::kRandom;
  const std::vector<double> sums =
      sorts || options_.threshold ? sums_of(std::move(patches), run) : std::vector<double>();
  if (options_.threshold)
    std::erase_if(order, [&](int i) { return sums[i] >= options_.threshold; });
  const double sign = options_.sort_fn == PatchOrder::kHighestFirst ? -1 : 1;
  if (sorts) std::ranges::stable_sort(order, {}, [&](int i) { return sign * sums[i]; });
  if (most > 0 && options_.sort_fn == PatchOrder::kRandom) draws()->inner().shuffle(order);
  if (most > 0 && most < order.size()) order.resize(most);
  return order;
}

void GridPatch::cut(Image& image, const Dims& offset, Run& run) const {
  const Dims shape = image.spatial_shape();
  const Dims named = patch_in(shape);
  Dims size = shape;
  Dims margin = Dims::filled(shape.size(), 0);
  for (int axis = 0; axis < named.size(); ++axis) {
    size[axis] = std::min(named[axis], shape[axis]);
    if (options_.pad_mode) margin[axis] = size[axis];
  }
  const std::vector<Dims> starts = starts_in(shape, size, offset);
  Image padded = image;
  padder_.pad(padded, {margin, margin}, 0, run);
  if (!padded.plan.is_view()) padded.plan.flush(run);
  std::vector<Plan> patches(starts.size(), padded.plan);
  for (std::size_t i = 0; i < starts.size(); ++i) {
    for (int axis = 0; axis < shape.size(); ++axis)
      patches[i].crop(axis + 1, starts[i][axis] + margin[axis], size[axis]);
    patches[i].insert_first_axis(run);
  }

  std::vector<Plan> kept;
  std::vector<Dims> locations;
  for (const int i : chosen(patches, run)) {
    kept.push_back(patches[i]);
    locations.push_back(starts[i]);
  }
  const std::int64_t missing =
      options_.threshold
          ? 0
          : std::max<std::int64_t>(options_.num_patches.value_or(0) - std::ssize(kept), 0);
  kept.push_back(Plan::filled(run, image.plan.device(),
                              size.with(0, image.channels()).with(0, missing), image.plan.dtype(),
                              options_.constant_values.value_or(0)));
  locations.resize(locations.size() + missing, Dims::filled(shape.size(), 0));
  image.plan = Plan::concatenate(run, kept);
  Value::set(image.meta.notes, "location", as_columns(locations, shape.size()));
  Value::set(image.meta.notes, "count", locations.size());
  Value::set(image.meta.notes, "spatial_shape",
             as_columns(std::vector(locations.size(), named), named.size()));
  Value::set(image.meta.notes, "offset", offset);
}

void GridPatch::cut(Sample& sample, const Dims& offset, Run& run) const {
  for_each_image(sample, run, [&](Image& image, int) {
    detail::require(!image.movement,
                    "boxes or points are attached to it, and cannot follow a stack of patches");
    cut(image, offset, run);
  });
}

void GridPatch::apply(Sample& sample, Run& run) const {
  Dims offset = Dims::filled(options_.patch_size.size(), 0);
  if (options_.offset) std::ranges::copy(*options_.offset, offset.begin());
  cut(sample, offset, run);
}

RandGridPatch::RandGridPatch(const Options& options)
    : GridPatch(kName, options), least_(options.min_offset.value_or(0)), most_(options.max_offset) {
  make_random();
  least_.require_one_each(name() + ": min_offset", options.patch_size.size(), "axes");
  if (most_) most_->require_one_each(name() + ": max_offset", options.patch_size.size(), "axes");
}

void RandGridPatch::apply(Sample& sample, Run& run) const {
  const std::optional<Dims> shape = first_shape(sample);
  if (!shape) return;
  Dims offset = patch_in(*shape);
  for (int axis = 0; axis < offset.size(); ++axis) {
    const std::int64_t rest = (*shape)[axis] % std::max<std::int64_t>(offset[axis], 1);
    offset[axis] = draws()->inner().between(least_[axis], most_ ? (*most_)[axis] : rest);
  }
  run.note_draw("offset", offset);
  cut(sample, offset, run);
}

}  // namespace voxaug
