// The steps of `voxaug.segment`, with Python's callables as the networks.

#include <pybind11/stl.h>

#include "bindings.h"
#include "inference.h"
#include "voxaug/inference/segment.h"
#include "voxaug/primitives/scores.h"

namespace voxaug::python {
namespace {

class PlanStep final : public Transform {
 public:
  PlanStep(std::string name, std::function<void(Plan&, Queue&)> change)
      : Transform(std::move(name)), change_(std::move(change)) {}

  std::vector<std::string> inputs() const override { return {std::string(kArrayKey)}; }

 private:
  void apply(Sample& sample, Run& run) const override {
    change_(sample.image(kArrayKey).plan, run);
  }

  std::function<void(Plan&, Queue&)> change_;
};

Network to_network(py::handle callable, Framework framework) {
  return [function = share_object(callable), framework](const Tensor& windows) {
    const py::gil_scoped_acquire gil;
    // The bridge holds the scores, and gives them back to their framework once they have been read.
    const std::shared_ptr<ArrayBridge> bridge(new ArrayBridge(/*prefer_torch=*/true),
                                              [](ArrayBridge* done) {
                                                const py::gil_scoped_acquire again;
                                                delete done;
                                              });
    const py::object result = py::handle(function.get())(bridge->to_python(windows, framework));
    const Tensor scores = bridge->import(result, "the network's result").tensor;
    return Tensor(scores.data(), scores.dtype(), scores.shape(), scores.strides(), scores.device(),
                  std::make_shared<std::pair<std::shared_ptr<void>, Tensor>>(bridge, scores));
  };
}

MaskOptions to_mask_options(const py::dict& entries) {
  MaskOptions options;
  read_entry(entries, "activation", options.activation);
  read_entry(entries, "threshold", options.threshold);
  read_entry(entries, "labels", options.labels);
  return options;
}

std::shared_ptr<Transform> scores_step(const py::list& callables, bool as_torch,
                                       const py::dict& options) {
  std::vector<Network> networks;
  for (const py::handle callable : callables)
    networks.push_back(to_network(callable, as_torch ? Framework::kTorch : Framework::kNumpy));
  std::optional<Device> device;
  read_entry(options, "device", device);
  return plan_step("the sliding window",
                   [=, windows = to_window_options(options), mask = to_mask_options(options)](
                       Plan& image, Queue& queue) {
                     if (device) image.move_to(queue, *device);
                     detail::plan_scores(image, networks, windows, mask, queue);
                   });
}

}  // namespace

std::shared_ptr<Transform> plan_step(std::string name, std::function<void(Plan&, Queue&)> change) {
  return std::make_shared<PlanStep>(std::move(name), std::move(change));
}

void bind_inference(py::module_& module) {
  module.def("scores_step", scores_step);
  module.def("mask_step", [](const py::dict& options) {
    return plan_step("the mask", [mask = to_mask_options(options)](Plan& scores, Queue& queue) {
      detail::plan_mask(scores, mask, queue);
    });
  });
  module.def("gather_step", [](const std::string& device) {
    return plan_step("the scores", [target = Device::parse(device)](Plan& scores, Queue& queue) {
      detail::by_slabs(scores, /*decides=*/false, queue, [&](Plan& slab) {
        slab.flush(queue);
        slab.move_to(queue, target);
      });
    });
  });
}

}  // namespace voxaug::python
