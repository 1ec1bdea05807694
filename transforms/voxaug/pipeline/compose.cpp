#include "voxaug/pipeline/compose.h"

#include <algorithm>
#include <iterator>
#include <numeric>
#include <ranges>
#include <utility>

#include "voxaug/pipeline/call.h"
#include "voxaug/pipeline/undo.h"
#include "voxaug/sample/attachment.h"

namespace voxaug {
namespace {

/// The image under `key`, and the boxes and points attached to it.
Sample with_attached(const Sample& sample, std::string_view key) {
  Sample part;
  for (const auto& [name, item] : sample) {
    const auto* array = std::get_if<Image>(&item);
    if (name == key || (array != nullptr && array->anchor && array->anchor->image_key == key))
      part.set(name, item);
  }
  return part;
}

}  // namespace

Compose::Compose(std::string name, Steps steps, Options options)
    : Transform(std::move(name)),
      steps_(std::move(steps)),
      in_order_(steps_.size()),
      options_(std::move(options)) {
  detail::require(std::ranges::find(steps_, nullptr) == steps_.end(), this->name(),
                  ": a step is null");
  std::iota(in_order_.begin(), in_order_.end(), 0);
  any_reads_surroundings_ = std::ranges::any_of(steps_, &Transform::reads_surroundings);
  any_spans_batch_ = std::ranges::any_of(steps_, &Transform::spans_batch);
  has_foreign_step_ = std::ranges::any_of(steps_, &Transform::is_foreign);
  set_draws(std::make_shared<Draws>(/*dictionary_form=*/false));
}

void Compose::seed(std::uint32_t seed) { seed_steps(seed, in_order_); }

void Compose::seed_steps(std::uint32_t seed, std::span<const int> wanted) const {
  draws()->seed(seed);
  std::vector<std::uint32_t> seeds;
  seeds.reserve(steps_.size());
  for (const auto& step : steps_) {
    if (step->draws() != nullptr) seeds.push_back(draws()->own().word());
  }
  for (auto next = seeds.begin(); const int number : in_order_) {
    if (steps_[number]->draws() == nullptr) continue;
    if (std::ranges::binary_search(wanted, number)) steps_[number]->seed(*next);
    ++next;
  }
  Random::precompute_seeds(seeds);
}

bool Compose::is_random() const {
  return !is_sequence() || std::ranges::any_of(steps_, &Transform::is_random);
}

void Compose::list_draws(std::vector<Draws*>& all) const {
  Transform::list_draws(all);
  for (const auto& step : steps_) step->list_draws(all);
}

void Compose::plan(Samples& samples, Run& run) const { plan_steps(in_order_, samples, run); }

Run::Laziness Compose::laziness_within(const Run::Laziness& outer) const {
  return {.lazy = outer.lazy ? outer.lazy : options_.lazy,
          .overrides = options_.overrides.empty() ? outer.overrides : options_.overrides};
}

void Compose::plan_steps(std::span<const int> order, Samples& samples, Run& run) const {
  const Run::Laziness outer = std::exchange(run.laziness, laziness_within(run.laziness));
  const std::optional<bool> lazy = run.laziness.lazy;
  for (; !order.empty(); order = order.subspan(1)) {
    run.laziness.lazy = any_reads_surroundings_ && must_be_lazy(order) ? true : lazy;
    steps_[order.front()]->plan(samples, run);
  }
  run.laziness = outer;
}

bool Compose::must_be_lazy(std::span<const int> order) const {
  if (steps_[order.front()]->role() == Role::kValues) return false;
  for (const int number : order.subspan(1)) {
    if (steps_[number]->reads_surroundings()) return true;
    if (steps_[number]->role() != Role::kMove) break;
  }
  return false;
}

bool Compose::reads_surroundings() const {
  return !steps_.empty() && (steps_.front()->reads_surroundings() ||
                             (steps_.front()->role() == Role::kMove && must_be_lazy(in_order_)));
}

const Transform* Compose::find_step(std::uint64_t id) const {
  for (const auto& step : steps_) {
    if (const Transform* found = step->find_step(id)) return found;
  }
  return Transform::find_step(id);
}

std::vector<std::string> Compose::inputs() const {
  std::vector<std::string> keys;
  for (const auto& step : steps_) {
    for (std::string& key : step->inputs()) {
      if (std::ranges::find(keys, key) == keys.end()) keys.push_back(std::move(key));
    }
  }
  return keys;
}

std::vector<std::string> Compose::row_keys() const {
  std::vector<std::string> keys;
  for (const auto& step : steps_) std::ranges::move(step->row_keys(), std::back_inserter(keys));
  return keys;
}

void Compose::undo(Sample& sample, Undoing& undoing) const {
  for (const auto& step : std::views::reverse(steps_)) step->undo(sample, undoing);
}

Sample Compose::inverse(Sample sample, Context& context) const {
  Samples samples{std::move(sample)};
  detail::run_call(samples, context, [&](Run& run) {
    const Sample given = samples.front();
    for (const std::string& key : inputs()) {
      const auto* image = std::get_if<Image>(given.find(key));
      if (image == nullptr || image->anchor != nullptr) continue;
      detail::within_key(key, [&] { detail::require_history_of(*this, *image); });
      Sample part = with_attached(given, key);
      Undoing(run, {}).undo(*this, part);
      for (auto& [name, item] : part) samples.front().set(name, std::move(item));
    }
  });
  return std::move(samples.front());
}

Sample Compose::inverse(Sample sample) const {
  Context context;
  return inverse(std::move(sample), context);
}

Image Compose::inverse(Image image) const {
  detail::require_history_of(*this, image);
  Context context;
  Samples samples{{{"", std::move(image)}}};
  detail::run_call(samples, context,
                   [&](Run& run) { Undoing(run, {}).undo(*this, samples.front()); });
  return std::move(samples.front().image(kArrayKey));
}

std::string Compose::explain(Sample sample) const {
  Context context;
  Run run(context, {.explain = true});
  Samples samples{std::move(sample)};
  plan(samples, run);
  run.finish(samples);
  run.print_warnings();
  std::string text;
  for (const std::string& line : run.explanation) text += line + '\n';
  return text + detail::concat("launches: ", context.counters().launches,
                               ", waits for the GPU: ", context.counters().waits);
}

}  // namespace voxaug
