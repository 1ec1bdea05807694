// The steps of `voxaug.nnunet.Predictor`.

#include <pybind11/stl.h>

#include "bindings.h"
#include "inference.h"
#include "voxaug/inference/nnunet.h"

namespace voxaug::python {
namespace {

namespace nnunet = detail::nnunet;

nnunet::Resizing to_resizing(const py::dict& entries) {
  nnunet::Resizing resizing;
  read_entry(entries, "shape", resizing.shape);
  read_entry(entries, "order", resizing.order);
  read_entry(entries, "thick_axis", resizing.thick_axis);
  read_entry(entries, "thick_order", resizing.thick_order);
  read_entry(entries, "as_torch", resizing.as_torch);
  return resizing;
}

py::tuple nonzero_box(const py::list& arrays) {
  ArrayBridge bridge(/*prefer_torch=*/true);
  Queue queue(bridge.context());
  std::vector<Plan> channels;
  for (const py::handle array : arrays)
    channels.emplace_back(bridge.import(array, "a channel").tensor);
  const auto [start, end] = without_gil([&] { return nnunet::nonzero_box(channels, queue); });
  return py::make_tuple(to_tuple(start), to_tuple(end));
}

/// `described` has a dictionary for each channel, and `previous` is one or None.
py::object prepare_case(const py::list& described, const py::dict& resizing,
                        const std::optional<py::dict>& previous) {
  ArrayBridge bridge(/*prefer_torch=*/true);
  Queue queue(bridge.context());
  const auto voxels_in = [&](const py::dict& entries) {
    return Plan(bridge.import(entries["voxels"], "a channel").tensor);
  };
  std::vector<nnunet::Channel> channels;
  for (const py::handle one : described) {
    const auto entries = one.cast<py::dict>();
    nnunet::Channel& channel = channels.emplace_back(nnunet::Channel{.voxels = voxels_in(entries)});
    read_entry(entries, "scheme", channel.scheme);
    read_entry(entries, "is_masked", channel.is_masked);
    channel.ct_statistics = entries["figures"].cast<std::array<double, 4>>();
  }
  std::optional<nnunet::Previous> earlier;
  if (previous) {
    earlier = {.classes = voxels_in(*previous), .resizing = to_resizing(*previous)};
    read_entry(*previous, "foreground", earlier->foreground);
  }
  const nnunet::Resizing target = to_resizing(resizing);
  const Tensor input = without_gil([&] {
    return nnunet::prepare(std::move(channels), target, std::move(earlier), queue).resolve(queue);
  });
  return bridge.to_python(input, Framework::kTorch);
}

}  // namespace

void bind_nnunet(py::module_& module) {
  module.def("nonzero_box", nonzero_box);
  module.def("prepare_for_nnunet", prepare_case);
  module.def("resize_scores_step", [](const py::dict& entries) {
    return plan_step("resizing", [resizing = to_resizing(entries)](Plan& scores, Queue& queue) {
      nnunet::resize_scores(scores, resizing, queue);
    });
  });
  module.def("keep_largest_step", [](const std::vector<int>& labels) {
    return plan_step("post-processing", [labels](Plan& mask, Queue& queue) {
      nnunet::keep_largest(mask, labels, queue);
    });
  });
}

}  // namespace voxaug::python
