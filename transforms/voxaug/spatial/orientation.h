#pragma once

#include "voxaug/pipeline/keyed_transform.h"

namespace voxaug {

class Orientation final : public KeyedTransform {
 public:
  static constexpr std::string_view kName = "Orientation";
  static constexpr Schema kSchema{
      .summary = "Flip and permute the axes, without resampling, until they run as `axcodes` says.",
      .arguments = R"(
        axcodes: where each axis should point, such as "RAS" for right, anterior and superior.
          Longer codes go in a list.
        as_closest_canonical: whether to follow the world's own axes instead.
        labels: the codes for the negative and the positive end of each world axis.)",
      .traits = Schema::kInvertible,
      .example = R"({"axcodes": "LPS"})"};

  struct Options {
    Keys keys;
    std::optional<Each<std::string>> axcodes;
    bool as_closest_canonical = false;
    std::optional<std::vector<std::vector<std::string>>> labels;
    bool allow_missing_keys = false;
    std::optional<bool> lazy = false;
    VOXAUG_ARGUMENTS(1, keys, axcodes, as_closest_canonical, labels, allow_missing_keys, lazy)
  };

  explicit Orientation(const Options& options);

  void invert(Image& image, const Record& record, Run& run) const override;

 private:
  void apply(Sample& sample, Run& run) const override;
  std::vector<AxisDirection> parse(bool lps) const;

  Options options_;
  std::vector<AxisDirection> in_ras_;
  std::vector<AxisDirection> in_lps_;
};

}  // namespace voxaug
