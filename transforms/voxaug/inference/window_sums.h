#pragma once

#include <map>

#include "voxaug/plan/queue.h"
#include "voxaug/plan/source.h"

namespace voxaug::detail {

/// The weighted sums of windows over one image, in slabs that take memory from their first window
/// until they are released. Each call is launched before it returns, so sums run in one order.
class WindowSums {
 public:
  struct Layout {
    /// (channel, *spatial), of the scores of one member.
    Dims shape;
    DType dtype = DType::kFloat32;
    Device device;
    /// The spatial axis along which slabs follow each other, and their thickness.
    int axis = 0;
    std::int64_t thickness = kMaxAxisLength;
    /// The networks of an ensemble, which are summed apart.
    int members = 1;
  };

  /// The scores of a window, (channel, *spatial), from all its mirrors so far.
  class Mirrors {
   public:
    /// `scores` have been flipped back. They must stay as they are only if they are the `last`.
    void add(const Tensor& scores, bool is_last, Queue& queue);

   private:
    friend WindowSums;
    Tensor earlier_;
    Tensor last_;
    int count_ = 0;
  };

  explicit WindowSums(const Layout& layout) : layout_(layout) {}
  /// One slab, in the memory of `whole`, which may then take the mean as well.
  WindowSums(const Tensor& whole, Queue& queue);

  const Layout& layout() const { return layout_; }

  /// Adds the mean of `mirrors` times the float32 `weights`, at a `start` that may overhang. The
  /// first member also adds `counted` to the total weights.
  void add(const Mirrors& mirrors, const Dims& start, const Tensor& weights, const Tensor& counted,
           int member, Queue& queue);

  /// Writes the weighted mean from the spatial position `start` on into all of `target`.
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
  /// By their first position.
  std::map<std::int64_t, Slab> slabs_;
  Tensor has_fault_;
};

}  // namespace voxaug::detail
