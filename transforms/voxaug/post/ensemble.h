#pragma once

#include "voxaug/pipeline/keyed_transform.h"

namespace voxaug {

namespace detail {

inline constexpr std::string_view kEnsembleArguments = R"(
  keys: the predictions of the models. One key holds a list of them, or an array with them on its
    first axis.
  output_key (key): where the result goes. None means the one key.)";

}  // namespace detail

/// The base of transforms that combine several predictions of the same shape into one. The result
/// has the metadata of the first.
class Ensemble : public KeyedTransform {
 public:
  std::vector<std::string> inputs() const override { return keys_and({target_}); }

 protected:
  template <class Options>
  Ensemble(std::string_view kind, const Options& options)
      : KeyedTransform(kind, options), target_(options.output_key.value_or(keys().front())) {
    require_argument(options.output_key || keys().size() == 1, "several keys need an output_key");
    pair_voxels();
  }

  virtual Plan combine(std::vector<Plan>& members, Run& run) const = 0;

 private:
  void apply(Sample& sample, Run& run) const final;

  std::string target_;
};

class MeanEnsemble final : public Ensemble {
 public:
  static constexpr std::string_view kName = "MeanEnsemble";
  static constexpr Schema kSchema{
      .summary = "Give the weighted mean of several predictions. Integers become float32.",
      .arguments = R"(
        weights: one for each prediction, or a list for each with one for each channel.)",
      .shares = {detail::kEnsembleArguments},
      .example = R"({"weights": [1, 3]})"};

  struct Options {
    Keys keys;
    std::optional<std::string> output_key;
    std::optional<Each<Each<double>>> weights;
    bool allow_missing_keys = false;
    VOXAUG_ARGUMENTS(1, keys, output_key, weights, allow_missing_keys)
  };

  explicit MeanEnsemble(const Options& options)
      : Ensemble(kName, options), weights_(options.weights) {}

 private:
  Plan combine(std::vector<Plan>& members, Run& run) const override;

  std::optional<Each<Each<double>>> weights_;
};

class VoteEnsemble final : public Ensemble {
 public:
  static constexpr std::string_view kName = "VoteEnsemble";
  static constexpr Schema kSchema{
      .summary = R"(Give each voxel the class that most predictions have, and the lowest of those
        at a tie. The type is kept.)",
      .arguments = R"(
        num_classes: for predictions that hold classes in one channel. None means that they are
          one-hot, and a channel is then set where over half of them have it set.)",
      .shares = {detail::kEnsembleArguments},
      .example = R"({"keys": ["label", "label"], "output_key": "label", "num_classes": 3})"};

  struct Options {
    Keys keys;
    std::optional<std::string> output_key;
    std::optional<int> num_classes;
    bool allow_missing_keys = false;
    VOXAUG_ARGUMENTS(1, keys, output_key, num_classes, allow_missing_keys)
  };

  explicit VoteEnsemble(const Options& options);

 private:
  Plan combine(std::vector<Plan>& members, Run& run) const override;
  Plan majority(std::vector<Plan>& members, int classes, Run& run) const;

  std::optional<int> classes_;
};

}  // namespace voxaug
