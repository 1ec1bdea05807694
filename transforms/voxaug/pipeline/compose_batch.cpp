// How a chain plans a batch.

#include <algorithm>
#include <iterator>
#include <ranges>
#include <utility>

#include "voxaug/pipeline/call.h"
#include "voxaug/pipeline/compose.h"

namespace voxaug {

Batch Compose::batch(Samples samples, std::span<const std::uint32_t> seeds, Context& context) {
  detail::require(seeds.size() == samples.size(), name(), ": there are ", seeds.size(),
                  " seeds for ", samples.size(), " samples");
  Run run(context);
  run.share_intermediates();
  const detail::Reads reads = detail::track_inputs(samples, context);
  Batch batch = run.collate(plan_apart(std::move(samples), seeds, run), row_keys());
  run.print_warnings();
  return batch;
}

Samples Compose::plan_each(Samples inputs, Run& run) const {
  return plan_apart(std::move(inputs), {}, run);
}

Samples Compose::plan_apart(Samples inputs, std::span<const std::uint32_t> seeds, Run& run) const {
  std::vector<Samples> apart(inputs.size());
  for (std::size_t i = 0; i < inputs.size(); ++i) apart[i].push_back(std::move(inputs[i]));
  plan_batch(apart, seeds, run);
  return detail::join(apart);
}

void Compose::plan_batch(std::span<Samples> inputs, std::span<const std::uint32_t> seeds,
                         Run& run) const {
  const bool goes_in_parts = has_foreign_step_ && is_sequence() && !shares_generators();
  // A sample with its own seed, or its own turn through the chain, draws as if outside a batch.
  const bool has_places = seeds.empty() && (goes_in_parts || !has_foreign_step_);
  const auto plan_inputs = [&](std::span<const int> order) {
    for (std::int64_t i = 0; i < std::ssize(inputs); ++i) {
      run.place = {.index = i, .batch_size = has_places ? std::ssize(inputs) : 0};
      if (!seeds.empty()) seed_steps(seeds[i], order);
      order.size() == steps_.size() ? plan(inputs[i], run) : plan_steps(order, inputs[i], run);
    }
  };
  if (!goes_in_parts) {
    plan_inputs(in_order_);
    return;
  }

  // Foreign steps may share any state, such as a global generator, so each sample goes from the
  // first of them to the last before the next sample does. The steps around them share launches.
  const auto is_foreign_step = [&](int number) { return steps_[number]->is_foreign(); };
  const auto first = std::ranges::find_if(in_order_, is_foreign_step);
  const auto end = std::ranges::find_if(std::views::reverse(in_order_), is_foreign_step).base();
  plan_inputs({in_order_.begin(), first});
  run.write_out(inputs);
  plan_inputs({first, end});
  plan_inputs({end, in_order_.end()});
}

bool Compose::shares_generators() const {
  std::vector<Draws*> all;
  list_draws(all);
  std::ranges::sort(all);
  return std::ranges::adjacent_find(all) != all.end() || std::ranges::any_of(all, [](Draws* draws) {
           return std::ranges::any_of(draws->generators(), &Random::is_borrowed);
         });
}

}  // namespace voxaug
