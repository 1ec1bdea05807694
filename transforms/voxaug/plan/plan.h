#pragma once

#include <array>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "voxaug/core/tensor.h"
#include "voxaug/kernels/decision.h"
#include "voxaug/plan/maps.h"
#include "voxaug/plan/source.h"
#include "voxaug/plan/term.h"

namespace voxaug {

class Formula;
class Queue;
struct Binding;

namespace detail {

struct ScoreGrid;

/// How to go through a large array in slabs, so that each needs little memory.
struct Sweep {
  /// The approximate number of values in one slab.
  static constexpr std::int64_t kValuesInSlab = 1 << 25;

  Traversal traversal{.axis = 1};
  std::int64_t slabs = 1;
};

}  // namespace detail

/// A tensor that queued jobs may still have to write. Jobs in wave `ready` or later can read it.
struct Promised {
  Tensor tensor;
  int ready = 0;
};

/// A tensor and the steps still to be done to it, in the order that one job does them: resample,
/// crop, flip and permute, pad, then a pointwise program.
///
/// Each step joins the plan if the result would be the same, and otherwise flushes it first: the
/// pending job goes to the queue and its output becomes the source. So a planned run equals one
/// that flushes after every step.
///
/// A plan on a `Source` is *unread* until its first flush, which reads the region still in use.
class Plan {
 public:
  using Op = detail::Op;

  explicit Plan(Tensor source = {}, int ready = 0) { restart(std::move(source), ready); }
  /// An unread plan on the host. `move_to` changes its device without reading it.
  static Plan from_source(std::shared_ptr<const Source> source);

  /// Produces a region of an array, in new C-ordered memory on the given device.
  using Fetch = std::function<Promised(const Source::Region&, Device, Queue&)>;
  /// An unread plan whose values `fetch` computes when they are needed. `sweep` is the cheapest
  /// order in which to ask for its regions.
  static Plan on_demand(Fetch fetch, const Dims& shape, DType dtype, Device device,
                        const detail::Sweep& sweep);

  /// A plan filled with `value`, which takes no memory until it is flushed.
  static Plan filled(Queue& queue, Device device, const Dims& shape, DType dtype, double value = 0);

  int rank() const { return rank_; }
  Dims shape() const;
  std::int64_t length(int axis) const { return axes_[axis].window.size; }
  DType dtype() const { return dtype_; }
  Device device() const { return source_.device(); }

  /// Whether a flush has work to do: the result differs from the source, or must be a copy of it.
  bool is_pending() const { return pending_; }
  bool resamples() const { return map_ != nullptr; }
  bool is_unread() const { return unread_ != nullptr; }
  /// Whether the plan is unread and its source is not in memory, and so may be of any size.
  bool is_external() const;
  /// Whether the result is a strided view of the source.
  bool is_view() const {
    return map_ == nullptr && program_.size == 0 && !is_padded() && !is_unread();
  }
  bool has_contiguous_source() const { return source_.is_contiguous(); }

  /// The result of a plan that has run.
  const Tensor& tensor() const;
  /// The result, if it is a view of memory that can be read without launching anything.
  std::optional<Tensor> peek() const;

  void crop(int axis, std::int64_t start, std::int64_t length);
  void flip(int axis);
  /// Axis k of the result is the present axis `order[k]`.
  void permute(Queue& queue, const Dims& order);
  void insert_first_axis(Queue& queue);
  /// Removes `axis`, which must have length 1.
  void remove_axis(Queue& queue, int axis);
  /// Repeats the axes of length 1, and adds any in front, as NumPy does.
  void broadcast(Queue& queue, const Dims& wanted);
  /// Pads the last `before.size()` axes, three at most.
  void pad(Queue& queue, const Dims& before, const Dims& after, Boundary boundary, double fill);

