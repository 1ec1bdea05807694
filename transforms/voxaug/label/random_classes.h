#pragma once

#include "voxaug/pipeline/keyed_transform.h"

namespace voxaug {
namespace detail {

inline constexpr std::string_view kClassArguments = R"(
  labels: the classes that may change. None of them is 0. A mask has the class 1.
  label_prob: the probability with which each of them does.)";

}  // namespace detail

/// The base of transforms that, with probability `prob`, change random classes of a one-channel
/// label.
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

  /// Changes one label in place. The label has its own memory, and is not empty.
  using Change = std::function<void(Plan&)>;

  /// Draws the change. `classes` are the classes that it affects, in random order.
  virtual Change draw(const std::vector<int>& classes, Random& random, Run& run) const = 0;

 private:
  void check_labels() const;
  void apply(Sample& sample, Run& run) const final;

  std::vector<int> labels_;
  double label_prob_;
};

}  // namespace voxaug
