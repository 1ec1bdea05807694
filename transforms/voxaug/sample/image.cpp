#include "voxaug/sample/image.h"

#include <algorithm>

namespace voxaug {

using detail::require;

namespace {

/// Whether some of the voxels from `first` to `last` may lie among those of the merge's source.
bool may_show_source(const Merge& merge, const Dims& first, const Dims& last) {
  const Dims source = merge.source->shape().without(0);
  for (int row = 0; row < source.size(); ++row) {
    double lowest = merge.to_source(row, 3);
    double highest = lowest;
    for (int axis = 0; axis < first.size(); ++axis) {
      const double from = merge.to_source(row, axis) * static_cast<double>(first[axis]);
      const double to = merge.to_source(row, axis) * static_cast<double>(last[axis]);
      lowest += std::min(from, to);
      highest += std::max(from, to);
    }
    if (highest < 0 || lowest > static_cast<double>(source[row] - 1)) return false;
  }
  return true;
}

/// Whether a pad around `shape` covers anything that earlier steps cut off.
bool covers_source(const Merge& merge, const Dims& shape, const Dims& before, const Dims& after) {
  const auto slab_covers = [&](int axis, std::int64_t start, std::int64_t width) {
    Dims first = Dims::filled(shape.size(), 0);
    Dims last = shape;
    for (std::int64_t& size : last) --size;
    first[axis] = start;
    last[axis] = start + width - 1;
    return width > 0 && may_show_source(merge, first, last);
  };
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (slab_covers(axis, -before[axis], before[axis]) ||
        slab_covers(axis, shape[axis], after[axis]))
      return true;
  }
  return false;
}

}  // namespace

Image Image::from_source(std::shared_ptr<const Source> source, const Affine& affine) {
  Image image(Tensor(), affine);
  image.plan = Plan::from_source(std::move(source));
  return image;
}

int detail::spatial_rank(const Plan& plan) {
  if (plan.rank() < 2 || plan.rank() > 4) {
    detail::fail(plan.rank() < 2 ? ErrorKind::kValue : ErrorKind::kUnsupported,
                 "expected channels and then one to three spatial axes, got the shape ",
                 plan.shape());
  }
  return plan.rank() - 1;
}

Dims Image::spatial_shape() const {
  Dims shape = Dims::filled(detail::spatial_rank(plan), 0);
  for (int axis = 0; axis < shape.size(); ++axis) shape[axis] = plan.length(axis + 1);
  return shape;
}

std::int64_t Image::channels() const {
  require(plan.rank() > 0, "expected channels first, got a single number");
  return plan.shape()[0];
}

int spatial_axis_of(const Dims& shape, std::int64_t axis) {
  require(axis >= -shape.size() && axis < shape.size(), "the spatial shape ", shape,
          " has no axis ", axis);
  return static_cast<int>(axis < 0 ? axis + shape.size() : axis);
}

template <class Change>
void Image::change_maps(Change change) {
  has_moved = true;
  change(meta.affine);
  if (merge) change(merge->to_source);
  if (movement) change(movement->to_previous);
  if (movement && movement->tiling) change(movement->tiling->to_tile);
}

void Image::move_grid(const Affine& to_previous) {
  change_maps([&](Affine& map) { map = map * to_previous; });
}

void Image::move_origin(const Dims& voxel) {
  change_maps([&](Affine& map) {
    for (int row = 0; row < 3; ++row) {
      double shift = 0;
      for (int axis = 0; axis < voxel.size(); ++axis)
        shift += map(row, axis) * static_cast<double>(voxel[axis]);
      map(row, 3) += shift;
    }
  });
}

void Image::crop(const Dims& start, const Dims& size) {
  require(start.size() == spatial_rank() && size.size() == start.size(), "a crop of ", size,
          " from ", start, " does not fit the axes");
  for (int axis = 0; axis < start.size(); ++axis) plan.crop(axis + 1, start[axis], size[axis]);
  move_origin(start);
  if (merge) merge->is_cropped = true;
}

void Image::pad(Queue& queue, const Dims& before, const Dims& after, Boundary boundary,
                double fill) {
  require(before.size() == spatial_rank(), "a pad of ", before, " does not fit the axes");
  const Dims unpadded = plan.shape();
  plan.pad(queue, before, after, boundary, fill);
  if (plan.shape() == unpadded) return;
  if (movement) movement->note_padding(boundary, unpadded.without(0));
  // Reflecting and wrapping depend on where the edge is, which merged lazy steps do not remember.
  const bool is_plain = boundary == Boundary::kConstant || boundary == Boundary::kEdge;
  const bool restarts =
      merge && (!is_plain || covers_source(*merge, unpadded.without(0), before, after));
  Dims origin;
  for (const std::int64_t width : before) origin.push_back(-width);
  move_origin(origin);
  if (!merge) return;
  restarts ? restart_merge() : merge->pad(boundary, fill);
}

void Image::restart_merge() {
  if (merge) merge = {.source = std::make_shared<Plan>(plan), .is_cropped = merge->is_cropped};
}

void Image::flip(int axis) {
  const Dims shape = spatial_shape();
  axis = spatial_axis_of(shape, axis);
  plan.flip(axis + 1);
  Dims origin = Dims::filled(shape.size(), 0);
  origin[axis] = shape[axis] - 1;
  move_origin(origin);
  change_maps([&](Affine& map) {
    for (int row = 0; row < 3; ++row) map(row, axis) = 0 - map(row, axis);
  });
}

void Image::permute(Queue& queue, const Dims& order) {
  Dims with_channels{0};
  for (const std::int64_t axis : order) with_channels.push_back(spatial_axis(axis) + 1);
  plan.permute(queue, with_channels);
  change_maps([&](Affine& map) {
    const Affine previous = map;
    for (int axis = 0; axis < order.size(); ++axis) {
      for (int row = 0; row < 3; ++row)
        map(row, axis) = previous(row, static_cast<int>(with_channels[axis + 1] - 1));
    }
  });
}

}  // namespace voxaug
