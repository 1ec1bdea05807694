// Boxes and points that follow an image through the steps that move it.

#pragma once

#include <optional>
#include <string>
#include <vector>

#include "voxaug/plan/queue.h"
#include "voxaug/sample/sample.h"

namespace voxaug {

/// Ties an array of coordinates to an image of the same sample.
struct Attachment {
  enum class Kind : std::uint8_t {
    kBoxes,       ///< (N, 4) or (N, 6) corners. Voxel i covers [i, i + 1).
    kEllipsoids,  ///< The same, where each box stands for the ellipsoid that fills it.
    kPoints,      ///< (..., 2) or (..., 3). The centre of voxel i is at i.
  };

  Kind kind = Kind::kBoxes;
  std::string image_key = "image";
  /// What else has a row for each box or point.
  std::vector<std::string> label_keys;

  /// The image as it was last seen, by which a step that moved it alone is found out.
  struct Seen {
    Dims shape;
    std::optional<Affine> affine;
  };
  std::optional<Seen> seen;

  /// After a turn or shear, the true form of each box, so that a second one does not widen it
  /// twice. It maps the cube from -1 to 1.
  std::vector<Affine> frames;
};

/// The earlier name.
using Anchor = Attachment;

namespace detail {

/// Before a step: lets each image that something follows note its movement. Says if there is any.
bool watch_attached(std::span<Sample> samples, Queue& queue);

/// After a step: moves what follows those images, and stops watching them. Returns the keys of
/// those whose objects the step's padding shows a second time.
std::vector<std::string> move_attached(Sample& sample, Queue& queue);

/// The keys of the boxes and points that follow an image, and of their labels.
std::vector<std::string> attached_keys(const Sample& sample);

}  // namespace detail
}  // namespace voxaug
