#include "voxaug/post/activations.h"

#include "voxaug/primitives/scores.h"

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
    if (options_.sigmoid[k]) detail::sigmoid(image.plan, run);
    if (options_.softmax[k]) detail::softmax(image.plan, options_.dim, run);
  });
}

}  // namespace voxaug
