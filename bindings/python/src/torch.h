#pragma once

#include <map>
#include <optional>
#include <utility>

#include "dlpack.h"
#include "objects.h"
#include "voxaug/core/tensor.h"

namespace voxaug::python {

/// What we use of torch, through Python and DLPack alone. Needs the GIL.
class Torch {
 public:
  /// Null until something has imported torch. No tensor can exist before then.
  static const Torch* if_imported();
  /// Imports torch. Null if it is not installed.
  static const Torch* if_installed();
  /// Imports torch and initialises its CUDA. False if it is not installed, or cannot use a GPU.
  static bool has_gpu();
  /// Imports torch, and throws if it is not installed.
  static const Torch& get();

  bool is_tensor(py::handle object) const { return has_type(object, tensor_type_); }
  bool is_plain_tensor(py::handle object) const {
    return py::type::handle_of(object).is(tensor_type_);
  }

  /// Describes a tensor without waiting for anything. False if this torch is too old for that.
  bool borrow(py::handle tensor, dl::View& view) const;
  bool tracks_gradient(py::handle tensor) const;
  /// Whether torch's lazy negation bit is set, which DLPack does not report.
  bool is_negated(py::handle tensor) const;

  void* current_stream(int device) const;
  py::object empty(const Dims& shape, DType dtype, Device device) const;
  py::object pinned(const Dims& shape, DType dtype) const;
  /// The current stream as a `torch.cuda.Stream`, which is slow to make and so is kept.
  py::handle stream_object(int device) const;
  /// Keeps the allocator from reusing a tensor's memory before the current stream is done with it.
  void record_stream(py::handle tensor, int device) const;
  /// A tensor over `part` of the memory of `whole`, which torch's allocator still tracks.
  py::object part_of(py::handle whole, const Tensor& part) const;
  /// A tensor over memory that torch did not allocate.
  py::object adopt(const Tensor& tensor) const;
  /// The same tensor without its subclass.
  py::object as_plain(py::handle tensor) const;

 private:
  explicit Torch(py::object module);

  /// Whether `question(tensor)`, which gives a new reference or null, is `True`.
  template <class Question>
  bool ask(py::handle tensor, Question question) const;

  py::object module_;
  py::object tensor_type_;
  py::object empty_;
  py::object empty_keywords_;
  py::object without_overrides_;
  py::list dtypes_;
  py::dict devices_;
  /// Cached by device and address, since asking torch for a stream object takes microseconds.
  mutable std::map<std::pair<int, void*>, py::object> streams_;
  mutable std::optional<bool> has_gpu_;
  const DlpackExchange* exchange_ = nullptr;
};

}  // namespace voxaug::python
