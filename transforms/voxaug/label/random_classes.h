#pragma once

#include "voxaug/pipeline/keyed_transform.h"

namespace voxaug {
namespace detail {

inline constexpr std::string_view kClassArguments = R"(
  labels: the classes that may change. None of them is 0. A mask has the class 1.
  label_prob: the probability with which each of them does.)";

}  // namespace detail

/// With probability `prob`, changes some classes of a label that has one channel.
class RandomClasses : public KeyedTransform {
 protected:
  template <class Options>
  RandomClasses(std::string_view kind, const Options& options)
      : KeyedTransform(kind, options),
        labels_(options.labels.values()),
        label_prob_(checked_probability(options.label_prob, "label_prob")) {
    make_gated(options.prob);
    check_labels();
  }

  /// What is done to each label, in place. It has its own memory, and is not empty.
  using Change = std::function<void(Plan&)>;

  /// `classes` are those that change, in a random order.
  virtual Change draw(const std::vector<int>& classes, Random& random, Run& run) const = 0;

 private:
  void check_labels() const;
  void apply(Sample& sample, Run& run) const final;

  std::vector<int> labels_;
  double label_prob_;
};

}  // namespace voxaug
