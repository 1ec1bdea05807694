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
  /// About as many scores make a slab.
  static constexpr std::int64_t kValuesInSlab = 1 << 25;

  Heading heading{.axis = 1};
  std::int64_t slabs = 1;
};

}  // namespace detail

/// A tensor that jobs can read from wave `ready` of the queue on.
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

  /// Gives a region of an array, in new C-ordered memory on a device.
  using Fetch = std::function<Promised(const Source::Region&, Device, Queue&)>;
  /// An unread plan on values that `fetch` works out, and best in the order of `sweep`.
  static Plan on_demand(Fetch fetch, const Dims& shape, DType dtype, Device device,
                        const detail::Sweep& sweep);

  /// One value everywhere, which takes no memory until it is flushed.
  static Plan filled(Queue& queue, Device device, const Dims& shape, DType dtype, double value = 0);

  int rank() const { return rank_; }
  Dims shape() const;
  std::int64_t length(int axis) const { return axes_[axis].window.size; }
  DType dtype() const { return dtype_; }
  Device device() const { return source_.device(); }

  /// Whether the result differs from the source, or has to own its memory.
  bool is_pending() const { return pending_; }
  bool resamples() const { return map_ != nullptr; }
  bool is_unread() const { return unread_ != nullptr; }
  /// Whether it is unread, and its source is no array in memory, and so may be of any size.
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
  /// Needs an axis of length 1.
  void remove_axis(Queue& queue, int axis);
  /// Repeats the axes of length 1, and adds any in front, as NumPy does.
  void broadcast(Queue& queue, const Dims& wanted);
  /// Widens the last `before.size()` axes, three at most.
  void pad(Queue& queue, const Dims& before, const Dims& after, Boundary boundary, double fill);

  /// These sample every channel (the first axis) on the grid of `map`. A warp's displacement can be
  /// read from wave `ready` on.
  void resample(Queue& queue, detail::SeparableMap map);
  void warp(Queue& queue, detail::WarpMap map, int ready = 0);

  void cast(Queue& queue, DType dtype);
  /// Arithmetic. Integers become float32 first. `kExp`, `kSigmoid` and `kRound` take no term.
  void apply(Queue& queue, Op op, const Term& term = {});
  /// The same with one term a channel, or one for all.
  void apply(Queue& queue, Op op, std::span<const Term> terms);
  /// Replaces the values by a formula of them. `bindings` say what its names and keys stand for.
  void apply(Queue& queue, const Formula& formula, const std::vector<Binding>& bindings);
  void apply(Queue& queue, const Formula& formula);
  /// Replaces the values that are not above, or not below, `threshold`. The type stays.
  void replace_unless(Queue& queue, bool above, double threshold, double replacement);
  /// Replaces values by their partners in `table`, the last for each. The type stays, and so do
  /// other values unless `zeroes_others`.
  void look_up(Queue& queue, std::vector<detail::Pairing> table, bool zeroes_others = false);

  /// Adds one of the steps that check values. `ValueChecks` makes them.
  void check(Queue& queue, Op op, const Term& term);

  /// Until the next flush, a step that cannot join makes the plan the unread source of a new one.
  /// So a slab of the result can be made without the whole of any array on the way.
  void defer_flushes() { defers_ = true; }
  bool is_deferred() const { return defers_ && is_unread(); }
  /// Defers `step`, which gets all channels of the region in use, and keeps their shape and type.
  /// It also gets `halo` voxels around that region, as far as the array has them.
  void defer(std::function<void(Plan&, Queue&)> step, std::int64_t halo = 0);
  /// The slabs that read the source in its best order, and little of it at a time.
  detail::Sweep sweep() const;

  /// Whether the plan ends in a resampling that `decide` can do.
  bool can_decide() const;
  /// Replaces the channels by one of float32 classes, without writing the resampled scores.
  void decide(Queue& queue, const detail::Decision& decision);

  /// Makes the result a contiguous copy even if nothing else changes.
  void detach() { pending_ = true; }

  void move_to(Queue& queue, Device device);
  /// The same, but host memory becomes a `Source`, so that only the region in use is uploaded.
  void move_on_demand(Queue& queue, Device device);

  /// Queues the pending steps, if any.
  void flush(Queue& queue);
  /// Queues the steps to write into `target`, whose rows are contiguous, no earlier than in `wave`.
  /// `target` becomes the source. Returns the wave from which it can be read.
  int flush_into(Queue& queue, const Tensor& target, int wave = 0);
  /// The same without a copy, if the result is there already or `Queue::redirect` can send it
  /// there. No other job may write `target`.
  bool redirect(Queue& queue, const Tensor& target);
  /// Flushes, and also if only the source is not contiguous.
  Promised make_contiguous(Queue& queue);
  /// The values in float32, for arithmetic on a plan of the same shape.
  Term as_term(Queue& queue);
  /// The contiguous result, with its work launched. It stays on its device. Other jobs still wait.
  const Tensor& resolve(Queue& queue);
  /// The contiguous result on the host. Waits for a GPU.
  Tensor read(Queue& queue);

  /// Plans joined along their first axis.
  static Plan concatenate(Queue& queue, std::span<Plan> parts);

  /// Forgets the queue, which must have been executed.
  void leave_queue() { ready_ = 0; }
  /// The same for an unread plan, which then keeps the tables that its steps point into.
  void outlive(const Queue& queue);

 private:
  struct Axis {
    /// Over the source, or over the grid of the map.
    detail::Walk walk;
    detail::OutputAxis window;
    std::int64_t number_stride = 0;
  };

  struct ChannelOperands {
    int step;
    std::vector<detail::Operand> values;
  };

  /// Gives any region of `source_` on demand.
  struct Unread;

  void restart(Tensor source, int ready);
  void restart(Unread unread, const Dims& shape, DType dtype, Device device);
  bool is_padded() const;
  Tensor view() const;
  /// Makes the result so far the source, with no flush if it is a view.
  void become_source(Queue& queue);
  /// Whether a step points into the memory of this device, and so must run there.
  bool is_tied_to_device() const;
  /// Makes room for a step that cannot join. An unread plan becomes the unread source of a new one.
  void flush_or_defer(Queue& queue);
  /// These keep `unread_` in step with `source_`.
  void insert_unread_axis();
  void remove_unread_axis(int axis, int index);
  /// The region of the source that is still in use. The plan then expects that as its source.
  Source::Region trim_source();
  /// Reads the region of an unread source that is still in use, into memory on the plan's device.
  void fetch(Queue& queue);
  /// Launches the jobs that the source depends on. The steps must need nothing else.
  void launch_source(Queue& queue);
  void check_resampling(const Dims& grid) const;
  void set_map(detail::Map map, const Dims& grid, bool keeps_type);
  /// Whether all that is pending is a view, and steps that treat each voxel of a channel alike.
  bool maps_values_alone() const;
  bool numbers_voxels() const;
  /// Numbers the voxels in C order, as they lie now.
  void number_voxels(Queue& queue);
  void require_fit(Op op, const Term& term) const;
  void append(Queue& queue, Op op, DType type, const Term& term);
  /// Queues the job for one position on the leading axes, and returns when its output is ready.
  /// With `scores`, the job decides between the channels.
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

/// An axis of `shape`, which counts from the end if negative.
int axis_of(const Dims& shape, std::int64_t dim);

/// `number` as `dtype` holds it. Throws if it is beyond an integer type's range.
double as_fill(double number, DType dtype);

/// The bits of `number` as an element of `dtype`.
std::uint64_t bits_of(double number, DType dtype);

}  // namespace detail
}  // namespace voxaug
