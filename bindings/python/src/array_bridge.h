#pragma once

#include <optional>
#include <vector>

#include "frameworks.h"
#include "voxaug/backend/context.h"

namespace voxaug::python {

/// A view of a Python array.
struct Array {
  Tensor tensor;
  Framework framework = Framework::kNumpy;
  bool read_only = false;
};

/// GPU memory that belongs to no framework, which Python gets where there is no torch.
struct DeviceArray {
  /// Written, and freed, in the order of the default stream.
  Tensor tensor;
  /// Whether a DLPack consumer may be reading it on another stream.
  bool is_shared = false;
};

/// One call from Python: takes arrays in, lends the caller's stream and allocator to the backends,
/// and hands arrays back.
///
/// One framework lends its stream and allocator for the whole call: that of the first GPU array, or
/// else torch. That stream waits for the streams of other frameworks' inputs, and they wait for it
/// at the end, so each framework may reuse or overwrite its memory as if it had done the work
/// itself.
class ArrayBridge {
 public:
  /// With `prefer_torch`, torch's stream and allocator are used even if the first GPU array is
  /// CuPy's.
  explicit ArrayBridge(bool prefer_torch = false);
  ArrayBridge(const ArrayBridge&) = delete;
  ArrayBridge& operator=(const ArrayBridge&) = delete;
  /// Needs the GIL.
  ~ArrayBridge();

  /// Whether a `numpy.memmap` is read by region, like any other array that is not in memory.
  bool slices_maps = false;

  /// May be used with the GIL released.
  Context& context() { return context_; }

  /// Empty if `object` is not an array.
  std::optional<Array> try_import(py::handle object);
  /// Throws an error that names `what` if `object` is not an array.
  Array import(py::handle object, std::string_view what);

  /// Returns the input object itself, if `result` is a view of all of it. NumPy on a GPU means
  /// torch, and CuPy on the host means NumPy. If torch cannot use the GPU, the result there is
  /// CuPy's or a `DeviceArray`.
  py::object to_python(const Tensor& result, Framework wanted) const;

  /// Whether `tensor` is all of the input `object`.
  static bool is_input(const Tensor& tensor, py::handle object);

  /// Lets the owners of the inputs change or free them once the work queued so far is done. The
  /// bridge then drops its references to them, unless `keeps_reading` is set.
  void give_back_inputs(bool keeps_reading = false);
  /// Drops the inputs without `give_back_inputs`, which a call that has waited for all its work on
  /// the GPU does not need.
  void forget_inputs() { gpu_inputs_.clear(); }

 private:
  std::optional<Array> import_torch(py::handle object);
  Array import_dlpack(py::handle object, std::optional<Framework> framework);
  /// Makes the call's stream wait until `tensor` is ready, if that is on a GPU.
  Tensor receive(Tensor tensor);
  /// The framework that lends its stream, choosing `candidate` if none has been chosen.
  Framework serve_gpu(Framework candidate);
  /// The framework that results on a GPU belong to, where `wanted` is asked for.
  Framework result_framework(Framework wanted) const;
  /// `tensor`, or a copy if its allocator would not wait for `framework` to finish with it.
  Tensor safe_for(Framework framework, const Tensor& tensor) const;

  bool prefer_torch_;
  std::optional<Framework> gpu_framework_;
  std::vector<Tensor> gpu_inputs_;
  Context context_;
};

}  // namespace voxaug::python
