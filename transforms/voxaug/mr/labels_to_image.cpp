#include "voxaug/mr/labels_to_image.h"

#include <algorithm>
#include <bit>

#include "voxaug/pipeline/value_checks.h"
#include "voxaug/plan/fields.h"

namespace voxaug {
namespace {

constexpr int kUnlistedClasses = 256;

/// Replaces class c by `table[c + 1]`, and any other value by one of the table's two ends. Its
/// length is one more than a power of two, so that no position on it is rounded.
void look_up_class(Plan& label, const std::vector<float>& table, Run& run) {
  using enum Plan::Op;
  const auto length = static_cast<double>(table.size());
  label.apply(run, kAdd, 1);
  label.apply(run, kMultiply, 1 / (length - 1));
  label.apply(run, kAtLeast, 0);
  label.apply(run, kAtMost, 1);
  label.apply(run, kCurve,
              Term::in_memory(Term::Kind::kNumber, run.upload(label.device(), table), 0) + length);
}

}  // namespace

RandLabelsToImage::RandLabelsToImage(const Options& options)
    : KeyedTransform(kName, options),
      image_keys_(is_dictionary_form() ? options.image_keys : Keys(std::string(kArrayKey))),
      groups_(options.labels.value_or(std::vector<Each<int>>())),
      has_listed_classes_(options.labels.has_value()),
      means_(Interval::pairs(name() + ": mean", options.mean)),
      stds_(Interval::pairs(name() + ": std", options.std)),
      channels_(options.channels) {
  constexpr int kHighestClass = 65'000;
  constexpr int kMostChannels = 64;
  make_random();
  require_argument(image_keys_.size() == std::ssize(keys()),
                   "image_keys needs one key for each of ", keys().size(), " keys, got ",
                   image_keys_.size());
  require_argument(channels_ >= 1 && channels_ <= kMostChannels, "channels must be from 1 to ",
                   kMostChannels, ", got ", channels_);
  for (int number = 0; !has_listed_classes_ && number < kUnlistedClasses; ++number)
    groups_.emplace_back(number);
  for (const Each<int>& group : groups_) {
    for (const int number : group) {
      require_argument(number >= 0 && number <= kHighestClass, "labels must be from 0 to ",
                       kHighestClass, ", got ", number);
      highest_class_ = std::max(highest_class_, number);
    }
  }
  for (const std::size_t count : {means_.size(), stds_.size()}) {
    require_argument(count == 1 || (has_listed_classes_ && count == groups_.size() && count > 0),
                     "mean and std need one range, or one for each entry of labels, got ", count);
  }
  for (const Interval& range : stds_)
    require_argument(range.lowest() >= 0, "std cannot be negative, got ", range.lowest());
}

std::vector<std::string> RandLabelsToImage::inputs() const {
  return keys_and({image_keys_.begin(), image_keys_.end()});
}

Plan RandLabelsToImage::synthesise(const Plan& label, Run& run) const {
  Random& random = draws()->own();
  std::vector<float> means(std::bit_ceil(highest_class_ + 2U) + 1);
  std::vector<float> stds(means.size());
  for (std::size_t k = 0; k < groups_.size(); ++k) {
    const double mean = means_[k % means_.size()].draw(random);
    const double std = stds_[k % stds_.size()].draw(random);
    if (has_listed_classes_) {
      run.note_draw("mean", mean);
      run.note_draw("std", std);
    }
    for (const int number : groups_[k]) {
      means[number + 1] = static_cast<float>(mean);
      stds[number + 1] = static_cast<float>(std);
    }
  }
  Plan tissue = label;
  look_up_class(tissue, means, run);
  Plan image = label;
  look_up_class(image, stds, run);
  image.apply(run, Plan::Op::kMultiply,
              RandomField(RandomField::Kind::kNormal, label.shape(), random).term_for(image, run));
  image.apply(run, Plan::Op::kAdd, tissue.as_term(run));
  return image;
}

void RandLabelsToImage::apply(Sample& sample, Run& run) const {
  std::vector<Sample::Entry> made;
  for_each_image(sample, run, [&](Image& label, int k) {
    detail::require(label.channels() == 1, "expected a label of one channel, got the shape ",
                    label.plan.shape());
    if (!label.plan.is_view()) label.plan.flush(run);
    Image image = label;
    const detail::ValueChecks checks(*this, keys()[k], run);
    if (!has_listed_classes_) {
      checks.expect_classes(image.plan, kUnlistedClasses, 0,
                            "is no class from 0 to 255; list the classes in labels");
    } else if (is_floating(image.plan.dtype())) {
      checks.expect_whole(image.plan, detail::concat("is no class; ", detail::kFractionAdvice));
    }
    image.plan.cast(run, DType::kFloat32);
    std::vector<Plan> contrasts;
    contrasts.reserve(channels_);
    for (int channel = 0; channel < channels_; ++channel)
      contrasts.push_back(synthesise(image.plan, run));
    image.plan = channels_ == 1 ? contrasts.front() : Plan::concatenate(run, contrasts);
    made.emplace_back(image_keys_[k], std::move(image));
  });
  for (auto& [key, image] : made) sample.set(key, std::move(image));
}

}  // namespace voxaug
