#include "voxaug/pipeline/choice.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>

#include "voxaug/pipeline/undo.h"

namespace voxaug {
namespace {

using detail::require;

/// One trial, as NumPy's binomial draws it.
bool succeeds(double chance, Random& random) {
  return chance <= 0.5 ? random.real() > 1 - chance : random.real() <= chance;
}

/// Reads the drawn steps back from the record that `describe` wrote.
std::vector<int> drawn_by(const Value& details) {
  if (const Value* index = details.find("index")) return {detail::decoded<int>(*index)};
  return detail::decoded<std::vector<int>>(details.at("applied_order"));
}

}  // namespace

std::vector<double> Choice::normalised(std::vector<double> weights) const {
  if (weights.empty()) weights.assign(steps().size(), 1);
  require(weights.size() == steps().size(), name(), ": there are ", weights.size(), " weights for ",
          steps().size(), " transforms");
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  require(weights.empty() || (std::ranges::min(weights) >= 0 && total > 0 && std::isfinite(total)),
          name(), ": weights must be finite, not negative and not all zero, got ",
          detail::encode(weights));
  for (double& weight : weights) weight /= total;
  return weights;
}

Value::Dict Choice::describe(const std::vector<int>& drawn) const {
  return {{"applied_order", detail::encode(drawn)}};
}

bool Choice::reads_surroundings() const {
  return std::ranges::any_of(steps(), &Transform::reads_surroundings);
}

void Choice::plan(Samples& samples, Run& run) const {
  if (steps().empty()) return;
  const std::vector<int> drawn = draw();
  const Record drew{.name = name(), .id = id(), .details = describe(drawn)};
  if (run.run_drawn(drawn, drew)) return;
  if (run.options().explain)
    run.explanation.push_back(detail::concat(name(), ": fused; drew ", detail::encode(drawn)));
  for (Sample& sample : samples)
    run.log_draws(sample, name(), [&] { run.note_draw("steps", drawn); });
  plan_steps(drawn, samples, run);
  if (!run.object_model().records_choice(samples.size())) return;
  for (Sample& sample : samples) record(sample, drew);
}

void Choice::record(Sample& sample, Record record) const {
  for (auto& [key, item] : sample) {
    auto* image = std::get_if<Image>(&item);
    if (image == nullptr || !image->meta.keeps_history() || image->plan.rank() == 0) continue;
    std::vector<Record>& history = image->meta.history;
    if (!records_on(key) && (history.empty() || find_step(history.back().id) == nullptr)) continue;
    record.original_size = image->plan.shape().without(0);
    history.push_back(record);
  }
}

bool Choice::records_on(std::string_view key) const { return std::ranges::count(keys_, key) > 0; }

void Choice::undo(Sample& sample, Undoing& undoing) const {
  std::optional<std::vector<int>> drawn;
  for (const auto& [key, image, record] : undoing.take_records(*this, sample, /*required=*/false)) {
    const std::vector<int> its = drawn_by(undoing.details_of(record));
    require(drawn.value_or(its) == its, Undoing::describe(*this, key),
            ": it took other steps than the keys before it; invert them one by one");
    drawn = its;
  }
  if (!drawn) {
    for (const auto& [key, item] : sample) {
      if (undoing.options().as_monai && records_on(key)) Undoing::fail_missing_record(*this, key);
    }
    return;
  }
  for (const int number : std::views::reverse(*drawn)) {
    require(number >= 0 && number < std::ssize(steps()), Undoing::describe(*this), ": there are ",
            steps().size(), " steps, but the record names step ", number);
    steps()[number]->undo(sample, undoing);
  }
}

OneOf::OneOf(Steps steps, std::vector<double> weights, Options options)
    : Choice("OneOf", std::move(steps), std::move(options)),
      weights_(normalised(std::move(weights))) {}

std::vector<int> OneOf::draw() const {
  int step = 0;
  for (double rest = 1; step + 1 < std::ssize(weights_); rest -= weights_[step++]) {
    if (succeeds(weights_[step] / rest, draws()->own())) break;
  }
  return {step};
}

Value::Dict OneOf::describe(const std::vector<int>& drawn) const {
  return {{"index", drawn.front()}};
}

std::vector<int> RandomOrder::draw() const { return draws()->own().permutation(steps().size()); }

SomeOf::SomeOf(Steps steps, Rule rule, Options options)
    : Choice("SomeOf", std::move(steps), std::move(options)), rule_(std::move(rule)) {
  const auto count = std::ssize(this->steps());
  require(rule_.fewest >= 0 && rule_.fewest <= rule_.most && rule_.most <= count,
          "SomeOf: num_transforms must lie in 0 to ", count, ", got ", rule_.fewest, " to ",
          rule_.most);
  if (rule_.weights.empty()) return;
  rule_.weights = normalised(std::move(rule_.weights));
  const auto possible = count - std::ranges::count(rule_.weights, 0.0);
  require(rule_.replace || rule_.most <= possible, "SomeOf: num_transforms goes up to ", rule_.most,
          ", but only ", possible, " weights are above zero");
}

std::vector<int> SomeOf::draw() const {
  Random& random = draws()->own();
  const auto count = static_cast<int>(random.between(rule_.fewest, rule_.most));
  if (!rule_.replace) return draw_distinct(count);
  std::vector<int> drawn(count);
  for (int& step : drawn)
    step = rule_.weights.empty() ? static_cast<int>(random.below(std::ssize(steps())))
                                 : random.choose(rule_.weights);
  return drawn;
}

std::vector<int> SomeOf::draw_distinct(int count) const {
  Random& random = draws()->own();
  std::vector<int> drawn;
  if (rule_.weights.empty()) {
    drawn = random.permutation(steps().size());
    drawn.resize(count);
  }
  // As in NumPy, each round draws all that are missing, and drops its repeats.
  for (std::vector<double> weights = rule_.weights; std::ssize(drawn) < count;) {
    for (const int step : drawn) weights[step] = 0;
    for (auto missing = count - std::ssize(drawn); missing > 0; --missing) {
      const int step = random.choose(weights);
      if (std::ranges::find(drawn, step) == drawn.end()) drawn.push_back(step);
    }
  }
  return drawn;
}

}  // namespace voxaug
