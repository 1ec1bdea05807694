#include <pybind11/stl.h>

#include <atomic>

#include "array_bridge.h"
#include "bindings.h"
#include "numpy.h"
#include "values.h"
#include "voxaug/formats/blosc.h"
#include "voxaug/formats/formats.h"
#include "voxaug/formats/pictures/pictures.h"
#include "voxaug/io/image_file.h"
#include "voxaug/pipeline/flags.h"

namespace voxaug::python {
namespace {

/// Imports the module that links to ITK, when a file first needs it.
std::span<const FileFormat> import_itk_formats() {
  static std::atomic<const std::span<const FileFormat>*> imported = nullptr;
  if (imported == nullptr) {
    const py::gil_scoped_acquire gil;
    try {
      const py::object formats = from_package("voxaug._itk_formats", "formats");
      imported = formats.cast<py::capsule>().get_pointer<std::span<const FileFormat>>();
    } catch (const py::error_already_set& error) {
      if (error.matches(PyExc_ModuleNotFoundError)) return {};
      if (!error.matches(PyExc_ImportError)) throw;
      detail::fail(ErrorKind::kUnsupported,
                   "this format needs the ITK that voxaug was built with, which cannot be loaded: ",
                   to_string(py::str(error.value())));
    }
  }
  return *imported;
}

/// `source` is a file name, or the list of a series' files.
py::tuple load_file(py::handle source, const py::str& series_name,
                    const std::vector<std::string>& npz_keys, bool unpack_mosaic,
                    bool resample_gaps, bool spacing_from_description) {
  Context context;
  Run run(context);
  const bool is_list = py::isinstance<py::list>(source);
  std::vector<std::filesystem::path> paths;
  for (const py::handle name :
       is_list ? py::tuple(source.cast<py::list>()) : py::make_tuple(source))
    paths.emplace_back(to_string(name));
  const ReadOptions options{.series_name = to_string(series_name),
                            .npz_keys = npz_keys,
                            .unpack_mosaic = unpack_mosaic,
                            .resample_gaps = resample_gaps,
                            .spacing_from_description = spacing_from_description};
  Samples samples(1);
  without_gil([&] {
    samples.front().set("", is_list ? detail::plan_series(paths, options, run)
                                    : detail::plan_load(paths.front(), options, run));
    run.finish(samples);
  });
  warn_all(run.warnings);
  const Image& image = samples.front().image("");
  return py::make_tuple(to_ndarray(image.tensor()), to_ndarray(image.meta.affine));
}

void report_flags() {
  std::vector<std::string> warnings;
  detail::report_flags(warnings);
  warn_all(warnings);
}

void save_file(const py::str& path, py::handle array, py::handle affine) {
  ArrayBridge bridge;
  const std::string name = to_string(path);
  Image image = detail::within(name, [&] {
    return Image(bridge.import(array, "the image").tensor,
                 to_affine(bridge.import(affine, "the affine").tensor));
  });
  const std::vector<std::string> warnings = without_gil([&] {
    Queue queue(bridge.context());
    return detail::save_and_warn(name, image, queue);
  });
  // The file's name is left out, so that Python shows the warning once for a whole dataset.
  for (const std::string& warning : warnings) warn("save: " + warning);
  report_flags();
}

/// Returns `work()`, and calls `report(path)` before a reader on this thread opens a file or
/// folder.
py::object observe_reads(const py::function& report, const py::function& work) {
  const detail::ReadObserver observer([&report](const std::filesystem::path& path) {
    const py::gil_scoped_acquire gil;
    report(to_str(path.native()));
  });
  return work();
}

}  // namespace

void bind_files(py::module_& module) {
  detail::set_itk_formats(import_itk_formats);
  module.def("load", load_file);
  module.def("observe_reads", observe_reads);
  module.def("announce_read", [](const py::str& path) {
    const std::string name = to_string(path);
    without_gil([&] { detail::ReadObserver::announce(name); });
  });
  module.def("built_with_blosc", detail::built_with_blosc);
  module.def("built_with_pictures", detail::built_with_pictures);
  module.def("save", save_file);
  module.def("report_flags", report_flags);
  // A kernel of the last call may have raised a flag that has not been reported yet.
  from_package("atexit", "register")(module.attr("report_flags"));
}

}  // namespace voxaug::python
