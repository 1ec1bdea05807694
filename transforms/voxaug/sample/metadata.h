#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "voxaug/core/affine.h"
#include "voxaug/core/channel_dim.h"
#include "voxaug/core/value.h"

namespace voxaug {

/// What one step did to one image: enough to undo it. The names are MONAI's.
struct Record {
  std::string name;
  /// For a random step, the plain one that it applied. Empty otherwise.
  std::string applied;
  std::uint64_t id = 0;
  bool fired = true;
  Dims original_size;
  Value details;
  /// The object that a binding read it from.
  std::shared_ptr<void> origin;
};

/// The kind of object that holds an image outside C++. It matters to the steps as well, because a
/// bare array cannot carry geometry from one call to the next, and so must not within a call.
struct Carrier {
  enum class Framework : std::uint8_t { kNumpy, kTorch, kCupy };
  enum class Wrapper : std::uint8_t { kImage, kMetaTensor, kNone };

  Framework framework = Framework::kNumpy;
  Wrapper wrapper = Wrapper::kImage;
  bool read_only = false;
};

/// Everything about an image but its voxels.
struct Metadata {
  /// From voxel indices to the world.
  Affine affine;
  /// How many of its rows and columns steps have dropped, for a binding whose matrices can shrink.
  int squeezed_axes = 0;
  /// Whether that world is LPS instead of RAS.
  bool lps = false;
  /// Where the channels were when the image was loaded, if known.
  std::optional<ChannelDim> channel_dim;
  /// While the array has this shape, its axes are in a file's order: x, y, z[, t].
  std::optional<Dims> file_shape;
  /// While it has this many axes, the first is known to hold channels.
  std::optional<int> channels_first_rank;
  std::string filename;
  /// The header fields of that file.
  std::shared_ptr<const Value::Dict> header;

  /// Entries that steps added, such as `patch_index`. Kept along with the history.
  Value::Dict notes;
  std::vector<Record> history;
  /// Whether steps add to the history, which an inverse needs. Loading an image turns this on.
  bool traced = false;

  Carrier carrier;
  /// What a binding knows of the object that the image came from.
  std::shared_ptr<void> origin;
  /// Whether the history goes on from that object's.
  bool continues_history = true;

  /// The metadata whose entries stand in for this image's own, all but the affine and the file
  /// name.
  std::shared_ptr<const Metadata> described_as;

  void adopt_description(const Metadata& other) {
    if (!keeps_history() || !other.keeps_history()) return;
    described_as =
        other.described_as != nullptr ? other.described_as : std::make_shared<Metadata>(other);
    channel_dim = other.channel_dim;
    notes = other.notes;
  }

  bool has_geometry() const { return carrier.wrapper != Carrier::Wrapper::kNone; }
  bool keeps_history() const {
    return carrier.wrapper == Carrier::Wrapper::kMetaTensor || (traced && has_geometry());
  }
};

}  // namespace voxaug
