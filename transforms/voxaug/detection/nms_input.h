#pragma once

#include <optional>
#include <span>
#include <vector>

#include "voxaug/backend/context.h"
#include "voxaug/kernels/nms.h"

namespace voxaug {

class Queue;

/// The boxes of one image. The arrays may have any types and strides, and are on one device.
struct Detections {
  /// (N, 4) or (N, 6): the low corner, then the high corner, with the axes in any one order.
  Tensor boxes;
  /// (N): the score of each box.
  Tensor scores;
  /// (N): the class of each box. Boxes of different classes do not suppress each other.
  std::optional<Tensor> classes;
};

namespace detail {

/// The kept boxes of several images, in flat arrays with `capacity` entries for each image.
struct KeptRows {
  Tensor indices;
  /// The decayed scores, which only Soft-NMS sets.
  Tensor scores;
  std::int64_t capacity = 0;
  std::vector<std::int64_t> counts;

  Tensor row(const Tensor& flat, std::size_t image) const {
    return flat.narrow(0, static_cast<std::int64_t>(image) * capacity, counts[image]);
  }
};

/// The checked input of either kind of NMS.
class NmsInput {
 public:
  /// `images` must not be empty, and must outlive this object.
  explicit NmsInput(std::span<const Detections> images);

  Device device() const { return images_.front().boxes.device(); }
  DType score_dtype() const { return images_.front().scores.dtype(); }
  /// The number of boxes in the image that has most.
  int longest() const { return longest_; }

  std::vector<Tensor> arrays() const;
  /// A Selection with the images and the box type filled in, but no outputs yet.
  Selection selection() const;

  /// Gives `selection` its outputs, for a caller that will wait for the counts.
  KeptRows allocate(Selection& selection, Backend& backend) const;
  /// Waits for the counts. If a box was invalid, throws an error that shows it.
  void finish(const Selection& selection, Queue& queue, KeptRows& kept) const;

 private:
  std::string explain_invalid(std::size_t image, const Selection& selection, Queue& queue) const;

  std::span<const Detections> images_;
  std::vector<DetectionRows> rows_;
  int longest_ = 0;
};

/// The smaller of `most` and `limit`, or `most` if there is no limit.
int limited(int most, std::optional<std::int64_t> limit);

void check_limit(std::optional<std::int64_t> limit, const char* what);
void check_iou_threshold(double threshold);

}  // namespace detail
}  // namespace voxaug
