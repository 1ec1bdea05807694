#pragma once

#include <optional>

#include "voxaug/sample/image.h"

namespace voxaug::detail {

/// Python's kinds of arrays, and MONAI's rules for converting them. A step says what it means, and
/// this sets the image's `Carrier`. The binding supplies it through `RunOptions::tensor_wrapper`.
class ObjectModel {
 public:
  ObjectModel(std::optional<Carrier::Wrapper> tensor_wrapper, Queue& queue)
      : tensor_wrapper_(tensor_wrapper), queue_(&queue) {}

  /// MONAI's version of the step turns its input into a tensor. The caller's own `Image` stays.
  void make_tensor(Image& image) const;
  /// The same, but a NumPy array stays one.
  void wrap_tensor(Image& image) const;
  /// MONAI would have loaded this image as a tensor.
  void wrap_loaded(Image& image) const;
  /// The user asks for a tensor: with metadata, without, or with what it has now.
  void to_tensor(Image& image, std::optional<bool> with_metadata) const;
  /// The user asks for a bare array on the host.
  void to_host_array(Image& image) const;
  /// The user asks for the same kind of array, in another type or on another device.
  void keep_kind(Image& image) const;

  /// Whether a step adds to the history of `boxes`. MONAI keeps that of a bare array beside it.
  bool records_boxes(const Metadata& boxes) const;
  /// Whether a choice between steps is recorded. MONAI records none for a list of patches.
  bool records_choice(std::size_t patches) const;

  /// A result without metadata, from the same array library as `input`.
  static Image bare_array(Tensor values, const Metadata& input = {});
  /// The image has new memory, which is writable even if its input was not.
  static void own_memory(Image& image) { image.meta.carrier.read_only = false; }
  /// Whether it is an `Image` to its caller too, which no step converts unasked.
  static bool is_native(const Metadata& meta);
  /// Whether MONAI would sum this array in its own type (NumPy does), instead of in float64.
  static bool sums_in_own_type(const Metadata& meta);

 private:
  void convert(Image& image, Carrier::Framework framework, Carrier::Wrapper wrapper) const;

  std::optional<Carrier::Wrapper> tensor_wrapper_;
  Queue* queue_;
};

}  // namespace voxaug::detail
