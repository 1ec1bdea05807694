#pragma once

#include "voxaug/core/portability.h"

namespace voxaug::detail {

/// A pointer into a GPU's memory whose sum the compiler may not take apart. It would add the terms
/// anew, in 64 bits, for each element that is read.
template <class T>
VOXAUG_HD T* settled(T* pointer) {
#ifdef __CUDA_ARCH__
  asm("" : "+l"(pointer));
  __builtin_assume(__isGlobal(pointer));
#endif
  return pointer;
}

}  // namespace voxaug::detail
