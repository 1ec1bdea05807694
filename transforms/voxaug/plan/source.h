#pragma once

#include "voxaug/core/tensor.h"

namespace voxaug {

/// An array that is read by region, such as a compressed store or a file too large for memory.
///
/// An image made by `Image::from_source` asks only for the voxels that its result needs: the patch
/// that a crop leaves, or the footprint of a resampling. A step that needs every value, such as a
/// statistic or a filter, asks for all that earlier crops have left.
class Source {
 public:
  /// A box of `shape` voxels from `start` on, with an entry for every axis.
  struct Region {
    Dims start;
    Dims shape;
  };

  Source(const Dims& shape, DType dtype) : shape_(shape), dtype_(dtype) {}
  Source(const Source&) = delete;
  Source& operator=(const Source&) = delete;
  virtual ~Source() = default;

  const Dims& shape() const { return shape_; }
  DType dtype() const { return dtype_; }

  /// Writes `region`, which lies inside and is not empty, into `target`: C-ordered host memory of
  /// the region's shape, which may be pinned and must not be kept. Each thread that transforms the
  /// image calls this, so several may at once. What it throws becomes an `Error` that names the
  /// key.
  virtual void read(const Region& region, const Tensor& target) const = 0;

 private:
  Dims shape_;
  DType dtype_;
};

}  // namespace voxaug
