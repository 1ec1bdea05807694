#pragma once

#include <cstdint>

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

}  // namespace voxaug
