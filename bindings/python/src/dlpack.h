#pragma once

#include "dlpack_abi.h"
#include "objects.h"
#include "voxaug/core/tensor.h"

namespace voxaug::python {

Tensor to_tensor(const dl::View& view, std::shared_ptr<void> owner);

/// Takes over the array in a capsule from `__dlpack__`.
Tensor consume_capsule(py::handle capsule, bool& read_only);

/// A DLPack managed tensor that keeps `tensor` alive until its deleter is called.
dl::Versioned* share(const Tensor& tensor);

py::object to_capsule(const Tensor& tensor, bool versioned);

}  // namespace voxaug::python
