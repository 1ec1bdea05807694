#include "dlpack.h"

namespace voxaug::python {
namespace {

constexpr const char* kLegacyCapsule = "dltensor";
constexpr const char* kVersionedCapsule = "dltensor_versioned";

/// A consumer renames the capsule, and then calls the deleter itself.
void release_unless_consumed(PyObject* capsule) {
  if (PyCapsule_IsValid(capsule, kLegacyCapsule) != 0)
    dl::release(static_cast<dl::Legacy*>(PyCapsule_GetPointer(capsule, kLegacyCapsule)));
  if (PyCapsule_IsValid(capsule, kVersionedCapsule) != 0)
    dl::release(static_cast<dl::Versioned*>(PyCapsule_GetPointer(capsule, kVersionedCapsule)));
}

}  // namespace

Tensor consume_capsule(py::handle capsule, bool& read_only) {
  if (PyCapsule_IsValid(capsule.ptr(), kLegacyCapsule) != 0) {
    void* managed = PyCapsule_GetPointer(capsule.ptr(), kLegacyCapsule);
    PyCapsule_SetName(capsule.ptr(), "used_dltensor");
    return from_dlpack(static_cast<DLManagedTensor*>(managed));
  }
  void* managed = PyCapsule_GetPointer(capsule.ptr(), kVersionedCapsule);
  if (managed == nullptr) throw py::error_already_set();
  PyCapsule_SetName(capsule.ptr(), "used_dltensor_versioned");
  Tensor tensor = from_dlpack(static_cast<DLManagedTensorVersioned*>(managed));
  read_only = (static_cast<dl::Versioned*>(managed)->flags & dl::kReadOnlyFlag) != 0;
  return tensor;
}

py::object to_capsule(const Tensor& tensor, bool versioned) {
  return versioned
             ? py::capsule(to_dlpack_versioned(tensor), kVersionedCapsule, release_unless_consumed)
             : py::capsule(to_dlpack(tensor), kLegacyCapsule, release_unless_consumed);
}

}  // namespace voxaug::python
