#pragma once

#include "voxaug/pipeline/compose.h"

namespace voxaug {

/// The base of the chains that pick their steps at random: OneOf, SomeOf and RandomOrder. All
/// patches of one sample get the same steps.
class Choice : public Compose {
 public:
  /// Draws the indices of the steps to run, in the order in which they run.
  virtual std::vector<int> draw() const = 0;

  void plan(Samples& samples, Run& run) const override;
  bool reads_surroundings() const override;
  void undo(Sample& sample, Undoing& undoing) const override;
  /// A choice records which steps it drew, on every key that any of its steps names.
  bool records_on(std::string_view key) const override;

 protected:
  Choice(std::string name, Steps steps, Options options)
      : Compose(std::move(name), std::move(steps), std::move(options)), keys_(Compose::inputs()) {}

  /// Scales `weights` to add up to 1. An empty list means equal weights. Throws unless there is one
  /// finite, non-negative weight for each step, and not all are zero.
  std::vector<double> normalised(std::vector<double> weights) const;

  bool is_sequence() const override { return false; }

  /// The details to record about the `drawn` steps, so that they can be inverted.
  virtual Value::Dict describe(const std::vector<int>& drawn) const;

 private:
  void record(Sample& sample, Record record) const;

  std::vector<std::string> keys_;
};

/// Runs one of its steps, picked with a probability proportional to its entry in `weights`.
class OneOf final : public Choice {
 public:
  explicit OneOf(Steps steps, std::vector<double> weights = {}, Options options = {});

  const std::vector<double>& weights() const { return weights_; }
  std::vector<int> draw() const override;

 private:
  std::shared_ptr<Transform> copy() const override { return std::make_shared<OneOf>(*this); }
  Value::Dict describe(const std::vector<int>& drawn) const override;

  std::vector<double> weights_;
};

/// Runs all of its steps, shuffled.
class RandomOrder final : public Choice {
 public:
  explicit RandomOrder(Steps steps, Options options = {})
      : Choice("RandomOrder", std::move(steps), std::move(options)) {}

  std::vector<int> draw() const override;

 private:
  std::shared_ptr<Transform> copy() const override { return std::make_shared<RandomOrder>(*this); }
};

/// Runs a random selection of `Rule::fewest` to `Rule::most` of its steps, in the order drawn.
class SomeOf final : public Choice {
 public:
  struct Rule {
    int fewest = 0;
    int most = 0;
    /// Whether steps are drawn with replacement.
    bool replace = false;
    std::vector<double> weights;
  };

  SomeOf(Steps steps, Rule rule, Options options = {});

  const Rule& rule() const { return rule_; }
  std::vector<int> draw() const override;

 private:
  std::shared_ptr<Transform> copy() const override { return std::make_shared<SomeOf>(*this); }
  std::vector<int> draw_distinct(int count) const;

  Rule rule_;
};

}  // namespace voxaug
