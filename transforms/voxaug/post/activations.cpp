#include "voxaug/post/activations.h"

#include "voxaug/post/across_channels.h"

namespace voxaug {

Activations::Activations(Options options)
    : KeyedTransform(kName, options), options_(std::move(options)) {
  require_one_per_key("sigmoid", options_.sigmoid);
  require_one_per_key("softmax", options_.softmax);
  for (int k = 0; k < std::ssize(keys()); ++k) {
    require_argument(!options_.sigmoid[k] || !options_.softmax[k],
                     "sigmoid and softmax cannot both be on");
  }
}

void Activations::apply(Sample& sample, Run& run) const {
  for_each_image(sample, run, [&](Image& image, int k) {
    if (!options_.sigmoid[k] && !options_.softmax[k]) return;
    Plan& plan = image.plan;
    const DType given = plan.dtype();
    plan.cast(run, DType::kFloat32);
    if (options_.sigmoid[k]) plan.apply(run, Plan::Op::kSigmoid);
    if (options_.softmax[k])
      detail::across_channels(detail::ChannelJob::Kind::kSoftmax, plan, options_.dim, run);
    if (is_floating(given)) plan.cast(run, given);
  });
}

}  // namespace voxaug
