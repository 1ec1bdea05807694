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

/// The kind of Python object that holds an image, such as a NumPy array or a MetaTensor. Only the
/// Python binding and `detail::ObjectModel` use it, so a C++ program can ignore it.
struct Carrier {
  enum class Framework : std::uint8_t { kNumpy, kTorch, kCupy };
  enum class Wrapper : std::uint8_t { kImage, kMetaTensor, kNone };

  Framework framework = Framework::kNumpy;
  Wrapper wrapper = Wrapper::kImage;
  bool read_only = false;

  /// Whether this is a bare array, with no Image or MetaTensor around it. Such an array cannot
  /// carry metadata from one call to the next, so it has none between the steps of one call either.
  bool is_bare() const { return wrapper == Wrapper::kNone; }
  bool is_always_traced() const { return wrapper == Wrapper::kMetaTensor; }
};

/// An entry in an image's history: what one step did to it, in enough detail to invert that step.
/// The names are MONAI's.
struct Record {
  std::string name;
  /// For a random step, the name of the deterministic transform that it applied. Empty otherwise.
  std::string applied;
  /// The `Transform::id` of the step.
  std::uint64_t id = 0;
  /// False if a random step was skipped this time.
  bool fired = true;
  Dims original_size;
  Value details;
  /// Opaque to C++: the object that the binding read this record from.
  std::shared_ptr<void> origin;
};

/// Everything about an image but its voxels.
struct Metadata {
  /// Maps voxel indices to world coordinates.
  Affine affine;
  /// How many spatial axes SqueezeDim has removed. MONAI's affine loses a row and column for each.
  int squeezed_axes = 0;
  /// Whether the world coordinates are LPS instead of RAS.
  bool lps = false;
  /// Where the channels were when the image was loaded, if known.
  std::optional<ChannelDim> channel_dim;
  /// As long as the array has this shape, its axes are still in the file's order: x, y, z[, t].
  std::optional<Dims> file_shape;
  /// As long as the array has this many axes, its first axis is known to hold the channels.
  std::optional<int> channels_first_rank;
  std::string filename;
  /// The header fields of the file that the image was loaded from.
  std::shared_ptr<const Value::Dict> header;

  /// Metadata entries that steps added, such as `patch_index`. They are kept along with the
  /// history.
  Value::Dict notes;
  /// A record of each step applied so far, oldest first.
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

  /// Makes this image report the metadata of `other`. See `described_as`.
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
