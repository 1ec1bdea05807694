#include "voxaug/detection/suppression.h"

#include <algorithm>

#include "voxaug/detection/row_picker.h"

namespace voxaug {

std::vector<std::string> Suppression::inputs() const {
  return keys_and({box_key_, score_key_, class_key_});
}

Detections Suppression::read_detections(Sample& sample, Run& run) const {
  std::vector<Tensor> arrays;
  const auto read = [&](const std::string& key) {
    return arrays.emplace_back(sample.image(key).plan.make_contiguous(run).tensor);
  };
  ++run.tally().reads;
  Detections detections{.boxes = read(box_key_), .scores = read(score_key_)};
  if (class_key_) detections.classes = read(*class_key_);
  run.launch_for(arrays);
  return detections;
}

void Suppression::keep(Sample& sample, const Tensor& indices,
                       const std::optional<Tensor>& new_scores, Run& run) const {
  for_each_item(sample, [](Item& /*item*/, int /*k*/) {});  // Refuses a key that is missing.
  detail::RowPicker picker(indices, sample.image(box_key_).plan.shape()[0], run);
  const std::vector<std::string> aligned = inputs();
  detail::require_labels_named(sample.image(box_key_), aligned);
  // Going by the sample's keys picks each item once, however often it is named.
  for (auto& [key, item] : sample) {
    if (new_scores && key == score_key_) {
      as_image(item).plan = Plan(*new_scores);
      as_image(item).plan.detach();  // A copy, so that the result owns all of its memory.
      detail::ObjectModel::own_memory(as_image(item));
    } else if (std::ranges::find(aligned, key) != aligned.end()) {
      within_key(sample, key, [&] { picker.pick(item); });
    }
  }
}

NMS::NMS(const Options& options)
    : Suppression(kName, options),
      rule_{.iou_threshold = options.iou_threshold,
            .score_threshold = options.score_threshold,
            .top_k = options.top_k,
            .max_keep = options.max_keep} {
  detail::within(name(), [&] { detail::check_options(rule_); });
}

void NMS::apply(Sample& sample, Run& run) const {
  const Detections detections = read_detections(sample, run);
  const detail::KeptRows kept = detail::nms_rows({&detections, 1}, rule_, run);
  keep(sample, kept.row(kept.indices, 0), std::nullopt, run);
}

SoftNMS::SoftNMS(const Options& options)
    : Suppression(kName, options),
      rule_{.method = options.method,
            .sigma = options.sigma,
            .iou_threshold = options.iou_threshold,
            .min_score = options.min_score,
            .max_keep = options.max_keep} {
  detail::within(name(), [&] { detail::check_options(rule_); });
}

void SoftNMS::apply(Sample& sample, Run& run) const {
  if (const auto warning = detail::unused_option(rule_)) warn(run, *warning);
  const Detections detections = read_detections(sample, run);
  const detail::KeptRows kept = detail::soft_nms_rows({&detections, 1}, rule_, run);
  keep(sample, kept.row(kept.indices, 0), kept.row(kept.scores, 0), run);
}

}  // namespace voxaug
