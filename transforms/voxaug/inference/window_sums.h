#pragma once

#include <map>

#include "voxaug/plan/queue.h"
#include "voxaug/plan/source.h"

namespace voxaug::detail {

/// Accumulates the weighted scores of the windows over one image. The sums are kept in slabs, each
/// allocated at its first window and freed by `release`. Each call launches its work before it
/// returns, so the order of summation is fixed.
class WindowSums {
 public:
  struct Layout {
    /// The shape of one network's scores: (channel, *spatial).
    Dims shape;
    DType dtype = DType::kFloat32;
    Device device;
    /// The spatial axis along which slabs follow each other, and their thickness.
    int axis = 0;
    std::int64_t thickness = kMaxAxisLength;
    /// The number of networks in the ensemble. Each has its own sums.
    int members = 1;
  };

  /// Accumulates one window's scores, (channel, *spatial), over its mirrored versions.
  class Mirrors {
   public:
    /// `scores` must already be flipped back. The caller may reuse their memory, unless `is_last`.
    void add(const Tensor& scores, bool is_last, Queue& queue);

   private:
    friend WindowSums;
    Tensor earlier_;
    Tensor last_;
    int count_ = 0;
  };

  explicit WindowSums(const Layout& layout) : layout_(layout) {}
  /// Keeps the sums as a single slab in the memory of `whole`, which may also receive the mean.
  WindowSums(const Tensor& whole, Queue& queue);

  const Layout& layout() const { return layout_; }

  /// Adds the mean of `mirrors` times the float32 `weights`, at a `start` that may overhang. The
  /// first member also adds `counted` to the total weights.
  void add(const Mirrors& mirrors, const Dims& start, const Tensor& weights, const Tensor& counted,
           int member, Queue& queue);

  /// Fills `target` with the weighted mean of the region that begins at the spatial position
  /// `start`.
  void write_mean(const Dims& start, const Tensor& target, Queue& queue);
  /// Whether every mean so far has been finite. Waits for a GPU.
  bool is_finite(Queue& queue) const;

  /// Frees the slabs that end at or before `position`.
  void release(std::int64_t position);

 private:
  struct Slab {
    Tensor sums;
    Tensor totals;
  };

  /// Calls `visit(part, inside)` with the part of each slab that lies in a box, and launches.
  /// `inside(array)` is the same part of an array that fills the box.
  template <class Visitor>
  void visit_slabs(const Dims& start, const Dims& shape, Queue& queue, Visitor visit);
  Tensor zeros(const Dims& shape, DType dtype, Queue& queue) const;

  Layout layout_;
  /// The slabs, keyed by their first position along the axis.
  std::map<std::int64_t, Slab> slabs_;
  Tensor has_fault_;
};

}  // namespace voxaug::detail
