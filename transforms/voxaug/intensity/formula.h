#pragma once

#include <map>

#include "voxaug/core/interval.h"
#include "voxaug/pipeline/keyed_transform.h"
#include "voxaug/plan/formula.h"

namespace voxaug {

/// For each random variable of a formula, the two ends of the range that it is drawn from.
struct FormulaDraws : std::map<std::string, Each<double>> {
  using map::map;
};

void decode(const Value& value, FormulaDraws& result);
Value encode(const FormulaDraws& draws);

class FormulaTransform final : public KeyedTransform {
 public:
  static constexpr std::string_view kName = "Formula";
  static constexpr Schema kSchema{
      .summary = R"(With probability `prob`, replace each value by a formula of it. The formula is
        recorded once and then runs without Python, on either backend. It has NumPy's meaning and
        types. `voxaug.formula` has its functions.)",
      .arguments = R"(
        formula: a function of the array and of the names in `draws`, such as
          `lambda x, gain: (x * gain).clip(0, 1)`, or its text, such as `clip(x * gain, 0, 1)`.
        draws: for each name in the formula, the two numbers between which it is drawn, uniformly.
          All keys get the same draws.
        channel_wise: whether each name is drawn for each channel.)",
      .traits = Schema::kGated,
      .example = R"json({"formula": "where(x > mean(x), sqrt(abs(x)), x * gain)",
                         "draws": {"gain": [0.5, 2]}})json"};

  struct Options {
    Keys keys;
    Formula formula;
    double prob = 1;
    std::optional<FormulaDraws> draws;
    bool channel_wise = false;
    bool allow_missing_keys = false;
    VOXAUG_ARGUMENTS(2, keys, formula, prob, draws, channel_wise, allow_missing_keys)
  };

  explicit FormulaTransform(const Options& options);

  std::vector<std::string> inputs() const override;
  bool is_random() const override { return probability() < 1 || !ranges_.empty(); }

 private:
  void apply(Sample& sample, Run& run) const override;

  Formula formula_;
  bool channel_wise_;
  /// The ranges sorted by name, which is also the order in which they are drawn.
  std::vector<std::pair<std::string, Interval>> ranges_;
  std::vector<std::string> operand_keys_;
};

}  // namespace voxaug
