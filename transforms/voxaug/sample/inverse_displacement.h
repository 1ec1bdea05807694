#pragma once

#include "voxaug/sample/coordinates.h"

namespace voxaug::detail {

/// Inverts an elastic deformation by Newton's method. The field says where each new voxel is
/// sampled; this finds where an old position ends up.
class InverseDisplacement {
 public:
  /// Reads the field of `movement`, which waits for a GPU.
  InverseDisplacement(const Movement& movement, Queue& queue);

  /// The new position of `source`. Where the field folds there are several, and this is one.
  Location operator()(const Location& source) const;

  /// The bounding box of the deformed box or ellipsoid that `frame` describes, in box coordinates.
  Corners around(const Affine& frame, bool ball) const;

 private:
  struct Guess {
    Location position;
    /// The distance between the point that `position` samples and the wanted source point.
    double error;
  };

  Location displacement_at(const Location& inside) const;
  /// Beyond the grid, the map is extrapolated with its mean Jacobian.
  Location source_of(const Location& position) const;
  Affine mean_slope() const;
  Guess refine(const Location& start, const Location& source) const;

  Tensor field_;
  Dims shape_;
  Affine to_previous_;
  Affine gain_;
  Affine slope_;
};

}  // namespace voxaug::detail
