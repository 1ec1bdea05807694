#include "voxaug/label/random_classes.h"

#include <set>

namespace voxaug {

void RandomClasses::check_labels() const {
  const std::set<int> distinct(labels_.begin(), labels_.end());
  require_argument(!labels_.empty() && distinct.size() == labels_.size() && !distinct.contains(0),
                   "labels needs different classes other than 0, got ", detail::encode(labels_));
}

void RandomClasses::apply(Sample& sample, Run& run) const {
  Change change;
  if (fires()) {
    Random& random = draws()->parameters();
    std::vector<int> classes;
    for (const int label : labels_) {
      if (random.real() < label_prob_)
        classes.insert(classes.begin() + random.below(std::ssize(classes) + 1), label);
    }
    run.note_draw("labels", classes);
    if (!classes.empty()) change = draw(classes, random, run);
  }
  for_each_image(sample, run, [&](Image& image, int) {
    Plan& label = image.plan;
    detail::require(image.spatial_rank() > 0 && image.channels() == 1,
                    "expected a label of one channel, got the shape ", label.shape());
    for (const double number : labels_) {
      detail::require(detail::as_fill(number, label.dtype()) == number, label.dtype(),
                      " cannot hold the class ", number);
    }
    if (!change || label.shape().product() == 0) return;
    label.detach();
    label.flush(run);
    change(label);
  });
}

}  // namespace voxaug
