/// @file
/// Boxes and points that are attached to an image. Every step that moves the image moves them too.

#pragma once

#include <optional>
#include <string>
#include <vector>

#include "voxaug/plan/queue.h"
#include "voxaug/sample/sample.h"

namespace voxaug {

/// Ties an array of boxes or points to an image of the same sample, so that every step that moves
/// the image moves the coordinates too.
struct Attachment {
  enum class Kind : std::uint8_t {
    kBoxes,       ///< (N, 4) or (N, 6) corners. Voxel i covers [i, i + 1).
    kEllipsoids,  ///< Stored as boxes, each of which stands for the ellipsoid that fills it.
    kPoints,      ///< (..., 2) or (..., 3). The centre of voxel i is at i.
  };

  Kind kind = Kind::kBoxes;
  std::string image_key = "image";
  /// The keys of other arrays with a row for each box or point, such as classes and scores.
  std::vector<std::string> label_keys;

  /// The image's grid after the last voxaug step. Comparing against it reveals whether other code,
  /// such as a Python function, has moved the image since.
  struct Seen {
    Dims shape;
    std::optional<Affine> affine;
    bool operator==(const Seen&) const = default;
  };
  std::optional<Seen> seen;

  /// After a rotation or shear, each oriented box as an affine map of the cube from -1 to 1. A
  /// second rotation starts from these, so that the bounding boxes are not widened twice.
  std::vector<Affine> frames;
};

/// The name in release 0.1.
using Anchor = Attachment;

namespace detail {

/// Call this before a step. It makes each image that has boxes or points attached record its
/// `Movement`, and returns whether anything is attached.
bool watch_attached(std::span<Sample> samples, Queue& queue);

/// Call this after a step. It moves the attached arrays as their images moved, and returns the keys
/// of those whose objects appear a second time in reflected or wrapped padding.
std::vector<std::string> move_attached(Sample& sample, Queue& queue);

/// The keys of the attached boxes and points, and of their labels.
std::vector<std::string> attached_keys(const Sample& sample);

}  // namespace detail
}  // namespace voxaug
