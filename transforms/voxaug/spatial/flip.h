#pragma once

#include "voxaug/pipeline/keyed_transform.h"

namespace voxaug {

/// Spatial axes. `std::nullopt` means all of them.
using Axes = std::optional<Each<int>>;

class Flip : public KeyedTransform {
 public:
  static constexpr std::string_view kName = "Flip";
  static constexpr Schema kSchema{.summary = "Reverse spatial axes.",
                                  .arguments = R"(
        spatial_axis: one axis or several, from 0 for the first spatial one. None means all.)",
                                  .traits = Schema::kInvertible};

  struct Options {
    Keys keys;
    Axes spatial_axis;
    bool allow_missing_keys = false;
    std::optional<bool> lazy = false;
    VOXAUG_ARGUMENTS(1, keys, spatial_axis, allow_missing_keys, lazy)
  };

  explicit Flip(const Options& options) : Flip(kName, options, options.spatial_axis) {}

  void invert(Image& image, const Record& record, Run& run) const override;

 protected:
  template <class AnyOptions>
  Flip(std::string_view name, const AnyOptions& options, Axes axes)
      : KeyedTransform(name, options), axes_(std::move(axes)) {}

  void apply(Sample& sample, Run& run) const override;
  void flip(Image& image, const Axes& axes) const;
  const Axes& axes() const { return axes_; }

 private:
  Axes axes_;
};

class RandFlip final : public Flip {
 public:
  static constexpr std::string_view kName = "RandFlip";
  static constexpr Schema kSchema{
      .summary = "With probability `prob`, reverse all the given spatial axes.",
      .shares = {Flip::kSchema.arguments},
      .traits = Schema::kGated | Schema::kInvertible};

  struct Options {
    Keys keys;
    double prob = 0.1;
    Axes spatial_axis;
    bool allow_missing_keys = false;
    std::optional<bool> lazy = false;
    VOXAUG_ARGUMENTS(1, keys, prob, spatial_axis, allow_missing_keys, lazy)
  };

  explicit RandFlip(const Options& options);

 private:
  void apply(Sample& sample, Run& run) const override;
};

class RandAxisFlip final : public Flip {
 public:
  static constexpr std::string_view kName = "RandAxisFlip";
  static constexpr Schema kSchema{
      .summary = "With probability `prob`, reverse one spatial axis, each with the same chance.",
      .traits = Schema::kGated | Schema::kInvertible};

  struct Options {
    Keys keys;
    double prob = 0.1;
    bool allow_missing_keys = false;
    std::optional<bool> lazy = false;
    VOXAUG_ARGUMENTS(1, keys, prob, allow_missing_keys, lazy)
  };

  explicit RandAxisFlip(const Options& options);

 private:
  void apply(Sample& sample, Run& run) const override;
};

}  // namespace voxaug
