#pragma once

#include "voxaug/pipeline/keyed_transform.h"
#include "voxaug/primitives/padding.h"

namespace voxaug {

/// A transform that only pads.
class Pad : public KeyedTransform {
 public:
  void invert(Image& image, const Record& record, Run& run) const override;

 protected:
  template <class Options>
  Pad(std::string_view kind, const Options& options)
      : KeyedTransform(kind, options), kind_(kind), padder_(name(), options, options.mode) {
    require_one_per_key("mode", options.mode);
  }

  virtual detail::Margins margins_for(const Dims& shape) const = 0;

 private:
  void apply(Sample& sample, Run& run) const final;

  std::string_view kind_;
  detail::Padder padder_;
};

class SpatialPad final : public Pad {
 public:
  static constexpr std::string_view kName = "SpatialPad";
  static constexpr Schema kSchema{.summary = "Pad each spatial axis up to `spatial_size`.",
                                  .arguments = R"(
        spatial_size: in voxels, for all axes or for each. A longer axis stays as it is.)",
                                  .shares = {detail::kPadArguments},
                                  .traits = Schema::kInvertible,
                                  .example = R"({"spatial_size": 8})"};

  struct Options {
    Keys keys;
    Sizes spatial_size;
    PadMethod method = PadMethod::kSymmetric;
    Each<PadMode> mode = PadMode::kConstant;
    bool allow_missing_keys = false;
    std::optional<bool> lazy = false;
    std::optional<double> value;
    std::optional<double> constant_values;
    std::optional<double> end_values;
    std::optional<int> stat_length;
    VOXAUG_ARGUMENTS(2, keys, spatial_size, method, mode, allow_missing_keys, lazy, value,
                     constant_values, end_values, stat_length)
  };

  explicit SpatialPad(const Options& options) : Pad(kName, options), options_(options) {}

 private:
  detail::Margins margins_for(const Dims& shape) const override;

  Options options_;
};

class BorderPad final : public Pad {
 public:
  static constexpr std::string_view kName = "BorderPad";
  static constexpr Schema kSchema{.summary = "Pad both ends of each spatial axis.",
                                  .arguments = R"(
        spatial_border: in voxels: one width for all ends, one for each axis, or one for each end in
          turn. Less than zero counts as zero.)",
                                  .shares = {detail::kPadArguments},
                                  .traits = Schema::kInvertible,
                                  .example = R"({"spatial_border": 2, "mode": "edge"})"};

  struct Options {
    Keys keys;
    Each<std::int64_t> spatial_border;
    Each<PadMode> mode = PadMode::kConstant;
    bool allow_missing_keys = false;
    std::optional<bool> lazy = false;
    std::optional<double> value;
    std::optional<double> constant_values;
    std::optional<double> end_values;
    std::optional<int> stat_length;
    VOXAUG_ARGUMENTS(2, keys, spatial_border, mode, allow_missing_keys, lazy, value,
                     constant_values, end_values, stat_length)
  };

  explicit BorderPad(const Options& options) : Pad(kName, options), options_(options) {}

 private:
  detail::Margins margins_for(const Dims& shape) const override;

  Options options_;
};

class DivisiblePad final : public Pad {
 public:
  static constexpr std::string_view kName = "DivisiblePad";
  static constexpr Schema kSchema{.summary = "Pad each spatial axis up to a multiple of `k`.",
                                  .arguments = R"(
        k: in voxels, for all axes or for each. Zero or less leaves an axis as it is.)",
                                  .shares = {detail::kPadArguments},
                                  .traits = Schema::kInvertible,
                                  .example = R"({"k": 4})"};

  struct Options {
    Keys keys;
    Sizes k;
    Each<PadMode> mode = PadMode::kConstant;
    PadMethod method = PadMethod::kSymmetric;
    bool allow_missing_keys = false;
    std::optional<bool> lazy = false;
    std::optional<double> value;
    std::optional<double> constant_values;
    std::optional<double> end_values;
    std::optional<int> stat_length;
    VOXAUG_ARGUMENTS(2, keys, k, mode, method, allow_missing_keys, lazy, value, constant_values,
                     end_values, stat_length)
  };

  explicit DivisiblePad(const Options& options) : Pad(kName, options), options_(options) {}

 private:
  detail::Margins margins_for(const Dims& shape) const override;

  Options options_;
};

}  // namespace voxaug
