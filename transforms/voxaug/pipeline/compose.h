#pragma once

#include <concepts>
#include <memory>
#include <vector>

#include "voxaug/pipeline/transform.h"

namespace voxaug {

/// Transforms run one after another, fused wherever the result allows it.
class Compose : public Transform {
 public:
  using Steps = std::vector<std::shared_ptr<Transform>>;

  struct Options {
    /// Whether successive crops and resamplings merge into one map. None leaves it to each step.
    /// An enclosing chain overrides it.
    std::optional<bool> lazy;
    std::vector<SamplerOverride> overrides;
  };

  explicit Compose(Steps steps = {}, Options options = {})
      : Compose("Compose", std::move(steps), std::move(options)) {}

  template <std::derived_from<Transform>... Transforms>
  static Compose of(Transforms... steps) {
    return Compose(Steps{std::make_shared<Transforms>(std::move(steps))...});
  }

  const Steps& steps() const { return steps_; }
  const Options& options() const { return options_; }

  /// Draws a seed for each random step, in order.
  void seed(std::uint32_t seed) override;

  using Transform::batch;
  /// A batch in which sample i gets what it would get alone after `seed(seeds[i])`.
  Batch batch(Samples samples, std::span<const std::uint32_t> seeds, Context& context);

  /// Plans each of `inputs`, a sample or the patches of one, with the draws that it would get if
  /// they were run one after another. `seeds` has one for each, or is empty.
  void plan_batch(std::span<Samples> inputs, std::span<const std::uint32_t> seeds, Run& run) const;

  void plan(Samples& samples, Run& run) const override;
  Samples plan_each(Samples inputs, Run& run) const override;
  bool spans_batch() const override { return any_spans_batch_; }
  void read_ahead(std::span<const Samples> inputs, Run& run) const override;
  void plan_across(std::span<Samples> inputs, Run& run) const override;
  std::vector<std::string> inputs() const override;
  std::vector<std::string> row_keys() const override;
  bool reads_surroundings() const override;
  bool is_foreign() const override { return has_foreign_step_; }
  bool is_random() const override;
  void list_draws(std::vector<Draws*>& all) const override;
  const Transform* find_step(std::uint64_t id) const override;
  void undo(Sample& sample, Undoing& undoing) const override;

  /// Takes images back through the steps that they have records of. See `Invert` for predictions.
  Sample inverse(Sample sample, Context& context) const;
  Sample inverse(Sample sample) const;
  Image inverse(Image image) const;

  /// A chain's own record says only which steps it drew.
  void invert(Image& /*image*/, const Record& /*record*/, Run& /*run*/) const override {}

  /// Runs the chain and says, a line a step, which steps fuse and which flush. It uses up draws.
  std::string explain(Sample sample) const;

 protected:
  Compose(std::string name, Steps steps, Options options);

  /// Plans the steps with these numbers.
  void plan_steps(std::span<const int> order, Samples& samples, Run& run) const;

  std::shared_ptr<Transform> copy() const override { return std::make_shared<Compose>(*this); }
  std::span<std::shared_ptr<Transform>> inner_steps() override { return steps_; }

  /// Whether every sample goes through all the steps, in order.
  virtual bool is_sequence() const { return true; }

 private:
  /// Draws a seed for each random step, and gives it to those whose numbers are `wanted`.
  void seed_steps(std::uint32_t seed, std::span<const int> wanted) const;
  Samples plan_apart(Samples inputs, std::span<const std::uint32_t> seeds, Run& run) const;
  /// `plan_batch` for some neighbouring steps, of which none mixes the batch.
  void plan_singly(std::span<const int> order, std::span<Samples> inputs,
                   std::span<const std::uint32_t> seeds, Run& run) const;
  Run::Laziness laziness_within(const Run::Laziness& outer) const;
  /// Whether two steps may draw from one generator, so that the order in which they run matters.
  bool shares_generators() const;
  /// Whether the first of these steps lies between a crop and a step that reads around that crop.
  bool leads_to_surroundings(std::span<const int> order) const;

  Steps steps_;
  std::vector<int> in_order_;
  Options options_;
  bool any_reads_surroundings_;
  bool any_spans_batch_;
  bool has_foreign_step_;
};

}  // namespace voxaug
