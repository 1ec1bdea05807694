// The two array-like classes that Python sees: VoxelIndex and DeviceArray.

#include <utility>

#include "array_bridge.h"
#include "bindings.h"
#include "dlpack.h"
#include "numpy.h"
#include "values.h"
#include "voxaug/backend/cuda_driver.h"
#include "voxaug/core/voxel_index.h"

namespace voxaug::python {
namespace {

using py::literals::operator""_a;

/// Adds `__array__` to a class whose values have to be copied out by `values(self)`.
template <class T, class Values>
void def_array(py::class_<T>& type, Values values) {
  type.def(
      "__array__",
      [values](const T& self, const py::object& dtype, const py::object& copy) {
        if (copy.ptr() == Py_False)
          throw py::value_error("the values are not in a NumPy array, so they have to be copied");
        return from_package("numpy", "asarray")(to_ndarray(values(self)), dtype);
      },
      "dtype"_a = py::none(), "copy"_a = py::none());
}

py::object item_of(const py::object& self, const py::object& position) {
  const auto& index = self.cast<const VoxelIndex&>();
  if (is_ndarray(position) || PyIndex_Check(position.ptr()) == 0)
    return to_ndarray(index.positions())[position];
  const auto k = steal(PyNumber_Index(position.ptr())).cast<std::int64_t>();
  if (k < -index.size() || k >= index.size())
    throw py::index_error(detail::concat("an index of ", index.size(), " voxels has no voxel ", k));
  return from_package("numpy", "int64")(index[k < 0 ? k + index.size() : k]);
}

void bind_voxel_index(py::module_& module) {
  py::class_<VoxelIndex> type(module, "VoxelIndex", py::is_final(),
                              R"(A set of voxels of one grid, kept compactly on the host.

It reads like the ascending list of their flat positions: ``len``, indexing and
``numpy.asarray`` work. It never changes, and it pickles in a versioned form.)");
  type.attr("__module__") = "voxaug";  // Stored in pickles.
  type.def(py::init([](const py::bytes& encoded) { return VoxelIndex::decode(encoded); }),
           "encoded"_a)
      .def("__reduce__",
           [](const VoxelIndex& self) {
             return py::make_tuple(py::type::of<VoxelIndex>(),
                                   py::make_tuple(py::bytes(self.encode())));
           })
      .def("__copy__", [](py::object self) { return self; })
      .def("__deepcopy__", [](py::object self, const py::object& /*memo*/) { return self; })
      .def("__len__", &VoxelIndex::size)
      .def("__getitem__", item_of)
      .def("__iter__",
           [](const VoxelIndex& self) { return py::iter(to_ndarray(self.positions())); })
      .def("__repr__",
           [](const VoxelIndex& self) {
             return detail::concat("<VoxelIndex of ", self.size(), " voxels in ", self.grid().shape,
                                   ">");
           })
      .def_property_readonly("shape",
                             [](const VoxelIndex& self) { return py::make_tuple(self.size()); })
      .def_property_readonly("nbytes", &VoxelIndex::bytes, "The memory that it takes.")
      .def_property_readonly("spatial_shape",
                             [](const VoxelIndex& self) { return to_tuple(self.grid().shape); })
      .def_property_readonly("affine",
                             [](const VoxelIndex& self) { return to_ndarray(self.grid().affine); });
  def_array(type, [](const VoxelIndex& self) { return self.positions(); });
}

/// A consumer may drop an array while its stream still reads it, or destroy that stream first.
Tensor freed_after_all_streams(const Tensor& tensor) {
  const auto release = [tensor](void* /*data*/) {
    try {
      detail::synchronize(tensor.device().index);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): CUDA is gone, and so is the reader.
    }
  };
  return {tensor.data(),    tensor.dtype(),  tensor.shape(),
          tensor.strides(), tensor.device(), {tensor.data(), release}};
}

py::object device_capsule(DeviceArray& self, const py::object& stream,
                          const py::object& max_version, const py::object& dl_device,
                          const py::object& copy) {
  if (copy.ptr() == Py_True ||
      !(dl_device.is_none() ||
        dl_device.equal(py::make_tuple(dl::kCuda, self.tensor.device().index)))) {
    throw py::buffer_error("a DeviceArray can only be shared, on its own device");
  }
  // To DLPack, 1 is the default stream. With -1 the consumer orders its own streams.
  const std::int64_t consumer = stream.is_none() ? 1 : stream.cast<std::int64_t>();
  if (consumer > 1)
    detail::Event(self.tensor.device().index, nullptr).precede(PyLong_AsVoidPtr(stream.ptr()));
  if (consumer != 1 && consumer != 0 && !std::exchange(self.is_shared, true))
    self.tensor = freed_after_all_streams(self.tensor);
  return to_capsule(self.tensor,
                    !max_version.is_none() && max_version[py::int_(0)].cast<int>() >= 1);
}

void bind_device_array(py::module_& module) {
  py::class_<DeviceArray> type(module, "DeviceArray",
                               "An array on a GPU, for DLPack consumers and ``numpy.asarray``.");
  type.def_property_readonly("shape",
                             [](const DeviceArray& self) { return to_tuple(self.tensor.shape()); })
      .def_property_readonly(
          "dtype", [](const DeviceArray& self) { return to_str(name_of(self.tensor.dtype())); })
      .def("tolist",
           [](const py::object& self) { return self.attr("__array__")().attr("tolist")(); })
      .def("__dlpack_device__",
           [](const DeviceArray& self) {
             return py::make_tuple(dl::kCuda, self.tensor.device().index);
           })
      .def("__dlpack__", device_capsule, py::kw_only(), "stream"_a = py::none(),
           "max_version"_a = py::none(), "dl_device"_a = py::none(), "copy"_a = py::none());
  def_array(type,
            [](const DeviceArray& self) { return Context().transfer(self.tensor, Device::cpu()); });
}

}  // namespace

void bind_arrays(py::module_& module) {
  bind_voxel_index(module);
  bind_device_array(module);
}

}  // namespace voxaug::python
