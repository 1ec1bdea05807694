// How each call from C++ begins and ends.

#pragma once

#include <functional>

#include "voxaug/pipeline/run.h"

namespace voxaug::detail {

template <class Visitor>
void visit_images(Item& item, const Visitor& visit) {
  if (auto* image = std::get_if<Image>(&item)) visit(*image);
  if (auto* list = std::get_if<std::vector<Item>>(&item)) {
    for (Item& element : *list) visit_images(element, visit);
  }
}

/// Calls `visit(image)` for each image, even for one in a list.
template <class Visitor>
void visit_images(Samples& samples, const Visitor& visit) {
  for (Sample& sample : samples) {
    for (auto& [key, item] : sample) visit_images(item, visit);
  }
}

/// Calls `track_reads` for all the images in `samples`.
[[nodiscard]] Reads track_inputs(Samples& samples, Context& context);

/// Calls `plan` with a new Run, computes the images of `samples` and prints the warnings. Every
/// image is then in C order, even one that no step had to touch.
void run_call(Samples& samples, Context& context, const std::function<void(Run&)>& plan);

/// The same for a batch: `plan` consumes `samples`, and its results are collated.
Batch run_batch_call(Samples& samples, Context& context, const std::vector<std::string>& row_keys,
                     const std::function<Samples(Run&)>& plan);

/// Moves the samples of all `parts` into one list.
Samples join(std::span<Samples> parts);

}  // namespace voxaug::detail
