#pragma once

#include "voxaug/core/portability.h"

namespace voxaug::detail {

/// Returns a pointer into the GPU's global memory, but hides from the compiler how it was computed.
/// The compiler would otherwise redo that 64-bit arithmetic for each element that is read.
template <class T>
VOXAUG_HD T* opaque_pointer(T* pointer) {
#ifdef __CUDA_ARCH__
  asm("" : "+l"(pointer));
  __builtin_assume(__isGlobal(pointer));
#endif
  return pointer;
}

}  // namespace voxaug::detail
