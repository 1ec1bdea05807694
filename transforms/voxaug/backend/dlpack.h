/// @file
/// Tensors to and from DLPack, which LibTorch, TVM, CuPy and others speak. No voxel is copied.
///
/// DLPack's structs say nothing about streams, and these functions do not wait. On a GPU, lend
/// voxaug the stream that the other library uses (see `Context`), or order the two yourself.

#pragma once

#include "voxaug/core/tensor.h"

// Declared and not included, so that a program can use whichever dlpack.h it already has.
struct DLManagedTensor;
struct DLManagedTensorVersioned;

namespace voxaug {

/// Takes over `managed`, whose deleter runs when the last copy of the result is gone, or at once if
/// this throws. The memory must be the host's or a CUDA device's, and aligned to its elements.
Tensor from_dlpack(DLManagedTensor* managed);

/// The same for DLPack 1.x. A read-only tensor is accepted, since no transform writes to its input.
Tensor from_dlpack(DLManagedTensorVersioned* managed);

/// A view that keeps the owner of `tensor` alive until the receiver calls its deleter.
DLManagedTensor* to_dlpack(const Tensor& tensor);

/// The same for DLPack 1.x.
DLManagedTensorVersioned* to_dlpack_versioned(const Tensor& tensor);

}  // namespace voxaug
