#include "voxaug/inference/segment.h"

#include <algorithm>
#include <numeric>

#include "voxaug/inference/window_scores.h"
#include "voxaug/pipeline/call.h"
#include "voxaug/pipeline/compose.h"
#include "voxaug/pipeline/undo.h"
#include "voxaug/primitives/scores.h"

namespace voxaug {
namespace {

using detail::require;

/// The label that the mask gets for each predicted class.
std::vector<int> labels_for(std::int64_t channels, bool are_regions, const MaskOptions& mask) {
  require(mask.labels.empty() || std::ssize(mask.labels) == channels, "there are ",
          mask.labels.size(), " labels for the network's ", channels, " channels");
  std::vector<int> labels(channels + (are_regions ? 1 : 0));
  std::iota(labels.begin(), labels.end(), 0);
  std::ranges::copy_backward(mask.labels, labels.end());
  return labels;
}

DType narrowest_for(const std::vector<int>& labels) {
  const auto [lowest, highest] = std::ranges::minmax(labels);
  if (lowest < 0 || highest > UINT16_MAX) return DType::kInt32;
  return highest > UINT8_MAX ? DType::kUInt16 : DType::kUInt8;
}

/// `scan` is an image, or else what the preprocessing has loaded.
bool has_shape_of(const Item& scan, const Image& mask) {
  const auto fits = [shape = mask.spatial_shape()](const Dims& other) {
    return other.size() > shape.size() ? other.product() == shape.product() : other == shape;
  };
  if (const auto* image = std::get_if<Image>(&scan)) {
    const Dims shape = image->plan.shape();  // Its channels may be first, last or absent.
    return fits(shape) || fits(shape.without(0)) || fits(shape.without(shape.size() - 1));
  }
  const Value notes = mask.meta.notes;
  const Value* loaded = notes.find("spatial_shape");
  const Tensor* shape = loaded != nullptr ? loaded->get_if<Tensor>() : nullptr;
  return shape == nullptr || fits(Dims(std::span(shape->data<std::int64_t>(), shape->size())));
}

}  // namespace

void detail::plan_scores(Plan& image, std::vector<Network> networks, const WindowOptions& windows,
                         const MaskOptions& mask, Queue& queue) {
  if (!is_floating(image.dtype())) image.cast(queue, DType::kFloat32);
  image = window_scores(std::move(image), std::move(networks), windows, queue);
  require(mask.activation != Activation::kSoftmax || image.length(0) > 1,
          "the softmax of one channel is 1 everywhere; use the sigmoid");
  if (mask.activation == Activation::kSoftmax) softmax(image, 0, queue);
  if (mask.activation == Activation::kSigmoid) sigmoid(image, queue);
}

void detail::plan_mask(Plan& scores, const MaskOptions& mask, Queue& queue) {
  const double threshold = mask.threshold.value_or(mask.activation == Activation::kNone ? 0 : 0.5);
  require(threshold >= 0,
          "threshold must be 0 or more, since what was cropped away has scores of 0; got ",
          threshold, ". Use the sigmoid, and a probability");
  const Decision decision{.by_threshold = mask.threshold || scores.length(0) == 1,
                          .threshold = static_cast<float>(threshold)};
  const std::vector<int> labels = labels_for(scores.length(0), decision.by_threshold, mask);
  std::vector<Pairing> table;
  for (int number = 0; number < std::ssize(labels); ++number) {
    if (labels[number] != number) table.push_back({1.0 * number, 1.0 * labels[number]});
  }
  const DType dtype = narrowest_for(labels);
  by_slabs(scores, /*decides=*/true, queue, [&](Plan& slab) {
    decide(slab, 0, decision, queue);
    if (dtype == DType::kInt32) slab.cast(queue, dtype);  // A float would round large labels.
    if (!table.empty()) slab.look_up(queue, table);
    slab.cast(queue, dtype);
  });
}

Image sliding_window(Image image, std::vector<Network> networks, const WindowOptions& options,
                     Context& context) {
  Samples samples{{{"", std::move(image)}}};
  Image& result = samples.front().image("");
  detail::run_call(samples, context, [&](Run& run) {
    result.plan = detail::window_scores(result.plan, std::move(networks), options, run);
    detail::by_slabs(result.plan, /*decides=*/false, run, [](Plan&) {});
  });
  return std::move(result);
}

Image segment(Item scan, std::vector<Network> networks, const SegmentOptions& options,
              Context& context) {
  const auto preprocessing =
      options.preprocessing ? options.preprocessing : std::make_shared<const Compose>();
  const std::string key = preprocessing->records_on(kArrayKey) ? "" : options.key;
  if (auto* image = std::get_if<Image>(&scan)) {
    image->meta.traced = true;
    image->meta.history.clear();
  }
  const Samples prepared = (*preprocessing)(Sample{{key, scan}}, context);
  require(prepared.size() == 1, "the preprocessing cuts ", prepared.size(),
          " patches from the scan");
  Samples samples{{{key, prepared.front().image(key)}}};
  require(samples.front().image(key).meta.keeps_history(),
          "the preprocessing gives a bare array, without the records that undo it; leave out "
          "ToNumpy, and track_meta = false");
  detail::run_call(samples, context, [&](Run& run) {
    Plan& plan = samples.front().image(key).plan;
    if (options.device) plan.move_to(run, *options.device);
    detail::plan_scores(plan, std::move(networks), options.windows, options.mask, run);
    Undoing(run, {.restores_values = false}).undo(*preprocessing, samples.front());
    detail::plan_mask(plan, options.mask, run);
  });
  Image& mask = samples.front().image(key);
  require(has_shape_of(scan, mask), "the mask, of the shape ", mask.spatial_shape(),
          ", is off the scan's grid, since a step has no inverse");
  return std::move(mask);
}

Image segment(Item scan, std::vector<Network> networks, const SegmentOptions& options) {
  Context context;
  return segment(std::move(scan), std::move(networks), options, context);
}

}  // namespace voxaug
