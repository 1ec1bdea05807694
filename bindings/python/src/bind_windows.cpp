// The parts of a sliding window, for the loop in `voxaug.inferers`. Their arrays are torch's.

#include <pybind11/stl.h>

#include "bindings.h"
#include "inference.h"
#include "voxaug/inference/window_sums.h"
#include "voxaug/primitives/padding.h"

namespace voxaug::python {
namespace {

using detail::Windows;
using detail::WindowSums;

/// One call, on torch's stream and with its memory.
struct TorchCall {
  ArrayBridge bridge{/*prefer_torch=*/true};
  Queue queue{bridge.context()};

  Tensor operator()(py::handle array) { return bridge.import(array, "the input").tensor; }
  py::object give(const Tensor& result) const {
    return bridge.to_python(result, Framework::kTorch);
  }
};

/// The windows from `first` up to `end`, counted through all images of a batch.
py::object cut_windows(const Windows& windows, py::handle images, std::int64_t first,
                       std::int64_t end) {
  TorchCall call;
  const Tensor all = call(images);
  const Dims shape = windows.shape().with(0, all.shape()[1]).with(0, end - first);
  const Tensor batch = call.bridge.context().backend(all.device()).empty(shape, all.dtype());
  without_gil([&] {
    for (std::int64_t k = first; k < end; ++k) {
      windows.cut(Plan(all.select(0, k / windows.count())), k % windows.count(), call.queue)
          .flush_into(call.queue, batch.select(0, k - first));
    }
    call.queue.execute();
  });
  return call.give(batch);
}

void add_window(WindowSums& sums, py::handle scores, const std::vector<std::int64_t>& start,
                py::handle weights, py::handle counted) {
  TorchCall call;
  const std::array arrays{call(scores), call(weights), call(counted)};
  without_gil([&] {
    WindowSums::Mirrors window;
    window.add(arrays[0], /*is_last=*/true, call.queue);
    sums.add(window, Dims(start), arrays[1], arrays[2], 0, call.queue);
  });
}

}  // namespace

WindowOptions to_window_options(const py::dict& entries) {
  WindowOptions options;
  PadMode padding = PadMode::kConstant;
  read_entry(entries, "roi_size", options.roi_size);
  read_entry(entries, "overlap", options.overlap);
  read_entry(entries, "sw_batch_size", options.batch_size);
  read_entry(entries, "mode", options.weighting);
  read_entry(entries, "sigma_scale", options.sigma_scale);
  read_entry(entries, "padding_mode", padding);
  const std::optional<Boundary> boundary = detail::boundary_of(padding);
  if (!boundary)
    detail::fail(ErrorKind::kValue, "padding_mode cannot be ", detail::encode(padding));
  options.boundary = *boundary;
  read_entry(entries, "cval", options.fill);
  read_entry(entries, "mirror_axes", options.mirror_axes);
  read_entry(entries, "slice_axis", options.slice_axis);
  read_entry(entries, "starts", options.starts);
  read_entry(entries, "sum_type", options.sum_type);
  read_entry(entries, "sum_device", options.sum_device);
  read_entry(entries, "sweep_axis", options.sweep_axis);
  if (entries.contains("weights")) options.weights = TorchCall()(entries["weights"]);
  if (entries.contains("progress")) {
    options.progress = [report = share_object(entries["progress"])](std::int64_t done,
                                                                    std::int64_t all) {
      const py::gil_scoped_acquire gil;
      py::handle(report.get())(done, all);
    };
  }
  return options;
}

void bind_windows(py::module_& module) {
  py::class_<Windows>(module, "Windows")
      .def(py::init([](const std::vector<std::int64_t>& shape, const py::dict& options) {
        return Windows(Dims(shape), to_window_options(options));
      }))
      .def("__len__", &Windows::count)
      .def_property_readonly("shape", [](const Windows& self) { return to_tuple(self.shape()); })
      .def("start",
           [](const Windows& self, std::int64_t number) { return to_tuple(self.start(number)); })
      .def("cut", cut_windows)
      .def("weights", [](const Windows& self, const std::string& device) {
        TorchCall call;
        return call.give(self.weights(call.bridge.context().backend(Device::parse(device)).device(),
                                      call.queue));
      });
  py::class_<WindowSums>(module, "WindowSums")
      .def(py::init([](py::handle whole) {
        TorchCall call;
        return WindowSums(call(whole), call.queue);
      }))
      .def(py::init([](py::handle whole, py::handle near, int axis, std::int64_t thickness) {
        TorchCall call;
        const Tensor like = call(whole);
        return WindowSums({like.shape(), like.dtype(), call(near).device(), axis, thickness});
      }))
      .def("add", add_window)
      .def("write_mean",
           [](WindowSums& self, const std::vector<std::int64_t>& start, py::handle target) {
             TorchCall call;
             const Tensor mean = call(target);
             without_gil([&] { self.write_mean(Dims(start), mean, call.queue); });
           })
      .def("release", &WindowSums::release);
}

}  // namespace voxaug::python
