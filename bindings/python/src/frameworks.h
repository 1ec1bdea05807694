// The memory and streams of the array frameworks. On a GPU, NumPy stands for no framework: the
// default stream and our own allocator. All of this needs the GIL.

#pragma once

#include "objects.h"
#include "voxaug/backend/backend.h"
#include "voxaug/sample/metadata.h"

namespace voxaug::python {

using Framework = Carrier::Framework;

/// The deleter of a tensor's owner, which lets us find the Python object again.
struct PythonOwner {
  /// None for any other DLPack producer, such as JAX, whose streams we cannot know.
  std::optional<Framework> framework;
  /// A view of the whole array. Its owner, if any, is a DLPack managed tensor.
  Tensor whole;

  void operator()(PyObject* object) const { release_reference(object); }
};

Tensor kept_by(py::handle object, std::optional<Framework> framework, const Tensor& whole);

/// The Python object that keeps `tensor`, which must have a `PythonOwner`.
inline py::handle object_of(const Tensor& tensor) {
  return static_cast<PyObject*>(tensor.owner().get());
}

/// The framework that will reuse the memory of `tensor`, if we know it.
std::optional<Framework> allocator_of(const Tensor& tensor);

void* current_stream(Framework framework, Device device);

/// The framework's current stream, and its allocator, which may be called without the GIL.
DeviceResources resources_of(Framework framework, Device device);

/// Makes the later work on the current stream of `then` wait for the earlier work of `first`.
void order(Framework first, Framework then, Device device);

/// Returns `count` torch tensors on a GPU that share one allocation. Needs the GIL.
std::vector<Tensor> allocate_alike(std::int64_t count, const Dims& shape, DType dtype,
                                   Device device);

}  // namespace voxaug::python
