#include "array_bridge.h"
#include "bindings.h"
#include "op_arguments.h"
#include "voxaug/detection/box_iou.h"
#include "voxaug/detection/nms.h"
#include "voxaug/detection/soft_nms.h"
#include "voxaug/plan/queue.h"

namespace voxaug::python {
namespace {

using detail::require;

/// The images of a call: one, a list of them, or a stack along a leading axis.
class Images {
 public:
  Images(ArrayBridge& bridge, py::handle boxes, py::handle scores, py::handle idxs)
      : bridge_(&bridge), is_batch_(is_list(boxes)) {
    for (Tensor& rows : split(boxes, "boxes", 2)) images_.push_back({.boxes = std::move(rows)});
    fill(&Detections::scores, scores, "scores");
    if (!idxs.is_none()) fill(&Detections::classes, idxs, "idxs");
    reshape_empty_images();
  }

  std::span<const Detections> all() const { return images_; }
  bool is_batch() const { return is_batch_; }

  py::object to_python(const Tensor& tensor) const {
    return bridge_->to_python(tensor, framework_.value_or(Framework::kNumpy));
  }

  /// The framework slices the rows itself, so that its allocator keeps track of their memory.
  py::object to_python(const detail::KeptRows& kept, const Tensor& flat) const {
    if (images_.empty()) return py::list();
    const py::object whole = to_python(flat);
    const auto row = [&](std::size_t image) -> py::object {
      if (!PySequence_Check(whole.ptr())) return to_python(kept.row(flat, image));
      const auto first = static_cast<py::ssize_t>(image) * kept.capacity;
      return whole[py::slice(first, first + kept.counts[image], 1)];
    };
    if (!is_batch_) return row(0);
    py::list rows;
    for (std::size_t image = 0; image < images_.size(); ++image) rows.append(row(image));
    return rows;
  }

 private:
  Tensor import(py::handle object, const char* what) {
    Array array = bridge_->import(object, what);
    if (!framework_) framework_ = array.framework;
    return std::move(array.tensor);
  }

  /// Returns one tensor for each image. `rank` is the number of axes of each.
  std::vector<Tensor> split(py::handle object, const char* what, int rank) {
    std::vector<Tensor> parts;
    if (is_batch_ && is_list(object)) {
      const std::string item_name = std::string("each item of ") + what;
      for (const py::handle item : object) parts.push_back(import(item, item_name.c_str()));
      return parts;
    }
    const Tensor tensor = import(object, what);
    is_batch_ |= tensor.rank() == 3 && rank == 2;
    if (!is_batch_) return {tensor};
    require(tensor.rank() == rank + 1, what,
            " must have a leading axis of images, as the boxes do, got the shape ", tensor.shape());
    for (std::int64_t image = 0; image < tensor.shape()[0]; ++image)
      parts.push_back(tensor.select(0, image));
    return parts;
  }

  template <class Member>
  void fill(Member member, py::handle object, const char* what) {
    std::vector<Tensor> parts = split(object, what, 1);
    require(parts.size() == images_.size(), "expected ", what, " for ", images_.size(),
            " images, got ", parts.size());
    for (std::size_t image = 0; image < parts.size(); ++image)
      images_[image].*member = std::move(parts[image]);
  }

  /// A detector that finds nothing often returns `zeros(0)`, which torchvision accepts as no boxes.
  void reshape_empty_images() {
    std::int64_t columns = 4;
    for (const Detections& image : images_) {
      if (has_box_columns(image.boxes)) columns = image.boxes.shape()[1];
    }
    for (auto& [boxes, scores, classes] : images_) {
      if (boxes.size() > 0 || scores.size() > 0) continue;
      if (!has_box_columns(boxes)) boxes = boxes.reshape({0, columns});
      scores = scores.reshape({0});
      if (classes && classes->size() == 0) classes = classes->reshape({0});
    }
  }

