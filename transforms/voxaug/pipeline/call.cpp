#include "voxaug/pipeline/call.h"

#include <algorithm>
#include <iterator>

namespace voxaug::detail {

Reads track_inputs(Samples& samples, Context& context) {
  std::vector<Tensor> inputs;
  visit_images(samples,
               [&](const Image& image) { inputs.push_back(image.plan.peek().value_or(Tensor())); });
  return track_reads(inputs, context);
}

void run_call(Samples& samples, Context& context, const std::function<void(Run&)>& plan) {
  Run run(context);
  const Reads reads = track_inputs(samples, context);
  plan(run);
  visit_images(samples, [](Image& result) {
    if (!result.plan.has_contiguous_source()) result.plan.detach();
  });
  run.finish(samples);
  run.print_warnings();
}

Batch run_batch_call(Samples& samples, Context& context, const std::vector<std::string>& row_keys,
                     const std::function<Samples(Run&)>& plan) {
  Run run(context);
  run.share_intermediates();
  run.launches_in_parts = true;
  const Reads reads = track_inputs(samples, context);
  Batch batch = run.collate(plan(run), row_keys);
  run.print_warnings();
  return batch;
}

Samples join(std::span<Samples> parts) {
  Samples all;
  all.reserve(parts.empty() ? 0 : parts.size() * parts.front().size());
  for (Samples& part : parts) std::ranges::move(part, std::back_inserter(all));
  return all;
}

}  // namespace voxaug::detail
