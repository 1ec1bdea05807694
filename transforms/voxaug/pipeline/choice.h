#pragma once

#include "voxaug/pipeline/compose.h"

namespace voxaug {

/// Runs the steps that a draw picks. All the patches of one sample get the same ones.
class Choice : public Compose {
 public:
  /// The numbers of the steps to run, in order.
  virtual std::vector<int> draw() const = 0;

  void plan(Samples& samples, Run& run) const override;
  bool reads_surroundings() const override;
  void undo(Sample& sample, Undoing& undoing) const override;
  /// Its record says which steps it drew, and goes on each key that any of them names.
  bool records_on(std::string_view key) const override;

 protected:
  Choice(std::string name, Steps steps, Options options)
      : Compose(std::move(name), std::move(steps), std::move(options)), keys_(Compose::inputs()) {}

  /// Throws unless `weights` can weigh the steps. None makes them equal.
  std::vector<double> normalised(std::vector<double> weights) const;

  bool is_sequence() const override { return false; }

  /// What an inverse needs to know of a draw.
  virtual Value::Dict describe(const std::vector<int>& drawn) const;

 private:
  void record(Sample& sample, Record record) const;

  std::vector<std::string> keys_;
};

/// Runs one of its steps, with chances in proportion to `weights`.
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

/// Runs from `fewest` to `most` of its steps, in the order in which they are drawn.
class SomeOf final : public Choice {
 public:
  struct Rule {
    int fewest = 0;
    int most = 0;
    /// Whether a step can be drawn again.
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
