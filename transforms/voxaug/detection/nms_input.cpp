#include "voxaug/detection/nms_input.h"

#include <utility>

#include "voxaug/detection/box_iou.h"
#include "voxaug/plan/queue.h"

namespace voxaug::detail {
namespace {

BoxColumn box_column(const Tensor& column, const Tensor& boxes, const char* what) {
  require(column.shape() == Dims{boxes.shape()[0]}, what, " must have the shape (",
          boxes.shape()[0], "), one for each box, got ", column.shape());
  require(column.device() == boxes.device(), what, " must be on ", boxes.device(),
          " with the boxes, got ", column.device());
  return {.data = column.data(), .stride = column.strides()[0], .dtype = column.dtype()};
}

DetectionRows detection_rows(const Detections& image) {
  require(image.boxes.rank() == 2, "boxes must have the shape (N, 4) or (N, 6), got ",
          image.boxes.shape());
  return {
      .boxes = box_rows(image.boxes, "boxes"),
      .scores = box_column(image.scores, image.boxes, "scores"),
      .classes = image.classes ? box_column(*image.classes, image.boxes, "classes") : BoxColumn{}};
}

void check_alike(const Detections& image, const Detections& first) {
  require(image.boxes.device() == first.boxes.device(), "all images must be on one device, got ",
          first.boxes.device(), " and ", image.boxes.device());
  require(image.boxes.shape()[1] == first.boxes.shape()[1],
          "the boxes must all be 2D or all 3D, got the shapes ", first.boxes.shape(), " and ",
          image.boxes.shape());
  require(image.boxes.dtype() == first.boxes.dtype(), "all boxes must have one type, got ",
          first.boxes.dtype(), " and ", image.boxes.dtype());
  require(image.scores.dtype() == first.scores.dtype(), "all scores must have one type, got ",
          first.scores.dtype(), " and ", image.scores.dtype());
}

template <class BoxT>
std::string describe(const BoxT& box) {
  std::ostringstream text;
  const char* separator = "(";
  for (const auto& corner : {box.low, box.high}) {
    for (const auto coordinate : corner) text << std::exchange(separator, ", ") << coordinate;
  }
  return text.str() + ')';
}

}  // namespace

NmsInput::NmsInput(std::span<const Detections> images) : images_(images) {
  require(!images.empty(), "expected at least one image, got none");
  rows_.reserve(images.size());
  for (const Detections& image : images) {
    try {
      const DetectionRows rows = detection_rows(image);
      check_alike(image, images.front());
      rows_.push_back(rows);
      longest_ = std::max(longest_, rows.boxes.count);
    } catch (const Error& error) {
      throw images.size() > 1 ? error.within(concat("image ", rows_.size())) : error;
    }
  }
}

std::vector<Tensor> NmsInput::arrays() const {
  std::vector<Tensor> arrays;
  arrays.reserve(3 * images_.size());
  for (const auto& [boxes, scores, classes] : images_) {
    arrays.insert(arrays.end(), {boxes, scores});
    if (classes) arrays.push_back(*classes);
  }
  return arrays;
}

Selection NmsInput::selection() const {
  const Tensor& boxes = images_.front().boxes;
  return {.images = rows_,
          .type = {.axes = static_cast<int>(boxes.shape()[1] / 2),
                   .is_double = !fits_float(boxes.dtype())}};
}

KeptRows NmsInput::allocate(Selection& selection, Backend& backend) const {
  if (backend.is_capturing()) {
    fail(ErrorKind::kUnsupported,
         "the length of the result depends on the data, so a CUDA graph cannot capture it; "
         "nms_padded has a fixed length");
  }
  // The counts follow the indices, since an allocation takes as long as a kernel here.
  const std::int64_t slots = std::ssize(images_) * selection.capacity;
  KeptRows kept{.indices = backend.empty({slots + std::ssize(images_)}, DType::kInt64),
                .capacity = selection.capacity};
  selection.indices = kept.indices.data<std::int64_t>();
  selection.counts = selection.indices + slots;
  return kept;
}

void NmsInput::finish(const Selection& selection, Queue& queue, KeptRows& kept) const {
  kept.counts.resize(images_.size());
  queue.context().backend(device()).download(kept.counts.data(), selection.counts,
                                             images_.size() * sizeof(std::int64_t));
  for (std::size_t image = 0; image < images_.size(); ++image) {
    if (kept.counts[image] >= 0) continue;
    fail(ErrorKind::kValue, images_.size() > 1 ? concat("image ", image, ": ") : "",
         explain_invalid(image, selection, queue));
  }
}

std::string NmsInput::explain_invalid(std::size_t image, const Selection& selection,
                                      Queue& queue) const {
  const Detections copy{.boxes = queue.read(images_[image].boxes),
                        .scores = queue.read(images_[image].scores)};
  const DetectionRows rows = detection_rows(copy);
  return selection.type.visit([&]<class BoxT>(BoxT) {
    for (int row = 0; row < rows.boxes.count; ++row) {
      const auto box = rows.boxes.read<BoxT>(row);
      if (!box.is_finite())
        return concat("box ", row, " must have a finite size, got ", describe(box));
      if (selection.admission.key(box, rows.score(row)) == kInvalidKey)
        return concat("score ", row, " must be a number, got ", rows.score(row));
    }
    return std::string("the boxes or scores changed during the call");
  });
}

int limited(int most, std::optional<std::int64_t> limit) {
  return static_cast<int>(std::min<std::int64_t>(most, limit.value_or(most)));
}

void check_limit(std::optional<std::int64_t> limit, const char* what) {
  if (limit) require(*limit >= 0, what, " cannot be negative, got ", *limit);
}

void check_iou_threshold(double threshold) {
  require(threshold >= 0 && threshold <= 1, "iou_threshold must be from 0 to 1, got ", threshold);
}

}  // namespace voxaug::detail
