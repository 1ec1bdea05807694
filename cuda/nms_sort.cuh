#pragma once

#include <algorithm>
#include <array>

#include <cstddef>
#include "arena.cuh"
#include "voxaug/cuda/cuda_backend.cuh"
#include "voxaug/kernels/nms.h"

namespace voxaug::detail {

__host__ __device__ constexpr int pieces(int count, int piece) {
  return (count + piece - 1) / piece;
}

/// The images of one launch, which travel as a kernel parameter, and their part of the outputs.
struct ImageBatch {
  static constexpr int kMostImages = 16;

  /// Takes as many images as fit, from `first` on.
  ImageBatch(const Selection& selection, std::size_t first)
      : size(static_cast<int>(std::min<std::size_t>(kMostImages, selection.images.size() - first))),
        type(selection.type),
        admission(selection.admission),
        capacity(selection.capacity),
        indices(selection.indices + (first * capacity)),
        counts(selection.counts + first) {
    for (int image = 0; image < size; ++image) {
      images[image] = selection.images[first + image];
      longest = std::max(longest, images[image].boxes.count);
      has_classes |= images[image].classes.data != nullptr;
    }
  }

  /// A scratch array holds `longest` elements for each image.
  __host__ __device__ std::int64_t start_of(int image) const {
    return std::int64_t{image} * longest;
  }
  std::int64_t slots() const { return start_of(size); }

  int size;
  int longest = 0;
  bool has_classes = false;
  BoxType type;
  Admission admission;
  int capacity;
  std::int64_t* indices;
  std::int64_t* counts;
  std::array<DetectionRows, kMostImages> images;
};

/// Keys, each with the index of its box.
struct KeyedBoxes {
  std::uint64_t* keys;
  int* indices;
};

/// What to sort by.
struct SortKeys {
  enum class Source : std::uint8_t { kScores, kClasses, kGiven };

  Source source;
  /// A scratch array, for `kGiven`.
  const std::uint64_t* given = nullptr;
};

/// Sorts the boxes of each image by falling key and then rising index.
class BoxSorter {
 public:
  void take_scratch(Arena& arena, const ImageBatch& batch) {
    for (KeyedBoxes& buffer : buffers_) {
      arena.take(buffer.keys, batch.slots());
      arena.take(buffer.indices, batch.slots());
    }
  }

  /// The result lasts until the next sort.
  KeyedBoxes sort(CudaBackend& backend, const ImageBatch& batch, SortKeys keys);

 private:
  std::array<KeyedBoxes, 2> buffers_{};
};

/// An `int`, padded with zeros so that a record with `kOtherBytes` of other members is a multiple
/// of 16 bytes. Kernels read 16 bytes at a time, and implicit padding would be uninitialised. A
/// separate padding member would sometimes be empty, and host and device disagree about
/// `[[no_unique_address]]`.
template <std::size_t kOtherBytes>
struct FilledInt {
  int words[(16 - (kOtherBytes % 16)) / sizeof(int)];

  __device__ operator int() const { return words[0]; }
};

}  // namespace voxaug::detail
