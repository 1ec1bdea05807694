#pragma once

#include "voxaug/primitives/random_intensity.h"

namespace voxaug {
namespace detail {

/// The part that ShiftIntensity and RandShiftIntensity share: reading a factor from each key's
/// metadata, and handling results beyond the element type's range.
class Shifter {
 public:
  template <class Options>
  Shifter(const std::string& transform, const std::vector<std::string>& keys,
          const Options& options)
      : factor_keys_(options.factor_key), dictionaries_(keys.size()), safe_(options.safe) {
    const auto count = static_cast<int>(keys.size());
    factor_keys_.require_one_each(transform + ": factor_key", count, "keys");
    options.meta_keys.require_one_each(transform + ": meta_keys", count, "keys");
    options.meta_key_postfix.require_one_each(transform + ": meta_key_postfix", count, "keys");
    for (int k = 0; k < count; ++k) {
      if (!factor_keys_[k]) continue;
      dictionaries_[k] = options.meta_keys[k].value_or(keys[k] + "_" + options.meta_key_postfix[k]);
    }
  }

  /// For each key, the key of the metadata dictionary that holds its factor, if it has one.
  const std::vector<std::optional<std::string>>& dictionaries() const { return dictionaries_; }
  double factor(Sample& sample, int k) const;

  /// Adds `offsets`, and casts the sums to `dtype`.
  void shift(Plan& plan, std::span<const Term> offsets, DType dtype, Run& run) const;

 private:
  Each<std::optional<std::string>> factor_keys_;
  std::vector<std::optional<std::string>> dictionaries_;
  bool safe_;
};

}  // namespace detail

class ShiftIntensity final : public KeyedTransform {
 public:
  static constexpr std::string_view kName = "ShiftIntensity";
  static constexpr Schema kSchema{.summary = "Add `offset`. The type is kept.",
                                  .arguments = R"(
        offset: in intensity units.
        safe: whether a result that the type cannot hold is clipped, instead of wrapping around.
        factor_key (dictionary): an entry of each key's metadata that multiplies the offset.
        meta_keys (key): the dictionary with that metadata. None means "key_" and the postfix.
        meta_key_postfix (dictionary): for the default of `meta_keys`.)",
                                  .call = "img offset",
                                  .example = R"({"offset": 5})"};

  struct Options {
    Keys keys;
    double offset = 0;
    bool safe = false;
    Each<std::optional<std::string>> factor_key = std::nullopt;
    Each<std::optional<std::string>> meta_keys = std::nullopt;
    Each<std::string> meta_key_postfix = "meta_dict";
    bool allow_missing_keys = false;
    VOXAUG_ARGUMENTS(2, keys, offset, safe, factor_key, meta_keys, meta_key_postfix,
                     allow_missing_keys)
  };

  explicit ShiftIntensity(const Options& options);

  std::vector<std::string> inputs() const override { return keys_and(shifter_.dictionaries()); }

 private:
  void apply(Sample& sample, Run& run) const override;

  detail::Shifter shifter_;
  double offset_;
};

class RandShiftIntensity final : public RandomOperand {
 public:
  static constexpr std::string_view kName = "RandShiftIntensity";
  static constexpr Schema kSchema{
      .summary = "With probability `prob`, add a drawn offset. The type is kept.",
      .arguments = R"(
        offsets: the two ends between which it is drawn, or x for -x..x, in intensity units.
        channel_wise: whether each channel has its own offset.)",
      .shares = {ShiftIntensity::kSchema.arguments},
      .traits = Schema::kGated,
      .example = R"({"offsets": 5})"};

  struct Options {
    Keys keys;
    Each<double> offsets;
    bool safe = false;
    Each<std::optional<std::string>> factor_key = std::nullopt;
    Each<std::optional<std::string>> meta_keys = std::nullopt;
    Each<std::string> meta_key_postfix = "meta_dict";
    double prob = 0.1;
    bool channel_wise = false;
    bool allow_missing_keys = false;
    VOXAUG_ARGUMENTS(2, keys, offsets, safe, factor_key, meta_keys, meta_key_postfix, prob,
                     channel_wise, allow_missing_keys)
  };

  explicit RandShiftIntensity(const Options& options)
      : RandomOperand(kName, options, "offsets", options.offsets),
        shifter_(name(), keys(), options) {}

  std::vector<std::string> inputs() const override { return keys_and(shifter_.dictionaries()); }

 private:
  void apply(Sample& sample, Run& run) const override;

  detail::Shifter shifter_;
};

}  // namespace voxaug
