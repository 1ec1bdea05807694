#include "voxaug/intensity/by_channel.h"

#include "voxaug/plan/parts.h"

namespace voxaug {

RandomIntensity::Change RandomByChannel::draw(Random& random, const Dims& shape, Run& run) const {
  detail::require(shape.size() >= 2 && shape.size() <= 4,
                  "expected channels and then one to three spatial axes, got the shape ", shape);
  std::vector<Change> changes(shape.product() > 0 ? shape[0] : 0);
  std::vector<int> changed;
  for (int channel = 0; channel < std::ssize(changes); ++channel) {
    if (random.real() >= channel_prob_) continue;
    changes[channel] = draw_channel(random, shape.without(0), run);
    changed.push_back(channel);
  }
  run.note_draw("channels", changed);
  return [=, &run](Plan& plan) {
    detail::require(plan.shape() == shape, "its shape is ", plan.shape(),
                    ", but that of the first key ", shape);
    plan.cast(run, DType::kFloat32);
    if (changed.empty()) return;
    for_each_channel(plan, run, [&](Plan& part, int channel) {
      if (changes[channel]) changes[channel](part);
    });
  };
}

}  // namespace voxaug
