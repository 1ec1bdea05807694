#pragma once

#include <concepts>
#include <memory>
#include <vector>

#include "voxaug/pipeline/transform.h"

namespace voxaug {

/// A chain of transforms, called its steps, that run one after another. Steps are fused into one
/// pass over the voxels wherever that leaves the result unchanged.
class Compose : public Transform {
 public:
  using Steps = std::vector<std::shared_ptr<Transform>>;

  struct Options {
    /// Whether successive crops and resamplings merge, so that the image is interpolated only once.
    /// If unset, each step's own `lazy` argument decides. An enclosing Compose overrides it.
    std::optional<bool> lazy;
    std::vector<SamplerOverride> overrides;
  };

  explicit Compose(Steps steps = {}, Options options = {})
      : Compose("Compose", std::move(steps), std::move(options)) {}

  /// Builds a chain from transforms given by value, so that the caller needs no `std::make_shared`.
  template <std::derived_from<Transform>... Transforms>
  static Compose of(Transforms... steps) {
    return Compose(Steps{std::make_shared<Transforms>(std::move(steps))...});
  }

  const Steps& steps() const { return steps_; }
  const Options& options() const { return options_; }

  /// Seeds the chain's own generator, and from that draws a seed for each random step in order.
  void seed(std::uint32_t seed) override;

  using Transform::batch;
  /// Like `Transform::batch`, with a seed for each sample. Sample i gets the result that it would
  /// get on its own after `seed(seeds[i])`.
  Batch batch(Samples samples, std::span<const std::uint32_t> seeds, Context& context);

  /// Plans the chain for a batch. Each of `inputs` is one sample or its patches, and gets the
  /// random parameters that it would get if the inputs ran one after another. `seeds` is empty, or
  /// has a seed for each input.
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

  /// Inverts the chain: undoes, last first, the steps that each image has in its history. To invert
  /// a network's prediction, use `Invert`.
  Sample inverse(Sample sample, Context& context) const;
  Sample inverse(Sample sample) const;
  Image inverse(Image image) const;

  /// Does nothing, since a chain's own record says only which steps it drew.
  void invert(Image& /*image*/, const Record& /*record*/, Run& /*run*/) const override {}

  /// Runs the chain on `sample`, and returns a line for each step that says whether it was fused or
  /// had to write an intermediate array (a flush). This advances the random generators.
  std::string explain(Sample sample) const;

 protected:
  Compose(std::string name, Steps steps, Options options);

  /// Plans the steps whose indices are in `order`.
  void plan_steps(std::span<const int> order, Samples& samples, Run& run) const;

  std::shared_ptr<Transform> copy() const override { return std::make_shared<Compose>(*this); }
  std::span<std::shared_ptr<Transform>> inner_steps() override { return steps_; }

  /// Whether every sample goes through all the steps, in order.
  virtual bool is_sequence() const { return true; }

 private:
  /// Draws a seed for each random step, but seeds only the steps whose indices are in `wanted`.
  void seed_steps(std::uint32_t seed, std::span<const int> wanted) const;
  Samples plan_and_join(Samples inputs, std::span<const std::uint32_t> seeds, Run& run) const;
  /// Does the work of `plan_batch` for consecutive steps, none of which mixes samples.
  void plan_per_sample(std::span<const int> order, std::span<Samples> inputs,
                       std::span<const std::uint32_t> seeds, Run& run) const;
  Run::Laziness laziness_within(const Run::Laziness& outer) const;
  /// Whether two steps may draw from one generator, so that the order in which they run matters.
  bool shares_generators() const;
  /// Whether the first step in `order` must merge lazily, because it leads, through spatial steps
  /// alone, to a step that `reads_surroundings`.
  bool must_be_lazy(std::span<const int> order) const;

  Steps steps_;
  std::vector<int> in_order_;
  Options options_;
  bool any_reads_surroundings_;
  bool any_spans_batch_;
  bool has_foreign_step_;
};

}  // namespace voxaug
