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
  return detail::run_batch_call(samples, context, row_keys(), [&](Run& run) {
    return plan_and_join(std::move(samples), seeds, run);
  });
}

Samples Compose::plan_each(Samples inputs, Run& run) const {
  return plan_and_join(std::move(inputs), {}, run);
}

Samples Compose::plan_and_join(Samples inputs, std::span<const std::uint32_t> seeds,
                               Run& run) const {
  std::vector<Samples> apart(inputs.size());
  for (std::size_t i = 0; i < inputs.size(); ++i) apart[i].push_back(std::move(inputs[i]));
  plan_batch(apart, seeds, run);
  return detail::join(apart);
}

void Compose::plan_batch(std::span<Samples> inputs, std::span<const std::uint32_t> seeds,
                         Run& run) const {
  read_ahead(inputs, run);
  std::span<const int> rest = in_order_;
  const bool mixes = any_spans_batch_ && run.mixes_samples;
  // A step that mixes the batch takes the seed of its first sample.
  const auto seed_for_all = [&](std::span<const int> order) {
    if (!seeds.empty()) seed_steps(seeds.front(), order);
  };
  if (mixes && !is_sequence()) {
    seed_for_all(rest);
    Transform::plan_across(inputs, run);  // NOLINT(*-parent-virtual-call): a choice draws once.
    return;
  }
  for (std::size_t k = 0; mixes && k < steps_.size(); ++k) {
    if (!steps_[k]->spans_batch()) continue;
    const std::size_t before = k - rest.front();
    plan_per_sample(rest.first(before), inputs, seeds, run);
    seed_for_all(rest.subspan(before, 1));
    const Run::Laziness outer = std::exchange(run.laziness, laziness_within(run.laziness));
    steps_[k]->plan_across(inputs, run);
    run.laziness = outer;
    rest = rest.subspan(before + 1);
  }
  plan_per_sample(rest, inputs, seeds, run);
}

void Compose::read_ahead(std::span<const Samples> inputs, Run& run) const {
  if (is_sequence() && !steps_.empty()) steps_.front()->read_ahead(inputs, run);
}

void Compose::plan_across(std::span<Samples> inputs, Run& run) const {
  plan_batch(inputs, {}, run);
}

void Compose::plan_per_sample(std::span<const int> order, std::span<Samples> inputs,
                              std::span<const std::uint32_t> seeds, Run& run) const {
  const auto is_foreign_step = [&](int number) { return steps_[number]->is_foreign(); };
  const bool has_foreign = has_foreign_step_ && std::ranges::any_of(order, is_foreign_step);
  const bool goes_in_parts = has_foreign && is_sequence() && !shares_generators();
  // A sample draws as if outside a batch if it has its own seed, or runs the whole chain by itself.
  const bool has_places = seeds.empty() && (goes_in_parts || !has_foreign);
  const auto plan_inputs = [&](std::span<const int> part) {
    for (std::int64_t i = 0; i < std::ssize(inputs); ++i) {
      run.place = {.index = i, .batch_size = has_places ? std::ssize(inputs) : 0};
      if (!seeds.empty()) seed_steps(seeds[i], part);
      part.size() == steps_.size() ? plan(inputs[i], run) : plan_steps(part, inputs[i], run);
      if (!has_foreign_step_ && !any_spans_batch_)
        run.launch_part(inputs.first(i + 1), inputs.size());
    }
  };
  if (!goes_in_parts) {
    plan_inputs(order);
    return;
  }

  // Foreign steps may share any state, such as a global generator, so each sample goes from the
  // first of them to the last before the next sample does. The steps around them share launches.
  const auto first = std::ranges::find_if(order, is_foreign_step);
  const auto end = std::ranges::find_if(std::views::reverse(order), is_foreign_step).base();
  plan_inputs({order.begin(), first});
  run.write_out(inputs);
  plan_inputs({first, end});
  plan_inputs({end, order.end()});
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
