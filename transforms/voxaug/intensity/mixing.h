#pragma once

#include "voxaug/pipeline/keyed_transform.h"

namespace voxaug {

namespace detail {

inline constexpr std::string_view kMixArguments = R"(
  keys: batches, with the samples on the first axis. In `Compose.batch` and the Loader they are
    single samples, and the step works across those of the batch.
  batch_size: the number of samples. In `Compose.batch` and the Loader there may be fewer.
  alpha: each sample's weight w is drawn from the beta distribution with this for both parameters.)";

}  // namespace detail

/// The base of transforms such as MixUp, which draw a weight and a partner for each sample of a
/// batch.
class Mixer : public KeyedTransform {
 public:
  bool spans_batch() const override { return true; }
  std::vector<std::string> inputs() const override {
    return keys_and({label_keys_.begin(), label_keys_.end()});
  }

 protected:
  template <class Options>
  Mixer(std::string_view kind, const Options& options, bool draws_corner)
      : KeyedTransform(kind, options),
        batch_size_(options.batch_size),
        alpha_(options.alpha),
        draws_corner_(draws_corner) {
    if constexpr (requires { options.label_keys; })
      label_keys_ = options.label_keys.value_or(Keys()).values();
    check_arguments();
    make_random();
  }

  struct Drawn {
    std::vector<float> weights;
    std::vector<int> partners;
    /// The spatial shape of the first key, and where the boxes start in it.
    Dims shape;
    Dims corner;

    /// The box of a sample, as the start and the size of a region with all its `channels`.
    std::pair<Dims, Dims> box(std::size_t sample, std::int64_t channels) const;
  };

  /// Mixes `arrays`, which are the arrays of all samples under one key. They all have the same
  /// shape.
  virtual void mix(std::vector<Plan>& arrays, const Drawn& drawn, Run& run) const = 0;

 private:
  void check_arguments() const;
  void apply_to_all(Samples& samples, Run& run) const final;
  /// `batch` is either several samples, or one sample whose arrays have a leading batch axis.
  void apply_to_batch(std::span<Sample> batch, Run& run) const;
  Drawn draw(const std::vector<Plan>& arrays, Run& run) const;

  int batch_size_;
  double alpha_;
  bool draws_corner_;
  std::vector<std::string> label_keys_;
};

class MixUp final : public Mixer {
 public:
  static constexpr std::string_view kName = "MixUp";
  static constexpr Schema kSchema{
      .summary = R"(Blend each sample of a batch with another: w times its own values, and 1 - w
        times the other's. Integers become float32.)",
      .shares = {detail::kMixArguments},
      .traits = Schema::kRandom,
      .example = R"({"batch_size": 2})"};

  struct Options {
    Keys keys;
    int batch_size = 1;
    double alpha = 1;
    bool allow_missing_keys = false;
    VOXAUG_ARGUMENTS(2, keys, batch_size, alpha, allow_missing_keys)
  };

  explicit MixUp(const Options& options) : Mixer(kName, options, /*draws_corner=*/false) {}

 private:
  void mix(std::vector<Plan>& arrays, const Drawn& drawn, Run& run) const override;
};

class CutMix final : public Mixer {
 public:
  static constexpr std::string_view kName = "CutMix";
  static constexpr Schema kSchema{
      .summary = R"(Give each sample of a batch a box of another's voxels. The boxes start at one
        random place, and each side is sqrt(1 - w) of its axis or ends at the edge.)",
      .arguments = R"(
        label_keys (key): further arrays, if the sample has them. One without spatial axes, such
          as a one-hot class, is blended by the share of the box.)",
      .shares = {detail::kMixArguments},
      .traits = Schema::kRandom,
      .example = R"({"batch_size": 2})"};

  struct Options {
    Keys keys;
    int batch_size = 1;
    std::optional<Keys> label_keys;
    double alpha = 1;
    bool allow_missing_keys = false;
    VOXAUG_ARGUMENTS(2, keys, batch_size, label_keys, alpha, allow_missing_keys)
  };

  explicit CutMix(const Options& options) : Mixer(kName, options, /*draws_corner=*/true) {}

 private:
  void mix(std::vector<Plan>& arrays, const Drawn& drawn, Run& run) const override;
};

class CutOut final : public Mixer {
 public:
  static constexpr std::string_view kName = "CutOut";
  static constexpr Schema kSchema{
      .summary = "Zero a box in each sample of a batch. The boxes are those of `CutMix`.",
      .shares = {detail::kMixArguments},
      .traits = Schema::kRandom,
      .dictionary_order = "keys batch_size allow_missing_keys",
      .call = "data randomize",
      .example = R"({"batch_size": 2})"};

  struct Options {
    Keys keys;
    int batch_size = 1;
    double alpha = 1;
    bool allow_missing_keys = false;
    VOXAUG_ARGUMENTS(2, keys, batch_size, alpha, allow_missing_keys)
  };

  explicit CutOut(const Options& options) : Mixer(kName, options, /*draws_corner=*/true) {}

 private:
  void mix(std::vector<Plan>& arrays, const Drawn& drawn, Run& run) const override;
};

}  // namespace voxaug
