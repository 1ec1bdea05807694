#pragma once

#include <optional>

#include "voxaug/sample/image.h"

namespace voxaug::detail {

/// MONAI's rules for converting between NumPy arrays, torch tensors and MetaTensors. A step calls
/// the method for the conversion that it needs, which sets the image's `Carrier`. The Python
/// binding turns the rules on through `RunOptions::tensor_wrapper`.
class ObjectModel {
 public:
  ObjectModel(std::optional<Carrier::Wrapper> tensor_wrapper, Queue& queue)
      : tensor_wrapper_(tensor_wrapper), queue_(&queue) {}

  /// For a step whose MONAI version converts its input to a tensor. A `voxaug.Image` stays as it
  /// is.
  void make_tensor(Image& image) const;
  /// Like `make_tensor`, but a NumPy array stays a NumPy array.
  void wrap_tensor(Image& image) const;
  /// Makes a newly loaded image the kind of tensor that MONAI's LoadImage returns.
  void wrap_loaded(Image& image) const;
  /// Converts to a tensor with or without metadata. `std::nullopt` keeps the current wrapper.
  void to_tensor(Image& image, std::optional<bool> with_metadata) const;
  /// Converts to a bare NumPy array on the host.
  void to_host_array(Image& image) const;
  /// For a change of element type or device that keeps the kind of array.
  void keep_kind(Image& image) const;

  /// Whether a step adds to the history of `boxes`. For a bare array, MONAI keeps the history
  /// beside the array.
  bool records_boxes(const Metadata& boxes) const;
  /// Whether a choice between steps is recorded. MONAI records none for a list of patches.
  bool records_choice(std::size_t patches) const;

  /// A result without metadata, from the same array library as `input`.
  static Image bare_array(Tensor values, const Metadata& input = {});
  /// Marks the image as writable, since it has new memory even if its input was read-only.
  static void own_memory(Image& image) { image.meta.carrier.read_only = false; }
  /// Whether the caller passed an `Image`, which steps convert only on request.
  static bool is_native(const Metadata& meta);
  /// Whether MONAI would sum this array in its own type (NumPy does), instead of in float64.
  static bool sums_in_own_type(const Metadata& meta);

 private:
  void convert(Image& image, Carrier::Framework framework, Carrier::Wrapper wrapper) const;

  std::optional<Carrier::Wrapper> tensor_wrapper_;
  Queue* queue_;
};

}  // namespace voxaug::detail
