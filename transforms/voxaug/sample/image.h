#pragma once

#include <memory>
#include <optional>
#include <utility>

#include "voxaug/core/geometry.h"
#include "voxaug/plan/plan.h"
#include "voxaug/sample/metadata.h"
#include "voxaug/sample/sampler.h"

namespace voxaug {

/// Resolves an axis number of a spatial shape, where a negative one counts from the end. Throws if
/// it is out of range.
int spatial_axis_of(const Dims& shape, std::int64_t axis);

/// The state of a sequence of lazy steps on one image. It keeps the image from before the first of
/// them, so that a resampling can read that image directly and interpolate only once.
struct Merge {
  std::shared_ptr<const Plan> source;
  /// Maps the image's current voxel indices to those of `source`.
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
  /// An elastic displacement: each point moves by `gain` times its vector in `field`, which has the
  /// shape (component, *shape).
  struct Bend {
    Promised field;
    Affine gain;
    /// If set, the field has fewer planes than the image. These taps give the one or two planes of
    /// the field that each plane of the image is interpolated from.
    std::shared_ptr<const detail::AxisTaps> planes;
  };

  /// Padding that fills the space around an image with mirrored or wrapped copies of it.
  struct Tiling {
    Boundary boundary = Boundary::kWrap;
    /// The spatial shape of the unpadded image, and the map from the new voxel indices to its own.
    Dims shape;
    Affine to_tile;
  };

  /// Maps the voxel indices after the step to those before it.
  Affine to_previous;
  /// The displacement that an elastic step adds to `to_previous`.
  std::shared_ptr<const Bend> bend;
  std::optional<Tiling> tiling;

  /// Records a step's padding, if it mirrors or wraps. `to_padded` maps the current voxel indices
  /// to those of the image being padded, whose spatial shape is `shape`.
  void note_padding(Boundary boundary, const Dims& shape, const Affine& to_padded = {}) {
    if (boundary != Boundary::kConstant && boundary != Boundary::kEdge)
      tiling = {.boundary = boundary, .shape = shape, .to_tile = to_padded};
  }
};

/// An array of voxels with its affine and other metadata. Transforms expect the channels first: (C,
/// X, Y[, Z]).
///
/// `crop`, `pad`, `flip` and `permute` count spatial axes from 0. They update the affine, so that
/// each voxel keeps its world position.
struct Image {
  /// The voxels, and the operations that are still pending on them.
  Plan plan;
  Metadata meta;
  /// Set only while lazy steps are planned.
  std::optional<Merge> merge;
  /// Set only while a step is planned, and only if something is attached to this image.
  std::optional<Movement> movement;
  /// Set if this array holds boxes or points that are attached to an image.
  std::shared_ptr<const Attachment> anchor;
  /// Whether the step that is being planned has moved this image.
  bool has_moved = false;
  /// The length of the image's history before that step.
  std::size_t earlier_records = 0;
  /// Whether a step has already warned that this image's grid differs from those of the other keys.
  bool is_off_grid = false;

  Image() = default;
  // NOLINTNEXTLINE(google-explicit-constructor): a tensor is an image at the origin.
  Image(Tensor voxels, const Affine& affine = {})
      : plan(std::move(voxels)), meta{.affine = affine} {}
  /// An image whose voxels are read when a result needs them, and only those that it needs.
  static Image from_source(std::shared_ptr<const Source> source, const Affine& affine = {});

  /// The voxels. No operation may be pending on them, as is the case once a transform has returned.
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

  /// Updates the affine for a step that moves the voxels through `plan` directly. `to_previous`
  /// maps the new voxel indices to the old.
  void move_grid(const Affine& to_previous);

  /// Keeps later lazy steps from merging with earlier ones.
  void restart_merge();

  /// Changes the kind of Python object that holds this image. Converting to a bare array drops the
  /// metadata. Transforms call `Run::object_model` instead.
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
/// `any_resolution` the shapes may differ, and the tolerance is one voxel of the coarser image.
///
/// True if either has no affine, or a shape that is not that of an image.
bool share_a_grid(const Image& a, const Image& b, bool any_resolution);

}  // namespace detail
}  // namespace voxaug