  /// `resample` and `warp` sample every channel (the first axis) on the grid of `map`. `ready` is
  /// the wave from which the warp's displacement field can be read.
  void resample(Queue& queue, detail::SeparableMap map);
  void warp(Queue& queue, detail::WarpMap map, int ready = 0);

  void cast(Queue& queue, DType dtype);
  /// Applies pointwise arithmetic. Integers become float32 first. `kExp`, `kSigmoid` and `kRound`
  /// take no term.
  void apply(Queue& queue, Op op, const Term& term = {});
  /// Applies arithmetic with one term for each channel, or one term for all.
  void apply(Queue& queue, Op op, std::span<const Term> terms);
  /// Replaces the values by a formula of them. `bindings` say what its names and keys stand for.
  void apply(Queue& queue, const Formula& formula, const std::vector<Binding>& bindings);
  void apply(Queue& queue, const Formula& formula);
  /// Keeps the values above `threshold` (below it, if `above` is false), and sets all others to
  /// `replacement`. The type does not change.
  void replace_unless(Queue& queue, bool above, double threshold, double replacement);
  /// Replaces each value that is a `from` in `table` by its `to`; the last matching row wins. Other
  /// values become zero if `zeroes_others`, and are kept otherwise. The type does not change.
  void look_up(Queue& queue, std::vector<detail::Pairing> table, bool zeroes_others = false);

  /// Adds an instruction that checks values. Transforms call this through `ValueChecks`.
  void check(Queue& queue, Op op, const Term& term);

  /// Until the next flush, a step that cannot join the plan does not flush it. The plan becomes the
  /// unread source of a new plan instead, so one slab of the result can be computed without
  /// computing any intermediate array in full.
  void defer_flushes() { defers_ = true; }
  bool is_deferred() const { return defers_ && is_unread(); }
  /// Postpones `step` until the plan is read. The step then gets all channels of the region in use,
  /// with `halo` more voxels around it where the array has them. It must keep the shape and type.
  void defer(std::function<void(Plan&, Queue&)> step, std::int64_t halo = 0);
  /// How to cut the result into slabs that each read little of the source, in its best order.
  detail::Sweep sweep() const;

  /// Whether the plan ends in a resampling that `decide` can be fused with, and gains by it.
  bool can_decide() const;
  /// Replaces the channels of scores by one float32 channel of class numbers. The resampled scores
  /// are never written to memory.
  void decide(Queue& queue, const detail::Decision& decision);

  /// Makes the result a contiguous copy even if nothing else changes.
  void detach() { pending_ = true; }

  void move_to(Queue& queue, Device device);
  /// Like `move_to`, but host memory becomes a `Source`, so only the region in use is uploaded.
  void move_on_demand(Queue& queue, Device device);

  /// Queues the pending steps, if any.
  void flush(Queue& queue);
  /// Queues the steps to write into `target`, whose rows are contiguous, no earlier than in `wave`.
  /// `target` becomes the source. Returns the wave from which it can be read.
  int flush_into(Queue& queue, const Tensor& target, int wave = 0);
  /// Like `flush_into`, but without a copy. Returns false unless the result is in `target` already
  /// or `Queue::redirect` can send it there. No other job may write `target`.
  bool redirect(Queue& queue, const Tensor& target);
  /// Flushes the plan and returns its result. A source that is not contiguous is copied.
  Promised make_contiguous(Queue& queue);
  /// The values in float32, for arithmetic on a plan of the same shape.
  Term as_term(Queue& queue);
  /// Launches the jobs that the result needs, and returns it, contiguous and on the plan's device.
  /// Other jobs stay in the queue.
  const Tensor& resolve(Queue& queue);
  /// The contiguous result on the host. Waits for a GPU.
  Tensor read(Queue& queue);

  /// Plans joined along their first axis.
  static Plan concatenate(Queue& queue, std::span<Plan> parts);