  static bool has_box_columns(const Tensor& boxes) {
    return boxes.rank() == 2 && (boxes.shape()[1] == 4 || boxes.shape()[1] == 6);
  }

  ArrayBridge* bridge_;
  bool is_batch_;
  /// The framework of the first array of boxes.
  std::optional<Framework> framework_;
  std::vector<Detections> images_;
};

NmsOptions nms_options(const py::tuple& limits) {
  NmsOptions options{.iou_threshold = argument::real(limits[0], "iou_threshold"),
                     .top_k = argument::limit(limits[2], "top_k"),
                     .max_keep = argument::limit(limits[3], "max_keep")};
  if (!limits[1].is_none()) options.score_threshold = argument::real(limits[1], "score_threshold");
  return options;
}

py::object run_nms(const char* operation, py::handle boxes, py::handle scores, py::handle idxs,
                   const py::tuple& limits) {
  return detail::within(operation, [&] {
    const NmsOptions options = nms_options(limits);
    ArrayBridge bridge;
    const Images images(bridge, boxes, scores, idxs);
    Queue queue(bridge.context());
    const auto kept = without_gil([&] { return detail::nms_rows(images.all(), options, queue); });
    bridge.forget_inputs();
    return images.to_python(kept, kept.indices);
  });
}

py::tuple run_nms_padded(py::handle boxes, py::handle scores, py::handle idxs,
                         const py::tuple& limits) {
  const NmsOptions options = detail::within("nms_padded", [&] { return nms_options(limits); });
  ArrayBridge bridge;
  const Images images =
      detail::within("nms_padded", [&] { return Images(bridge, boxes, scores, idxs); });
  const PaddedIndices result = without_gil([&] {
    return images.is_batch() ? nms_padded(images.all(), options, bridge.context())
                             : nms_padded(images.all().front(), options, bridge.context());
  });
  return py::make_tuple(images.to_python(result.indices), images.to_python(result.count));
}

py::tuple run_soft_nms(py::handle boxes, py::handle scores, py::handle idxs, py::handle method,
                       py::handle sigma, py::handle iou_threshold, py::handle min_score,
                       py::handle max_keep) {
  return detail::within("soft_nms", [&]() -> py::tuple {
    const SoftNmsOptions options{.method = argument::choice<SoftNmsMethod>(method, "method"),
                                 .sigma = argument::real(sigma, "sigma"),
                                 .iou_threshold = argument::real(iou_threshold, "iou_threshold"),
                                 .min_score = argument::real(min_score, "min_score"),
                                 .max_keep = argument::limit(max_keep, "max_keep")};
    ArrayBridge bridge;
    const Images images(bridge, boxes, scores, idxs);
    Queue queue(bridge.context());
    const auto kept =
        without_gil([&] { return detail::soft_nms_rows(images.all(), options, queue); });
    bridge.forget_inputs();
    if (const auto warning = detail::unused_option(options)) warn("soft_nms: " + *warning);
    return py::make_tuple(images.to_python(kept, kept.indices),
                          images.to_python(kept, kept.scores));
  });
}

py::object run_box_iou(py::handle boxes1, py::handle boxes2, py::handle format) {
  const BoxIouOptions options{.format = argument::choice<BoxFormat>(format, "box_iou: fmt")};
  ArrayBridge bridge;
  const Array rows = bridge.import(boxes1, "box_iou: boxes1");
  const Array columns = bridge.import(boxes2, "box_iou: boxes2");
  const Tensor ious =
      without_gil([&] { return box_iou(rows.tensor, columns.tensor, options, bridge.context()); });
  return bridge.to_python(ious, rows.framework);
}

}  // namespace

void bind_nms(py::module_& module) {
  module.def("nms", run_nms);
  module.def("nms_padded", run_nms_padded);
  module.def("soft_nms", run_soft_nms);
  module.def("box_iou", run_box_iou);
}

}  // namespace voxaug::python
