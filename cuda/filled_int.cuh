#pragma once

#include <cstddef>

namespace voxaug::detail {

/// An `int`, and zeros that bring a record with `kOtherBytes` more up to whole words of 16 bytes.
/// Kernels read such words, and unnamed padding would never have been written. A separate filler
/// would at times be empty, and host and device disagree about `[[no_unique_address]]`.
template <std::size_t kOtherBytes>
struct FilledInt {
  int words[(16 - (kOtherBytes % 16)) / sizeof(int)];

  __device__ operator int() const { return words[0]; }
};

}  // namespace voxaug::detail
