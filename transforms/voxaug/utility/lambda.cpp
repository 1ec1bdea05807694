#include "voxaug/utility/lambda.h"

#include <algorithm>

#include "voxaug/pipeline/undo.h"

namespace voxaug {
namespace {

/// The function gets voxels of its own, which it may change. The history goes on, whatever it
/// gives.
void call(const Lambda::Function& function, Image& image, Run& run) {
  image.plan.detach();
  image.plan.resolve(run);
  ++run.tally().reads;
  std::vector<Record> history = image.meta.history;
  const bool traced = image.meta.traced;
  image = function(std::move(image));
  image.meta.history = std::move(history);
  image.meta.traced = traced;
}

}  // namespace

Lambda::Lambda(std::string_view kind, Options options)
    : KeyedTransform(kind, options), options_(std::move(options)) {
  require_argument(options_.func != nullptr, "func is empty");
}

void Lambda::apply(Sample& sample, Run& run) const {
  for_each_image(sample, run, [&](Image& image, int) {
    const Dims shape = image.plan.shape();
    call(options_.func, image, run);
    const Dims now = image.plan.shape();
    const bool is_resized =
        now.size() == shape.size() && !now.empty() && now.without(0) != shape.without(0);
    record(image, name(), {}, [&] {
      return image.has_moved || is_resized ? Value(Value::Dict{{std::string(kMovedEntry), true}})
                                           : Value();
    });
  });
}

void Lambda::undo(Sample& sample, Undoing& undoing) const {
  const auto is_named = [&](const Sample::Entry& entry) { return records_on(entry.first); };
  if (options_.inv_func && !undoing.options().restores_values &&
      std::ranges::any_of(sample, is_named)) {
    warn_once(undoing.run(), "inv_func",
              "inv_func is applied to a prediction, which is right only if it changes no values");
  }
  KeyedTransform::undo(sample, undoing);
}

void Lambda::invert(Image& image, const Record& record, Run& run) const {
  if (options_.inv_func) {
    call(options_.inv_func, image, run);
  } else if (record.details.find(kMovedEntry) != nullptr) {
    warn_of_no_inverse(run);
  }
}

RandLambda::RandLambda(const Options& options)
    : Lambda("RandLambda", {.keys = options.keys,
                            .func = options.func,
                            .inv_func = options.inv_func,
                            .allow_missing_keys = options.allow_missing_keys}) {
  make_gated(options.prob);
}

void RandLambda::apply(Sample& sample, Run& run) const {
  if (fires()) {
    Lambda::apply(sample, run);
  } else {
    for_each_item(sample, [](Item&, int) {});
  }
}

}  // namespace voxaug
