#include "array_bridge.h"
#include "bindings.h"
#include "op_arguments.h"
#include "voxaug/detection/roi.h"
#include "voxaug/kernels/roi.h"
#include "voxaug/plan/queue.h"

namespace voxaug::python {
namespace {

Tensor to_counts(ArrayBridge& bridge, py::handle counts) {
  if (!is_list(counts)) return bridge.import(counts, "counts").tensor;
  std::vector<std::int64_t> values;
  for (const py::handle count : counts) values.push_back(argument::whole(count, "each count"));
  return Tensor::copy_of<std::int64_t>(values, {std::ssize(values)});
}

Rois to_rois(ArrayBridge& bridge, py::handle boxes, py::handle counts) {
  if (!is_list(boxes)) {
    Tensor rows = bridge.import(boxes, "boxes").tensor;
    return counts.is_none() ? Rois::indexed(std::move(rows))
                            : Rois::counted(std::move(rows), to_counts(bridge, counts));
  }
  detail::require(counts.is_none(), "counts go with one array of boxes, but got a list of ",
                  py::len(boxes));
  std::vector<Tensor> lists;
  for (const py::handle rows : boxes)
    lists.push_back(bridge.import(rows, "each item of boxes").tensor);
  return Rois::per_image(std::move(lists));
}

/// Reads the `Settings` of voxaug.ops._roi.
RoiAlignOptions to_options(const py::tuple& settings) {
  return {.output_size = argument::lengths(settings[0], "output_size"),
          .spatial_scale = argument::real(settings[1], "spatial_scale"),
          .sampling_ratio = argument::whole(settings[2], "sampling_ratio"),
          .aligned = py::bool_(settings[3]),
          .axis_order = argument::choice<AxisOrder>(settings[4], "axis_order"),
          .check_boxes = py::bool_(settings[5])};
}

py::tuple forward(py::handle input, py::handle boxes, py::handle counts, const py::tuple& settings,
                  bool pool, bool with_argmax) {
  ArrayBridge bridge;
  const auto [features, rois, options] = detail::within(pool ? "roi_pool" : "roi_align", [&] {
    return std::tuple{bridge.import(input, "input"), to_rois(bridge, boxes, counts),
                      to_options(settings)};
  });
  const RoiMaxima result = without_gil([&] {
    Queue queue(bridge.context());
    return detail::queue_roi(pool ? detail::RoiKind::kPool : detail::RoiKind::kAlign,
                             features.tensor, rois, options, pool && with_argmax, nullptr, queue);
  });
  return py::make_tuple(
      bridge.to_python(result.values, features.framework),
      pool && with_argmax ? bridge.to_python(result.argmax, features.framework) : py::none());
}

py::object backward(py::handle grad, py::handle argmax, py::handle boxes, py::handle counts,
                    const py::tuple& settings, bool pool, py::handle shape, bool channels_last) {
  ArrayBridge bridge;
  const auto [gradient, winners, rois, layout, options] =
      detail::within(pool ? "roi_pool_backward" : "roi_align_backward", [&] {
        return std::tuple{bridge.import(grad, "grad"),
                          pool ? bridge.import(argmax, "argmax").tensor : Tensor(),
                          to_rois(bridge, boxes, counts),
                          FeatureLayout{.shape = argument::lengths(shape, "input_shape"),
                                        .channels_last = channels_last},
                          to_options(settings)};
      });
  const Tensor result = without_gil([&] {
    return detail::roi_backward(gradient.tensor, pool ? &winners : nullptr, rois, layout, options,
                                bridge.context());
  });
  return bridge.to_python(result, gradient.framework);
}

}  // namespace

void bind_roi(py::module_& module) {
  module.def("roi_forward", forward);
  module.def("roi_backward", backward);
}

}  // namespace voxaug::python
