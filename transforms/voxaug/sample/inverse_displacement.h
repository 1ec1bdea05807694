#pragma once

#include "voxaug/sample/coordinates.h"

namespace voxaug::detail {

/// The opposite of a deformation. That says where each new voxel is read, and this finds where an
/// old position ends up, by Newton's method.
class InverseDisplacement {
 public:
  /// Reads the field of `movement`, which waits for a GPU.
  InverseDisplacement(const Movement& movement, Queue& queue);

  /// Where the field folds, one of the places that show `source`.
  Location operator()(const Location& source) const;

  /// The least box around what becomes of the cube or ball under `frame`, which is for corners.
  Corners around(const Affine& frame, bool ball) const;

 private:
  struct Guess {
    Location position;
    /// How far from the wanted source it reads.
    double error;
  };

  Location displacement_at(const Location& inside) const;
  /// Beyond the grid, the map goes on with its mean slope.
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
