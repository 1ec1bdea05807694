#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "voxaug/core/affine.h"
#include "voxaug/core/dims.h"
#include "voxaug/core/value.h"

namespace voxaug {

/// The kind of Python object that holds an image. Only the binding and `detail::ObjectModel` look
/// inside. A C++ program can leave it alone.
struct Carrier {
  enum class Framework : std::uint8_t { kNumpy, kTorch, kCupy };
  enum class Wrapper : std::uint8_t { kImage, kMetaTensor, kNone };

  Framework framework = Framework::kNumpy;
  Wrapper wrapper = Wrapper::kImage;
  bool read_only = false;

  /// A bare array cannot take metadata from one call to the next, so it has none within a call.
  bool is_bare() const { return wrapper == Wrapper::kNone; }
  bool is_always_traced() const { return wrapper == Wrapper::kMetaTensor; }
};

/// What one step did to one image: enough to undo it. The names are MONAI's.
struct Record {
  std::string name;
  /// For a random step, the plain one that it applied. Empty otherwise.
  std::string applied;
  std::uint64_t id = 0;
  bool fired = true;
  Dims original_size;
  Value details;
  /// Opaque to C++: the object that the binding read this record from.
  std::shared_ptr<void> origin;
};

/// Everything about an image but its voxels.
struct Metadata {
  /// From voxel indices to the world.
  Affine affine;
  /// How many spatial axes SqueezeDim has removed. MONAI's affine loses a row and column for each.
  int squeezed_axes = 0;
  /// Whether that world is LPS instead of RAS.
  bool lps = false;
  /// Where the channels were when the image was loaded, if known.
  std::optional<ChannelDim> channel_dim;
  /// While the array has this shape, its axes are in a file's order: x, y, z[, t].
  std::optional<Dims> file_shape;
  /// While the array has this many axes, the first is known to hold channels.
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
  /// Opaque to C++: what the binding knows of the object that the image came from.
  std::shared_ptr<void> origin;
  /// Whether `history` extends that object's history. Otherwise it replaces it.
  bool continues_history = true;

  /// Set by ResampleToMatch: the target's metadata, which is reported instead of this image's own,
  /// except for the affine and the file name.
  std::shared_ptr<const Metadata> described_as;

  void adopt_description(const Metadata& other) {
    if (!keeps_history() || !other.keeps_history()) return;
    described_as =
        other.described_as != nullptr ? other.described_as : std::make_shared<Metadata>(other);
    channel_dim = other.channel_dim;
    notes = other.notes;
  }

  /// False for a bare array, which has no affine.
  bool has_geometry() const { return !carrier.is_bare(); }
  bool keeps_history() const { return carrier.is_always_traced() || (traced && has_geometry()); }
};

}  // namespace voxaug
