#include "voxaug/pipeline/call.h"

namespace voxaug::detail {
namespace {

template <class Visitor>
void visit_plans(Item& item, const Visitor& visit) {
  if (auto* image = std::get_if<Image>(&item)) visit(image->plan);
  if (auto* list = std::get_if<std::vector<Item>>(&item)) {
    for (Item& element : *list) visit_plans(element, visit);
  }
}

template <class Visitor>
void visit_plans(Samples& samples, const Visitor& visit) {
  for (Sample& sample : samples) {
    for (auto& [key, item] : sample) visit_plans(item, visit);
  }
}

}  // namespace

Reads track_inputs(Samples& samples, Context& context) {
  std::vector<Tensor> inputs;
  visit_plans(samples, [&](const Plan& plan) { inputs.push_back(plan.peek().value_or(Tensor())); });
  return track_reads(inputs, context);
}

void finish_call(Samples& samples, Run& run) {
  visit_plans(samples, [](Plan& result) {
    if (!result.has_contiguous_source()) result.detach();
  });
  run.finish(samples);
  run.print_warnings();
}

}  // namespace voxaug::detail
