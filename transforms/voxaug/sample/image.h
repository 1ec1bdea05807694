#pragma once

#include <memory>
#include <optional>
#include <utility>

#include "voxaug/core/geometry.h"
#include "voxaug/plan/plan.h"
#include "voxaug/sample/metadata.h"
#include "voxaug/sample/sampler.h"

namespace voxaug {

/// An axis of a spatial shape, which counts from the end if negative.
int spatial_axis_of(const Dims& shape, std::int64_t axis);

/// The image before a sequence of lazy steps. A resampling among them reads from it directly.
struct Merge {
  std::shared_ptr<const Plan> source;
  /// From the voxels of the image to those of `source`.
  Affine to_source;
  bool is_cropped = false;
  /// The mode and fill of the first pad among the steps, if there was one.
  std::optional<Boundary> boundary;
  double fill = 0;
  /// The padding mode of the last resampling, for a later one that has no such argument.
  std::optional<Padding> padding;

  void pad(Boundary pad_boundary, double pad_fill) {
    if (boundary) return;
    boundary = pad_boundary;
    fill = pad_fill;
  }
};

struct Attachment;

/// How one step has moved an image, for the boxes and points attached to it.
struct Movement {
  /// Moves each point by `gain` times a vector of a (component, *shape) field.
  struct Bend {
    Promised field;
    Affine gain;
    /// If set, the field has fewer planes, and these taps of one or two say where each lies.
    std::shared_ptr<const detail::AxisTaps> planes;
  };

  /// Padding that fills the space around an image with mirrored or wrapped copies of it.
  struct Tiling {
    Boundary boundary = Boundary::kWrap;
    /// The spatial shape of that image, and the map from the new voxels to its own.
    Dims shape;
    Affine to_tile;
  };

  /// From the new voxels to the old.
  Affine to_previous;
  /// The displacement that an elastic step adds to that.
  std::shared_ptr<const Bend> bend;
  std::optional<Tiling> tiling;

  /// Notes the padding of a step. `to_padded` takes the voxels as they are now to those of `shape`.
  void note_padding(Boundary boundary, const Dims& shape, const Affine& to_padded = {}) {
    if (boundary != Boundary::kConstant && boundary != Boundary::kEdge)
      tiling = {.boundary = boundary, .shape = shape, .to_tile = to_padded};
  }
};

/// Voxels and their place in the world. Transforms expect channels first: (C, X, Y[, Z]).
///
/// The geometric steps here count spatial axes from 0, and move the affine with the voxels.
struct Image {
  Plan plan;
  Metadata meta;
  /// Set only while lazy steps are planned.
  std::optional<Merge> merge;
  /// Set only while a step is planned, and only if something is attached to this image.
  std::optional<Movement> movement;
  /// Set if this array holds boxes or points that are attached to an image.
  std::shared_ptr<const Attachment> anchor;
  /// Whether the step that is being planned has moved it, and how many records it had before.
  bool has_moved = false;
  std::size_t earlier_records = 0;
  /// Whether a step has already warned that its grid differs from the other keys'.
  bool is_off_grid = false;

  Image() = default;
  // NOLINTNEXTLINE(google-explicit-constructor): a tensor is an image at the origin.
  Image(Tensor voxels, const Affine& affine = {})
      : plan(std::move(voxels)), meta{.affine = affine} {}
  /// An image whose voxels are read when a result needs them, and only those that it needs.
  static Image from_source(std::shared_ptr<const Source> source, const Affine& affine = {});

  /// The voxels of an image that no transform is working on.
  const Tensor& tensor() const { return plan.tensor(); }

  /// Throws unless there are one to three spatial axes after the channels.
  Dims spatial_shape() const;
  int spatial_rank() const { return spatial_shape().size(); }
  std::int64_t channels() const;
  Grid grid() const { return {.shape = spatial_shape(), .affine = meta.affine}; }

  int spatial_axis(std::int64_t axis) const { return spatial_axis_of(spatial_shape(), axis); }

  void crop(const Dims& start, const Dims& size);
  void pad(Queue& queue, const Dims& before, const Dims& after,
           Boundary boundary = Boundary::kConstant, double fill = 0);
  void flip(int axis);
  void permute(Queue& queue, const Dims& order);

  /// For a step that changes the plan itself: `to_previous` takes new voxels to the old.
  void move_grid(const Affine& to_previous);

  /// Keeps later lazy steps from merging with earlier ones.
  void restart_merge();

  /// Changes its `Carrier`. A bare array loses the metadata. Steps use `Run::object_model`.
  void carry_as(Queue& queue, Carrier::Framework framework, Carrier::Wrapper wrapper);

 private:
  template <class Change>
  void change_maps(Change change);
  void move_origin(const Dims& voxel);
};

namespace detail {

/// Throws unless there are one to three spatial axes after the channels.
int spatial_rank(const Plan& plan);

/// Whether the corner voxels of two images lie within half a voxel of each other in the world. With
/// `any_resolution` their shapes may differ, and a voxel of the coarser one is allowed.
///
/// True if either has no affine, or a shape that is not that of an image.
bool share_a_grid(const Image& a, const Image& b, bool any_resolution);

}  // namespace detail
}  // namespace voxaug
