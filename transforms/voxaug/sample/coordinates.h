// Arithmetic on boxes and points. They are few, so it runs on the host even if their arrays are on
// a GPU.

#pragma once

#include <array>
#include <vector>

#include "voxaug/plan/queue.h"
#include "voxaug/sample/sample.h"

namespace voxaug::detail {

/// In 2D the third coordinate is zero.
using Location = std::array<double, 3>;

Location operator*(const Affine& map, const Location& position);

/// The elements of a small array, in C order. Waits for a GPU only if the run has no host copy of
/// them yet.
std::vector<double> read_numbers(Image& array, Queue& queue);

/// Converts an item to a Value. A small array becomes nested lists of numbers.
Value read_value(Item& item, Queue& queue);

/// Replaces the elements. The array stays on its device.
void write_numbers(Image& array, std::span<const double> numbers, const Dims& shape, DType dtype,
                   Queue& queue);

/// The type for results that may have fractions: `dtype` if it is floating, and otherwise float32.
inline DType with_fractions(DType dtype) { return is_floating(dtype) ? dtype : DType::kFloat32; }

/// Replaces each point of a (..., 2) or (..., 3) array by `move(point)`.
void move_points(Image& array, const std::function<Location(const Location&)>& move, DType dtype,
                 Queue& queue);

/// Throws unless `shape` is that of points, and returns their number of dimensions.
int rank_of_points(const Dims& shape);
/// Throws unless `shape` is that of boxes, and returns their number of dimensions.
int rank_of_boxes(const Dims& shape);

struct Corners {
  Location low{};
  Location high{};

  /// The map from the cube that spans -1 to 1 onto this box.
  Affine frame() const;
  /// The bounding box of the cube from -1 to 1, or of the ball inside it, once mapped by `frame`.
  static Corners around(const Affine& frame, bool ball = false);
};

/// The boxes of an (N, 4) or (N, 6) array.
struct BoxTable {
  int rank = 0;
  std::vector<Corners> rows;

  /// Throws if a number is not finite.
  static BoxTable read(Image& array, Queue& queue);
  void write(Image& array, DType dtype, Queue& queue) const;

  /// Throws unless these can be boxes in an image of this spatial shape.
  void require_rank_of(const Dims& shape) const;
  /// Throws if a box ends before it starts.
  void require_ordered() const;

  /// Replaces each box by the bounding box of its corners after `map`.
  void move(const Affine& map);
};

/// Converts a map of voxel indices to box coordinates, in which voxel i covers [i, i + 1).
Affine for_corners(const Affine& map);

/// Whether the padding that a step has given `image` shows a mirrored or wrapped copy of `object`,
/// a box in the voxels from before the step. Ignores any elastic deformation.
bool is_shown_again(const Corners& object, const Image& image);

}  // namespace voxaug::detail
