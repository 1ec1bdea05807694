#include "voxaug/detection/roi_lists.h"

namespace voxaug::detail {
namespace {

RoiMatrix matrix_of(const Tensor& tensor) {
  return {.data = tensor.data(),
          .dtype = tensor.dtype(),
          .row_stride = tensor.strides()[0],
          .column_stride = tensor.rank() > 1 ? tensor.strides()[1] : 0};
}

void check_shapes(const Rois& rois, const RoiJob& job) {
  const bool indexed = rois.form == Rois::Form::kIndexed;
  const int columns = (2 * job.rank) + (indexed ? 1 : 0);
  for (const Tensor& rows : rois.boxes) {
    require(rows.rank() == 2 && rows.shape()[1] == columns, "expected boxes of shape (K, ", columns,
            ") for ", job.rank, "D features", indexed ? ", each after the number of its image" : "",
            ", got ", rows.shape());
  }
  if (rois.form == Rois::Form::kPerImage) {
    require(std::ssize(rois.boxes) <= job.images, "got lists of boxes for ", rois.boxes.size(),
            " images, but the batch has ", job.images);
    return;
  }
  require(rois.boxes.size() == 1, "expected one array of boxes, got ", rois.boxes.size());
  if (indexed) return;
  require(rois.counts.shape() == Dims{job.images}, "expected a count for each of ", job.images,
          " images, got the shape ", rois.counts.shape());
  if (rois.counts.size() > 0 &&
      (is_floating(rois.counts.dtype()) || rois.counts.dtype() == DType::kBool))
    fail(ErrorKind::kType, "counts must be integers, got ", rois.counts.dtype());
}

std::string coordinates_of(const RoiList& list, int row, int rank) {
  const int first = list.image == RoiList::kImageInRow ? 1 : 0;
  std::string text;
  for (int i = 0; i < 2 * rank; ++i) text += concat(i > 0 ? ", " : "(", list.rows(row, first + i));
  return text + ")";
}

}  // namespace

RoiLists::RoiLists(const Rois& rois, bool always_check, RoiJob& job, Backend& backend,
                   Queue& queue) {
  check_shapes(rois, job);
  const Device device = backend.device();
  const bool stay_on_gpu = !device.is_host() && !always_check &&
                           std::ranges::all_of(rois.boxes, [&](const Tensor& rows) {
                             return rows.device() == device || rows.size() == 0;
                           });
  int image = 0;
  for (const Tensor& given : rois.boxes) {
    const Tensor& rows = stay_on_gpu ? given : kept_.emplace_back(queue.read(given));
    if (rois.form != Rois::Form::kCounted) {
      add(rows, rois.form == Rois::Form::kIndexed ? RoiList::kImageInRow : image++);
    } else if (stay_on_gpu && rois.counts.device() == device) {
      add(rows, RoiList::kImageByCounts);
      job.counts = matrix_of(rois.counts);
    } else {
      add_counted(rows, queue.read(rois.counts));
    }
  }
  job.boxes = static_cast<int>(size_);
  if (!stay_on_gpu) check_boxes(job);
  if (!stay_on_gpu && !device.is_host() && size_ > 0) upload(job, backend);
  job.lists = lists_;
}

void RoiLists::add(const Tensor& rows, int image) {
  const std::int64_t count = rows.shape()[0];
  require(size_ + count <= kMaxAxisLength, "expected at most ", kMaxAxisLength, " boxes, got ",
          size_ + count);
  if (count == 0) return;
  lists_.push_back({.rows = matrix_of(rows),
                    .first_box = static_cast<int>(size_),
                    .size = static_cast<int>(count),
                    .image = image});
  size_ += count;
}

void RoiLists::add_counted(const Tensor& rows, const Tensor& counts) {
  const RoiMatrix count = matrix_of(counts);
  double total = 0;
  for (int image = 0; image < counts.size(); ++image) {
    require(count(image, 0) >= 0, "counts cannot be negative, got ", count(image, 0));
    total += count(image, 0);
  }
  require(total == static_cast<double>(rows.shape()[0]), "the counts add up to ", total,
          ", but there are ", rows.shape()[0], " boxes");
  for (int image = 0; image < counts.size(); ++image)
    add(rows.narrow(0, size_, static_cast<std::int64_t>(count(image, 0))), image);
}

void RoiLists::check_boxes(const RoiJob& job) const {
  for (const RoiList& list : lists_) {
    for (int row = 0; row < list.size; ++row) {
      const RoiBox box = read_box(job, list, row);
      require(box.has_image(job), "box ", list.first_box + row, " has the batch index ", box.image,
              ", but the batch has ", job.images, job.images == 1 ? " image" : " images");
      if (!box.is_finite(job)) {
        fail(ErrorKind::kValue, "box ", list.first_box + row,
             " must be finite and within 2^48 of the origin, got ",
             coordinates_of(list, row, job.rank));
      }
    }
  }
}

/// Gathers the lists into one, so that they take one copy.
void RoiLists::upload(const RoiJob& job, Backend& backend) {
  require(!backend.is_capturing(), "the boxes must be on ", backend.device(),
          " while a CUDA graph is being captured");
  const int coordinates = 2 * job.rank;
  std::vector<double> values;
  values.reserve(size_ * (coordinates + 1));
  for (const RoiList& list : lists_) {
    const bool indexed = list.image == RoiList::kImageInRow;
    for (int row = 0; row < list.size; ++row) {
      if (!indexed) values.push_back(list.image);
      for (int column = 0; column < coordinates + (indexed ? 1 : 0); ++column)
        values.push_back(list.rows(row, column));
    }
  }
  const Tensor rows = backend.empty({size_, coordinates + 1}, DType::kFloat64);
  backend.upload(rows.data(), values.data(), rows.bytes());
  kept_ = {rows};
  lists_ = {{.rows = matrix_of(rows), .size = job.boxes}};
}

}  // namespace voxaug::detail
