/// @file
/// NMS and Soft-NMS as steps of a pipeline. Both wait for a GPU, to learn how many boxes are kept.

#pragma once

#include "voxaug/detection/nms.h"
#include "voxaug/detection/soft_nms.h"
#include "voxaug/pipeline/keyed_transform.h"

namespace voxaug {

/// The base of the NMS steps. It keeps some of a sample's boxes, best first, and the matching rows
/// of their scores, their classes, and the arrays and lists under `keys`.
class Suppression : public KeyedTransform {
 public:
  std::vector<std::string> inputs() const override;

 protected:
  template <class Options>
  Suppression(std::string_view name, const Options& options)
      : KeyedTransform(name, options),
        box_key_(options.box_key),
        score_key_(options.score_key),
        class_key_(options.class_key) {
    require_argument(is_dictionary_form(), "needs at least one key");
  }

  Detections read_detections(Sample& sample, Run& run) const;
  /// Keeps the rows in `indices`. `new_scores`, if given, replaces the scores of the kept boxes.
  void keep(Sample& sample, const Tensor& indices, const std::optional<Tensor>& new_scores,
            Run& run) const;

 private:
  std::string box_key_;
  std::string score_key_;
  std::optional<std::string> class_key_;
};

class NMS final : public Suppression {
 public:
  static constexpr std::string_view kName = "NMS";
  static constexpr Schema kSchema{
      .summary = "Drop each box that overlaps a better one too much. The rest come best first.",
      .arguments = R"(
        keys: what has a row for each box: arrays, lists and stacks of masks, on any device. The
          boxes, scores and classes lose the same rows, whether named here or not.
        box_key (key): (N, 4) or (N, 6) corners.
        score_key (key): (N,) scores, on the device of the boxes.
        class_key (key): (N,) classes, likewise. Boxes of different classes leave each other alone.
        iou_threshold: a box is dropped if its IoU with a kept box is above this.
        score_threshold: if given, only the boxes that score above this take part.
        top_k: if given, only this many of the best boxes take part.
        max_keep: if given, at most this many boxes are kept, over all classes.)",
      .traits = Schema::kDictionaryOnly,
      .example = R"({"keys": ["box", "score"], "box_key": "box", "score_key": "score"})"};

  struct Options {
    Keys keys;
    std::string box_key = "boxes";
    std::string score_key = "scores";
    std::optional<std::string> class_key;
    double iou_threshold = NmsOptions{}.iou_threshold;
    std::optional<double> score_threshold;
    std::optional<std::int64_t> top_k;
    std::optional<std::int64_t> max_keep;
    bool allow_missing_keys = false;
    VOXAUG_ARGUMENTS(1, keys, box_key, score_key, class_key, iou_threshold, score_threshold, top_k,
                     max_keep, allow_missing_keys)
  };

  explicit NMS(const Options& options);

 private:
  void apply(Sample& sample, Run& run) const override;

  NmsOptions rule_;
};

class SoftNMS final : public Suppression {
 public:
  static constexpr std::string_view kName = "SoftNMS";
  static constexpr Schema kSchema{
      .summary = R"(Lower the score of each box that overlaps a better one, and drop those that fall
        too low. The new scores replace those under `score_key`.)",
      .arguments = R"(
        method: "gaussian" multiplies a score by exp(-IoU^2 / sigma), and "linear" by 1 - IoU.
        sigma: for "gaussian". A smaller one lowers scores more.
        iou_threshold: for "linear", which leaves a score alone up to this IoU.
        min_score: a box is dropped once its score is below this, which cannot be negative.)",
      .shares = {NMS::kSchema.arguments},
      .traits = Schema::kDictionaryOnly,
      .example = R"({"keys": ["box", "score"], "box_key": "box", "score_key": "score"})"};

  struct Options {
    Keys keys;
    std::string box_key = "boxes";
    std::string score_key = "scores";
    std::optional<std::string> class_key;
    SoftNmsMethod method = SoftNmsOptions{}.method;
    double sigma = SoftNmsOptions{}.sigma;
    double iou_threshold = SoftNmsOptions{}.iou_threshold;
    double min_score = SoftNmsOptions{}.min_score;
    std::optional<std::int64_t> max_keep;
    bool allow_missing_keys = false;
    VOXAUG_ARGUMENTS(1, keys, box_key, score_key, class_key, method, sigma, iou_threshold,
                     min_score, max_keep, allow_missing_keys)
  };

  explicit SoftNMS(const Options& options);

 private:
  void apply(Sample& sample, Run& run) const override;

  SoftNmsOptions rule_;
};

}  // namespace voxaug