  /// Marks the source as ready, so the plan can be used with another queue. The present queue must
  /// have been executed.
  void leave_queue() { ready_ = 0; }
  /// Like `leave_queue`, for an unread plan. The plan keeps alive the queue's tables, which its
  /// steps point into.
  void outlive(const Queue& queue);

 private:
  /// One axis of the result. `window` holds its crop and padding. `number_stride` is the step in
  /// the voxel numbers by which noise and fields are indexed.
  struct Axis {
    /// Where the axis starts and which way it runs: in the source, or in the grid of any map.
    detail::Walk walk;
    detail::OutputAxis window;
    std::int64_t number_stride = 0;
  };

  /// An operand for each channel, for instruction number `step` of the program.
  struct ChannelOperands {
    int step;
    std::vector<detail::Operand> values;
  };

  /// Produces any region of an unread plan's source on demand.
  struct Unread;

  void restart(Tensor source, int ready);
  void restart(Unread unread, const Dims& shape, DType dtype, Device device);
  bool is_padded() const;
  Tensor view() const;
  /// Makes the result so far the source, with no flush if it is a view.
  void become_source(Queue& queue);
  /// Whether a pending step points into this device's memory, so the plan must run on this device.
  bool is_tied_to_device() const;
  /// Called before a step that cannot join the plan. Flushes it, unless the plan is unread or
  /// defers its flushes: it then becomes the unread source of a new plan.
  void flush_or_defer(Queue& queue);
  /// These add or remove an axis of `unread_`, to match the same change to `source_`.
  void insert_unread_axis();
  void remove_unread_axis(int axis, int index);
  /// Returns the region of the source that is still in use, and changes the plan to expect a source
  /// that is cropped to it.
  Source::Region trim_source();
  /// Reads the region of an unread source that is still in use, into memory on the plan's device.
  void fetch(Queue& queue);
  /// Launches the jobs that the source depends on. The pending steps must not depend on other jobs.
  void launch_source(Queue& queue);
  void check_resampling(const Dims& grid) const;
  void set_map(detail::Map map, const Dims& grid, bool keeps_type);
  /// Whether the only pending steps are a view, and pointwise steps that ignore a voxel's position
  /// within its channel.
  bool has_only_pointwise_steps() const;
  /// Whether an instruction needs the voxels' numbers, as noise and fields do.
  bool needs_voxel_numbers() const;
  /// Numbers the voxels in the C order of the current result.
  void number_voxels(Queue& queue);
  void require_fit(Op op, const Term& term) const;
  void append(Queue& queue, Op op, DType type, const Term& term);
  /// Queues the job for one position on the leading axes. Returns the wave from which its output
  /// can be read. With `scores`, the job writes each voxel's class instead of its channels.
  int push_job(Queue& queue, const Tensor& target, const Dims& position, int wave,
               const detail::ScoreGrid* scores = nullptr) const;

  Tensor source_;
  /// While this is set, `source_` has a shape, a type and a device, but no memory.
  std::shared_ptr<const Unread> unread_;
  /// The wave of the queue from which the source, and all else that the steps need, can be read.
  int ready_ = 0;
  int rank_ = 0;
  DType dtype_ = DType::kFloat32;
  bool pending_ = false;
  bool defers_ = false;
  Boundary boundary_ = Boundary::kConstant;
  std::shared_ptr<const detail::Map> map_;
  std::array<Axis, kMaxRank> axes_;
  std::int64_t first_number_ = 0;
  detail::Program program_;
  std::vector<ChannelOperands> channel_operands_;
};

namespace detail {

/// Converts `dim`, which counts from the end if negative, to an axis of `shape`.
int axis_of(const Dims& shape, std::int64_t dim);

/// `number` rounded to `dtype`. Throws if it is outside an integer type's range.
double as_fill(double number, DType dtype);

/// The bits of `number` as an element of `dtype`.
std::uint64_t bits_of(double number, DType dtype);

}  // namespace detail
}  // namespace voxaug
