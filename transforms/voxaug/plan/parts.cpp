#include "voxaug/plan/parts.h"

#include <algorithm>

#include "voxaug/plan/queue.h"

namespace voxaug {
namespace {

bool overlap(const Inlay& a, const Inlay& b) {
  const Dims a_shape = a.values.shape();
  const Dims b_shape = b.values.shape();
  for (int axis = 0; axis < a.start.size(); ++axis) {
    if (a.start[axis] >= b.start[axis] + b_shape[axis] ||
        b.start[axis] >= a.start[axis] + a_shape[axis])
      return false;
  }
  return true;
}

}  // namespace

void for_each_channel(Plan& plan, Queue& queue, const std::function<void(Plan&, int)>& step) {
  const std::int64_t count = plan.shape()[0];
  if (count == 1) step(plan, 0);
  if (count <= 1) return;
  std::vector<Plan> channels(count, plan);
  for (int c = 0; c < count; ++c) {
    channels[c].crop(0, c, 1);
    step(channels[c], c);
  }
  plan = Plan::concatenate(queue, channels);
}

void overwrite(Plan& plan, std::vector<Inlay> inlays, Queue& queue) {
  plan.detach();
  const auto [whole, written] = plan.make_contiguous(queue);
  // Inlays share a wave unless they overlap.
  std::vector<int> done(inlays.size());
  int all_done = written;
  for (std::size_t i = 0; i < inlays.size(); ++i) {
    auto& [start, values] = inlays[i];
    int wave = written;
    for (std::size_t earlier = 0; earlier < i; ++earlier) {
      if (done[earlier] > wave && overlap(inlays[earlier], inlays[i])) wave = done[earlier];
    }
    Tensor part = whole;
    for (int axis = 0; axis < whole.rank(); ++axis)
      part = part.narrow(axis, start[axis], values.shape()[axis]);
    values.cast(queue, whole.dtype());
    done[i] = values.flush_into(queue, part, wave);
    all_done = std::max(all_done, done[i]);
  }
  plan = Plan(whole, all_done);
}

}  // namespace voxaug
