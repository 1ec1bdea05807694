#pragma once

#include "voxaug/core/interval.h"
#include "voxaug/pipeline/keyed_transform.h"

namespace voxaug {

class RandLabelsToImage final : public KeyedTransform {
 public:
  static constexpr std::string_view kName = "RandLabelsToImage";
  static constexpr Schema kSchema{
      .summary = R"(Make a float32 image from a label, as SynthSeg does: each class gets normal
        noise with a drawn mean and deviation of its own.)",
      .arguments = R"(
        keys: the labels, of one channel each.
        image_keys (key): where the image of each goes.
        labels: the classes, from 0 to 65,000. A list among them is a group that shares one draw,
          such as the left and the right of an organ. Other classes become 0. None means each from
          0 to 255.
        mean, std: the two ends between which it is drawn, or two for each entry of `labels`.
        channels: how many contrasts the image has, each with its own draws.)",
      .traits = Schema::kDrawsByShape,
      .example = R"({"keys": "label", "labels": [0, [1, 2]]})"};

  struct Options {
    Keys keys;
    Keys image_keys = "image";
    std::optional<std::vector<Each<int>>> labels;
    Each<Each<double>> mean = {0.0, 1.0};
    Each<Each<double>> std = {0.0, 0.1};
    int channels = 1;
    bool allow_missing_keys = false;
    VOXAUG_ARGUMENTS(1, keys, image_keys, labels, mean, std, channels, allow_missing_keys)
  };

  explicit RandLabelsToImage(const Options& options);

  std::vector<std::string> inputs() const override;

 private:
  void apply(Sample& sample, Run& run) const override;
  Plan synthesise(const Plan& label, Run& run) const;

  Keys image_keys_;
  std::vector<Each<int>> groups_;
  bool has_listed_classes_;
  int highest_class_ = 0;
  std::vector<Interval> means_;
  std::vector<Interval> stds_;
  int channels_;
};

}  // namespace voxaug
