// DLPack as Python passes it: in capsules, or through a framework's table of functions.

#pragma once

#include "objects.h"
#include "voxaug/backend/dlpack.h"
#include "voxaug/backend/dlpack_abi.h"

namespace voxaug::python {

namespace dl = detail::dl;

/// The functions behind `__dlpack_c_exchange_api__`. They return 0, or set a Python error.
struct DlpackExchange {
  static constexpr const char* kName = "dlpack_exchange_api";

  dl::Version version;
  void* older;
  void* allocate;
  int (*own)(void* object, DLManagedTensorVersioned** result);
  int (*to_object)(DLManagedTensorVersioned* tensor, void** result);
  /// May be null.
  int (*borrow)(void* object, dl::View* result);
  int (*current_stream)(std::int32_t device_type, std::int32_t device_index, void** result);
};

/// Takes over the array in a capsule from `__dlpack__`.
Tensor consume_capsule(py::handle capsule, bool& read_only);

py::object to_capsule(const Tensor& tensor, bool versioned);

}  // namespace voxaug::python
