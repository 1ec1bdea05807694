#include "volume.h"

#include <pybind11/stl.h>

#include "bindings.h"
#include "items.h"
#include "numpy.h"
#include "stage.h"
#include "values.h"
#include "voxaug/io/image_file.h"
#include "voxaug/plan/source.h"

namespace voxaug::python {
namespace {

class SlicedSource final : public Source {
 public:
  SlicedSource(const Dims& shape, DType dtype, py::handle read)
      : Source(shape, dtype), read_(share_object(read)) {}

  void read(const Region& region, const Tensor& target) const override {
    const py::gil_scoped_acquire gil;
    try {
      py::handle(read_.get())(to_tuple(region.start), to_ndarray(target));
    } catch (const py::error_already_set& error) {
      // The plan turns any exception into an Error, which must not swallow Ctrl-C.
      if (error.matches(PyExc_KeyboardInterrupt)) PyErr_SetInterrupt();
      detail::fail(error.matches(PyExc_MemoryError) ? ErrorKind::kMemory : ErrorKind::kFile,
                   to_string(py::repr(error.value())));
    }
  }

 private:
  std::shared_ptr<PyObject> read_;
};

Volume open_file(const py::str& path) {
  Context context;
  Run run(context);
  Volume volume{.image = detail::plan_open(to_string(path), run), .is_file = true};
  warn_all(run.warnings);
  return volume;
}

Volume volume_of(py::handle source, bool slices_maps = false) {
  ArrayBridge bridge;
  bridge.slices_maps = slices_maps;
  Item item = import_item(source, bridge);
  auto* image = std::get_if<Image>(&item);
  if (image == nullptr) detail::fail(ErrorKind::kType, "expected an array, got ", item.describe());
  return {std::move(*image)};
}

py::object like(const Volume& volume) {
  Image image = volume.image;
  const Tensor voxel = Tensor::empty(Dims::filled(image.plan.rank(), 1), DType::kUInt8);
  *voxel.data<std::uint8_t>() = 0;
  image.plan = Plan(voxel);
  return export_item(image, ArrayBridge());
}

/// Returns the volume of `object`, with the framework of `volume`. A host object cannot say that it
/// is CuPy's.
Volume described_by(py::handle object, const Volume& volume) {
  Volume result = volume_of(object);
  result.image.meta.carrier.framework = volume.image.meta.carrier.framework;
  return result;
}

py::object read_box(const Volume& volume, const std::vector<std::int64_t>& start,
                    const std::vector<std::int64_t>& shape) {
  Plan part = volume.image.plan;
  for (int axis = 0; axis < part.rank(); ++axis) part.crop(axis, start.at(axis), shape.at(axis));
  return to_ndarray(without_gil([&] {
    Context context;
    Queue queue(context);
    return part.read(queue);
  }));
}

}  // namespace

Image Volume::for_steps() const {
  if (!is_file) return image;
  const auto tracking = from_package("voxaug.transforms._monai", "tracking")().cast<Tracking>();
  Context context;
  Run run(context, options_for(tracking));
  Image loaded = image;
  run.object_model().wrap_loaded(loaded);
  return loaded;
}

Volume Volume::hollowed() const { return described_by(like(*this), *this); }

const Volume* as_volume(py::handle object) {
  static const py::handle kType = py::type::handle_of<Volume>();
  return has_type(object, kType) ? &object.cast<const Volume&>() : nullptr;
}

std::optional<Image> import_sliced(py::handle object) {
  if (!py::hasattr(object, "shape"_name)) return std::nullopt;
  const py::object found = from_package<"voxaug._volume", "region_reader">()(object);
  if (found.is_none()) return std::nullopt;
  const auto [shape, dtype, read] =
      found.cast<std::tuple<std::vector<std::int64_t>, std::string, py::object>>();
  Image image = detail::ObjectModel::bare_array({});
  image.plan =
      Plan::from_source(std::make_shared<SlicedSource>(Dims(shape), parse_dtype(dtype), read));
  return image;
}

void bind_volume(py::module_& module) {
  py::class_<Volume>(module, "Volume")
      .def(py::init(&volume_of))
      .def(py::init(&open_file))
      .def_property_readonly("shape",
                             [](const Volume& self) { return to_tuple(self.image.plan.shape()); })
      .def_property_readonly("_dtype_name",
                             [](const Volume& self) { return name_of(self.image.plan.dtype()); })
      .def_property_readonly("_is_external",
                             [](const Volume& self) { return self.image.plan.is_external(); })
      .def_property_readonly("_like", like)
      .def_property_readonly("_origin",
                             [](const Volume& self) { return origin_of(self.image.meta); })
      .def_property(
          "_is_cupy",
          [](const Volume& self) { return self.image.meta.carrier.framework == Framework::kCupy; },
          [](Volume& self, bool is_cupy) {
            if (is_cupy) self.image.meta.carrier.framework = Framework::kCupy;
          })
      .def("_read", read_box)
      .def("_detach", [](Volume& self) { self.image.plan.detach(); })
      .def("__deepcopy__", [](const Volume& self, const py::object& /*memo*/) {
        const py::object deepcopy = from_package("copy", "deepcopy");
        py::object own = like(self);
        // The deep copy of a MetaTensor shares the objects in its metadata.
        if (py::hasattr(own, "__dict__")) {
          own.attr("__dict__") = deepcopy(own.attr("__dict__"));
        } else {
          own = deepcopy(own);
        }
        Volume twin = described_by(own, self);
        twin.image.plan = self.image.plan;
        return twin;
      });
}

}  // namespace voxaug::python
