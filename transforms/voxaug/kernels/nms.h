#pragma once

#include <bit>
#include <cstdint>
#include <span>

#include "voxaug/kernels/box.h"

namespace voxaug::detail {

/// Leaves room in an `int` for the sums that the sort on the GPU forms.
inline constexpr int kMostBoxes = 1 << 28;

/// A box's priority: greedy NMS takes larger keys first, and among equal keys the lower index.
using ScoreKey = std::uint64_t;

/// The key of a box that is left out of NMS. It is below the key of every score.
inline constexpr ScoreKey kExcludedKey = 0;
/// The key of an invalid box, such as one with a NaN, which makes its image's result invalid. It is
/// above the key of every score.
inline constexpr ScoreKey kInvalidKey = ~ScoreKey{0};

inline constexpr ScoreKey kSignBit = ScoreKey{1} << 63U;

VOXAUG_HD ScoreKey key_of(double score) {
  const auto bits = std::bit_cast<ScoreKey>(score + 0.0);  // The sum turns -0 into 0.
  return (bits & kSignBit) != 0 ? ~bits : bits | kSignBit;
}

VOXAUG_HD double score_of(ScoreKey key) {
  return std::bit_cast<double>((key & kSignBit) != 0 ? key ^ kSignBit : ~key);
}

/// One number a box, of any type and stride.
struct BoxColumn {
  const void* data = nullptr;
  std::int64_t stride = 0;
  DType dtype = DType::kFloat32;
};

/// The caller's arrays for one image.
struct DetectionRows {
  BoxRows boxes;
  BoxColumn scores;
  /// Without data, all boxes are of one class.
  BoxColumn classes;

  VOXAUG_HD double score(std::int64_t row) const {
    return visit_dtype(scores.dtype, [&]<class T>(T) {
      return convert<double>(static_cast<const T*>(scores.data)[row * scores.stride]);
    });
  }

  /// Equal for two boxes just when their classes are.
  VOXAUG_HD std::uint64_t class_key(std::int64_t row) const {
    if (classes.data == nullptr) return 0;
    return visit_dtype(classes.dtype, [&]<class T>(T) {
      const T id = static_cast<const T*>(classes.data)[row * classes.stride];
      if constexpr (kIsFloating<T>) {
        return key_of(convert<double>(id));
      } else {
        return static_cast<std::uint64_t>(id);
      }
    });
  }
};

/// Gives each box its key, and so decides which boxes are excluded or invalid.
struct Admission {
  ScoreKey lowest_key = kExcludedKey;
  /// Whether an infinite score is invalid, as in Soft-NMS, which cannot decay it.
  bool refuses_infinity = false;

  template <class BoxT>
  VOXAUG_HD ScoreKey key(const BoxT& box, double score) const {
    if (!box.is_finite() || std::isnan(score)) return kInvalidKey;
    if (refuses_infinity && score > std::numeric_limits<double>::max()) return kInvalidKey;
    const ScoreKey priority = key_of(score);
    return priority >= lowest_key ? priority : kExcludedKey;
  }
};

/// What both kinds of NMS read and write.
struct Selection {
  /// In host memory, though the arrays that they describe are on the backend's device.
  std::span<const DetectionRows> images;
  BoxType type;
  Admission admission;
  /// The most boxes kept of an image.
  int capacity = 0;
  /// (images, capacity): the boxes kept, best first, and then -1.
  std::int64_t* indices = nullptr;
  /// (images): how many were kept, or -1 if any has `kInvalidKey`.
  std::int64_t* counts = nullptr;
};

/// Goes through the `top_k` best boxes of each image in order, and keeps each whose IoU with every
/// kept box of its class is at most `iou_threshold`.
struct NmsJob {
  VOXAUG_OPERATION(NmsJob);
  Selection selection;
  double iou_threshold = 0;
  int top_k = kMostBoxes;
};

}  // namespace voxaug::detail
