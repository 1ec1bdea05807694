#include "voxaug/detection/box_iou.h"

#include "voxaug/kernels/nms.h"
#include "voxaug/plan/queue.h"

namespace voxaug {

using detail::require;

namespace {

std::int64_t image_count(const Tensor& boxes) { return boxes.rank() == 3 ? boxes.shape()[0] : 1; }

/// A single image is paired with each of the other set's.
std::int64_t image_stride(const Tensor& boxes) {
  return image_count(boxes) == 1 ? 0 : boxes.strides()[0];
}

int coordinate_count(const Tensor& boxes) {
  return static_cast<int>(boxes.shape()[boxes.rank() - 1]);
}

}  // namespace

detail::BoxRows detail::box_rows(const Tensor& boxes, const char* what) {
  const int row_axis = boxes.rank() - 2;
  require(row_axis >= 0 && (coordinate_count(boxes) == 4 || coordinate_count(boxes) == 6), what,
          " must have the shape (N, 4) or (N, 6), got ", boxes.shape());
  require(boxes.shape()[row_axis] <= kMostBoxes, what, " can have at most ", kMostBoxes,
          " rows, got the shape ", boxes.shape());
  if (boxes.dtype() == DType::kBool) fail(ErrorKind::kType, what, " must hold numbers, got bool");
  return {.data = boxes.data(),
          .row_stride = boxes.strides()[row_axis],
          .column_stride = boxes.strides()[row_axis + 1],
          .count = static_cast<int>(boxes.shape()[row_axis]),
          .dtype = boxes.dtype()};
}

Tensor box_iou(const Tensor& boxes1, const Tensor& boxes2, const BoxIouOptions& options,
               Context& context) try {
  detail::BoxIouJob job{.format = options.format,
                        .rows = detail::box_rows(boxes1, "boxes1"),
                        .columns = detail::box_rows(boxes2, "boxes2")};
  const int rank = std::max(boxes1.rank(), boxes2.rank());
  require(rank <= 3, "boxes can have one leading axis of images, got the shapes ", boxes1.shape(),
          " and ", boxes2.shape());
  require(coordinate_count(boxes1) == coordinate_count(boxes2),
          "the boxes must all be 2D or all 3D, got the shapes ", boxes1.shape(), " and ",
          boxes2.shape());
  job.images = image_count(boxes1) == 1 ? image_count(boxes2) : image_count(boxes1);
  require(image_count(boxes2) == 1 || image_count(boxes2) == job.images,
          "the numbers of images differ: got the shapes ", boxes1.shape(), " and ", boxes2.shape());
  require(boxes1.device() == boxes2.device(), "the boxes must be on one device, got ",
          boxes1.device(), " and ", boxes2.device());

  job.type = {
      .axes = coordinate_count(boxes1) / 2,
      .is_double = !detail::fits_float(boxes1.dtype()) || !detail::fits_float(boxes2.dtype())};
  job.rows_image_stride = image_stride(boxes1);
  job.columns_image_stride = image_stride(boxes2);
  job.output_is_double = boxes1.dtype() == DType::kFloat64 || boxes2.dtype() == DType::kFloat64;

  Backend& backend = context.backend(boxes1.device());
  const Dims pairs{job.rows.count, job.columns.count};
  Tensor ious = backend.empty(rank == 3 ? pairs.with(0, job.images) : pairs,
                              job.output_is_double ? DType::kFloat64 : DType::kFloat32);
  job.output = ious.data();
  if (ious.size() > 0) Queue(context).run(backend.device(), job, {boxes1, boxes2});
  return ious;
} catch (const Error& error) {
  throw error.within("box_iou");
}

}  // namespace voxaug
